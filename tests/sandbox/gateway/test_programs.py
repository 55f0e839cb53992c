"""Unchanged programs reach the granted hosts through the gateway, and nothing else."""

import os
import shutil
import subprocess

import pytest

from rbforge_core.sandbox import Outcome, secret_store
from rbforge_core.sandbox.staging.rehearsal import staging_kind
from rbforge_core.workspace import Workspace
from tests.sandbox.web import Api, StubResolver, serving
from tests.tools.making import queued

pytestmark = pytest.mark.skipif(
    not (shutil.which("curl") and shutil.which("git")), reason="needs curl and git"
)

CURL = """
    import os, subprocess
    def curl(*words):
        done = subprocess.run(["curl", "-sSf", *words], capture_output=True, text=True)
        return done.stdout or done.returncode
"""


def test_curl_works_under_rules_and_secrets(call, api):
    secret_store.save("TOKEN", ["api.test"], value="made-up-value")
    body = f"""{CURL}
    auth = "Authorization: " + os.environ["TOKEN"]
    return curl("-H", auth, url + "/v1/?echo"), curl("-d", "x", url + "/v1/")
    """
    ran = call(body, ["GET API/v1/*"], exec=["curl"], secrets=["TOKEN"])
    assert ran.result == ["rbforge-secret-TOKEN-placeholder", 22]
    assert [seen.headers["Authorization"] for seen in api.seen] == ["made-up-value"]
    assert (ran.outcome, ran.missing.hosts) == (Outcome.BLOCKED, (f"POST {api.host}/v1/",))


def test_curl_and_python_share_a_bare_host(call, api):
    with serving() as plain:
        body = f"""{CURL}
    import urllib.request
    return curl(url), curl("http://api.test:{plain.port}/a"), urllib.request.urlopen(url).read().decode()
        """
        ran = call(body, ["api.test"], exec=["curl"])
    assert ran.result == [f'{{"path": "{path}", "got": 0}}' for path in ("/", "/a", "/")], ran.error
    assert [made.method for made in ran.requests] == ["CONNECT", "GET", "CONNECT"]


def test_curl_reaches_nothing_else_with_or_without_the_proxy(call, api):
    services = StubResolver()
    with serving() as other:
        address = f"127.0.0.2:{other.port}"
        body = f"""{CURL}
    curl(url.replace("api", "other"))
    curl("--noproxy", "*", "http://{address}/")
    curl("--noproxy", "*", "http://127.0.0.1:{other.port}/")
        """
        ran = call(body, ["API"], services, exec=["curl"])
    assert (ran.outcome, api.seen, other.seen, services.looked_up) == (Outcome.BLOCKED, [], [], [])
    assert ran.missing.hosts == (address, f"GET 127.0.0.1:{other.port}/", f"other.test:{api.port}")


def test_curl_is_answered_by_the_stand_in(call, api):
    ran = call(
        f"{CURL}    return curl('-X', 'DELETE', url)", ["API"], StubResolver(stand_in=True), exec=["curl"]
    )
    assert (ran.result, ran.requests[0].method, api.seen) == ("{}", "DELETE", [])


def test_a_programs_socket_cannot_be_aimed_again(call):
    body = """
        import _socket, errno, socket
        sock, outcomes = _socket.SocketType(), []
        for attempt in (
            lambda: sock.connect(("127.0.0.1", port)),
            lambda: sock.connect(("127.0.0.1", port)),
            lambda: sock.sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", port)),
            lambda: sock.listen(),
            lambda: _socket.SocketType(socket.AF_INET, socket.SOCK_DGRAM),
            lambda: _socket.SocketType(socket.AF_UNIX),
        ):
            try:
                outcomes.append(attempt())
            except PermissionError:
                outcomes.append("refused")
        return outcomes, sock.getpeername()[1] == port
    """
    with serving() as other:
        ran = call(body, ["API"], arguments={"port": other.port}, exec=["curl"])
    assert ran.result == [[None, *["refused"] * 5], False]


class GitServer(Api):
    def answer(self):
        body, (path, _, query) = self.read_body(), self.path.partition("?")
        self.server.seen.append((self.command, path, self.headers["Authorization"]))
        if not self.headers["Authorization"]:
            return self.reply(b"", {"WWW-Authenticate": 'Basic realm="git"'}, 401)
        cgi = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
        }
        head, _, data = subprocess.check_output(["git", "http-backend"], input=body, env=cgi).partition(
            b"\r\n\r\n"
        )
        return self.reply(data, dict(line.split(": ", 1) for line in head.decode().splitlines()))

    do_GET = do_POST = answer


def test_git_can_fetch_but_not_push(call, certificate, tmp_path):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    subprocess.run(
        ["git", "-C", "repo", *identity, "commit", "-q", "--allow-empty", "-m", "First"], check=True
    )
    secret_store.save("TOKEN", ["api.test"], value="made-up-value")
    body = """
        import os, subprocess
        origin = f"https://me:{os.environ['TOKEN']}@{remote}"
        subprocess.run(["git", "clone", "-q", origin, "copy"], check=True)
        pushed = subprocess.run(["git", "-C", "copy", "push", "-q", "origin", "HEAD:refs/heads/new"])
        log = subprocess.check_output(["git", "-C", "copy", "log", "--format=%s"], text=True)
        return log, pushed.returncode
    """
    with serving(certificate, GitServer) as server:
        server.root, remote = str(tmp_path), f"api.test:{server.port}/repo"
        rules = [f"GET {remote}/info/refs", f"POST {remote}/git-upload-pack"]
        ran = call(body, rules, arguments={"remote": remote}, exec=["git"], secrets=["TOKEN"])
    assert ran.result == ["First\n", 1], (ran.error, ran.stderr)
    assert ran.missing.hosts == (f"POST {remote}/git-receive-pack",)
    assert ("POST", "/repo/git-upload-pack", "Basic bWU6bWFkZS11cC12YWx1ZQ==") in server.seen


@pytest.mark.parametrize("staging", ["overlay", "copy"])
def test_a_rehearsal_keeps_back_a_programs_request_in_either_staging(staging, api, monkeypatch):
    if staging == "overlay" and staging_kind() != staging:
        pytest.skip("this machine allows no overlay")
    monkeypatch.setenv("RBFORGE_STAGING", staging)
    body = "import subprocess; subprocess.run(['curl', '-sf', '-d', 'x', '-o', 'out/a', text], check=True)"
    queued(body=body, grants={"exec": ["curl"], "write": ["out/"], "hosts": ["POST 127.0.0.1/a"]})
    ran = Workspace().rehearse("measure", {"text": f"https://127.0.0.1:{api.port}/a"})
    assert [change.path for change in ran.changes] == ["out/a"], ran.error
    assert [(made.method, made.body, made.sent) for made in ran.requests] == [("POST", "x", False)]
    ran = Workspace().rehearse("measure", {"text": f"https://127.0.0.1:{api.port}/b"})
    assert (ran.outcome, ran.missing.hosts) == (Outcome.BLOCKED, (f"POST 127.0.0.1:{api.port}/b",))
    assert api.seen == []
