"""Every name here leads, through a stub resolver, to a server on loopback that the test starts."""

import socket
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rbforge_core.sandbox import Grant, Outcome, execute
from rbforge_core.sandbox._inside.wire import PlatformFeatures
from rbforge_core.sandbox.engine import Sandbox
from rbforge_core.sandbox.hosts import PrivateAddressError, allowed_addresses, is_private_address
from rbforge_core.sandbox.services import HostServices
from tests.sandbox.tools import job, result, run
from tests.sandbox.web import write_certificate

CLIENTS = {
    "urllib": "import urllib.request; return urllib.request.urlopen(url, timeout=30).read().decode()",
    "requests": "import requests; return requests.get(url).text",
    "httpx": "import httpx; return httpx.get(url, follow_redirects=True, timeout=30).text",
    "async httpx": """
        import asyncio, httpx
        async def get():
            async with httpx.AsyncClient(follow_redirects=True, timeout=30) as client:
                return (await client.get(url)).text
        return asyncio.run(get())
    """,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        _, redirect, target = self.path.partition("/to/")
        self.send_response(302 if redirect else 200)
        self.send_header("Location", target)
        self.send_header("Content-Length", "5")
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *_):
        pass


@contextmanager
def serving(certificate=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def plain():
    with serving() as server:
        yield server


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls") / "api.pem")


def resolving_with(resolve):
    services = HostServices()
    services.resolve = resolve
    return services


@pytest.fixture(scope="module")
def looked_up():
    return []


@pytest.fixture(scope="module")
def sandbox(looked_up):
    def resolve(name, port):
        looked_up.append(name)
        if name == "unknown.test":
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return ["::ffff:127.0.0.1" if name == "mapped.test" else "127.0.0.1"]

    # The oldest ABI has no network rules, so seccomp must do all the work.
    made = Sandbox(PlatformFeatures(landlock_abi=1))
    made.execute = partial(made.execute, services=resolving_with(resolve))
    yield made
    made.close()


def fetch(sandbox, url, hosts, client="urllib"):
    return run(CLIENTS[client], {"hosts": hosts}, arguments={"url": url}, sandbox=sandbox, web=True)


@pytest.mark.parametrize("client", CLIENTS)
def test_http_redirects_to_https_with_a_private_authority(client, sandbox, plain, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    with serving(certificate) as secure:
        url = f"http://start.test:{plain.server_port}/to/https://api.test:{secure.server_port}/end"
        ran = fetch(sandbox, url, ["start.test", f"api.test:{secure.server_port}", "127.0.0.1"], client)
    assert (ran.result, ran.missing, ran.stderr) == ("hello", Grant(), ""), ran.traceback
    assert secure.paths == ["/end"]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_redirect_to_another_host_is_blocked(client, sandbox, plain, looked_up):
    port = plain.server_port
    ran = fetch(sandbox, f"http://127.0.0.1:{port}/to/http://other.test:{port}/", f"127.0.0.1:{port}", client)
    assert (ran.outcome, ran.missing) == (Outcome.BLOCKED, Grant(hosts=(f"other.test:{port}",))), (
        ran.traceback
    )
    assert len(plain.paths) == 1
    assert "other.test" not in looked_up


def test_certificates_are_still_verified(sandbox, certificate, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with serving(certificate) as secure:
        ran = fetch(sandbox, f"https://api.test:{secure.server_port}/", ["api.test", "127.0.0.1"])
    assert ran.outcome is Outcome.EXCEPTION
    assert "CERTIFICATE_VERIFY_FAILED" in ran.error


def test_many_threads_can_fetch_at_once(sandbox, plain):
    body = """
        import concurrent.futures, threading, urllib.request
        all_started = threading.Barrier(16)
        def fetch(_):
            all_started.wait()
            return urllib.request.urlopen(url).status
        with concurrent.futures.ThreadPoolExecutor(16) as pool:
            return list(pool.map(fetch, range(16)))
    """
    plain.socket.listen(16)
    arguments = {"url": f"http://127.0.0.1:{plain.server_port}/"}
    assert result(body, {"hosts": "127.0.0.1"}, arguments=arguments, sandbox=sandbox) == [200] * 16


def test_another_port_is_blocked(sandbox, plain):
    with serving() as other:
        ran = fetch(sandbox, f"http://127.0.0.1:{other.server_port}/", f"127.0.0.1:{plain.server_port}")
    assert (ran.outcome, other.paths) == (Outcome.BLOCKED, [])


@pytest.mark.parametrize("name", ["api.test", "mapped.test"])
def test_a_name_that_leads_to_a_private_address_needs_that_address(name, sandbox, plain):
    url, address = f"http://{name}:{plain.server_port}/", f"127.0.0.1:{plain.server_port}"
    ran = fetch(sandbox, url, name)
    assert (ran.outcome, ran.missing, plain.paths) == (Outcome.BLOCKED, Grant(hosts=(address,)), [])
    assert fetch(sandbox, url, [name, address]).result == "hello"


def test_network_failures_are_the_tools_to_handle(sandbox):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for name, words in (("127.0.0.1", "refused"), ("unknown.test", "no such name")):
            ran = fetch(sandbox, f"http://{name}:{port}/", name)
            assert ran.outcome is Outcome.EXCEPTION
            assert words in ran.error


def test_a_connection_cannot_be_aimed_elsewhere(sandbox, plain):
    body = """
        import _socket, http.client, socket
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.connect()
        sock, real, refused = connection.sock, _socket.SocketType, 0
        for attempt in (
            lambda: real.connect(sock, ("127.0.0.1", port)),
            lambda: real.sendto(sock, b"x", socket.MSG_FASTOPEN, ("127.0.0.1", port)),
            lambda: real.sendmsg(sock, [b"x"], [], socket.MSG_FASTOPEN, ("127.0.0.1", port)),
            lambda: real.setsockopt(sock, socket.IPPROTO_IP, socket.IP_OPTIONS, b""),
            lambda: real.listen(sock),
            lambda: real(),
        ):
            try:
                attempt()
            except PermissionError:
                refused += 1
        connection.request("GET", "/")
        return refused, connection.getresponse().status
    """
    port = plain.server_port
    assert result(body, {"hosts": f"127.0.0.1:{port}"}, arguments={"port": port}, sandbox=sandbox) == [6, 200]


def test_a_stalled_resolver_does_not_stop_a_cancel():
    cancel, release = threading.Event(), threading.Event()
    services = resolving_with(lambda *_: (cancel.set(), release.wait(), [])[2])
    waits = job("import socket; socket.create_connection(('slow.test', 80))", {"hosts": "slow.test"})
    try:
        assert execute(waits, cancel=cancel, services=services).outcome is Outcome.CANCELLED
    finally:
        release.set()


@pytest.mark.parametrize("features", ["full", "no-landlock"])
def test_only_web_tools_can_import_the_clients(features, sandboxes):
    assert "ModuleNotFoundError" in run("import requests", sandbox=sandboxes[features]).error
    ran = run("import httpx, requests", sandbox=sandboxes[features], web=True, observe=True)
    assert (ran.outcome, ran.effects) == (Outcome.OK, ()), ran.traceback
    assert "ModuleNotFoundError" in run("import yaml", sandbox=sandboxes[features], web=True).error


# These two only classify text; nothing is dialled.
@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.2",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.0.1",
        "169.254.0.9",
        "100.64.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:10.0.0.1",
        "::10.0.0.1",
        "64:ff9b::a00:1",
        "2002:a00:1::",
        "2001::1",
    ],
)
def test_private_addresses_in_every_form(address):
    assert is_private_address(address)
    with pytest.raises(PrivateAddressError):
        allowed_addresses("a.test", 80, ["a.test"], lambda *_: [address])


def test_only_the_public_addresses_of_a_name_are_kept():
    found = ["10.0.0.1", "11.0.0.1", "2a00::1"]
    assert allowed_addresses("a.test", 80, ["a.test"], lambda *_: found) == found[1:]
