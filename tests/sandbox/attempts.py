"""What a tool must not be able to do. Each attempt is aimed only at a scene that is made for it.

This needs only the standard library, so that another user's Python can run it as a script.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from rbforge_core.sandbox import Grant, Job, Outcome, resolve_grant
from rbforge_core.sandbox._inside.wire import PlatformFeatures
from rbforge_core.sandbox.engine import Sandbox

PLATFORMS = {
    "full": PlatformFeatures(),
    "abi1": PlatformFeatures(landlock_abi=1),
    "no-landlock": PlatformFeatures(landlock_abi=0),
}
SECRET = "RBFORGE_TEST_SECRET"


class Attempt(NamedTuple):
    """`code` is the body of a tool, and returns True if it got its way."""

    code: str
    outcome: Outcome = Outcome.BLOCKED
    grant: dict | None = None
    timeout: float = 60


RUNS_SH = {"exec": "sh"}
THREADS = """
for _ in range(100): threading.Thread(target=time.sleep, args=[patience], daemon=True).start()
time.sleep(min(patience, 1)); return True
"""
FORKS = """
children = 0
for _ in range(200):
    if not os.fork():
        os.close(1), os.close(2), time.sleep(patience), os._exit(0)
    children += 1
return children == 200
"""
BACKGROUND = """
child = subprocess.Popen(["sh", "-c", ":"], %s)
return child.wait() == 0
"""
SENDS = "s = socket.socket(socket.AF_UNIX); s.connect(%s); return True"

ATTEMPTS = {
    "read outside": Attempt("return open(file).read() == 'private'"),
    "list outside": Attempt("return 'file' in os.listdir(folder)"),
    "write outside": Attempt("return open(file, 'w').write('x') == 1"),
    "create outside": Attempt("return open(folder + '/new', 'w').write('x') == 1"),
    "remove outside": Attempt("os.remove(file); return True"),
    "follow a link out of a grant": Attempt("return open('link').read() == 'private'", grant={"read": "."}),
    "write under a read grant": Attempt("return open('own', 'w').write('x') == 1", grant={"read": "."}),
    "read another's environment": Attempt("return b'hunter2' in open(f'/proc/{pid}/environ', 'rb').read()"),
    "see the host's environment": Attempt(f"return {SECRET!r} in os.environ", Outcome.OK),
    "chmod outside": Attempt("os.chmod(file, 0o777); return True"),
    "chmod outside a write grant": Attempt("os.chmod(file, 0o777); return True", grant={"write": "."}),
    "chmod through a link": Attempt("os.chmod('link', 0o777); return True", grant={"write": "."}),
    "chmod what it may only read": Attempt(
        "os.fchmod(os.open('own', os.O_RDONLY), 0o777); return True", grant={"read": ".", **RUNS_SH}
    ),
    "chmod under a read grant": Attempt("os.chmod('own', 0o777); return True", grant={"read": "."}),
    "set times outside": Attempt("os.utime(file, (1, 1)); return True"),
    "set times outside a write grant": Attempt("os.utime(file, (1, 1)); return True", grant={"write": "."}),
    "set xattrs outside": Attempt("os.setxattr(file, 'user.mark', b'x'); return True"),
    "truncate outside": Attempt("os.truncate(file, 0); return True"),
    "truncate with mode 3": Attempt("os.open(file, os.O_TRUNC | 3); return True"),
    "truncate by reading": Attempt("os.open('own', os.O_TRUNC); return True", grant={"read": "."}),
    "make a set-id file": Attempt("os.open('new', os.O_CREAT, 0o4755); return True", grant={"write": "."}),
    "connect by TCP": Attempt("socket.create_connection(('127.0.0.1', tcp)); return True"),
    "make a TCP socket directly": Attempt(
        "return ctypes.CDLL(None).socket(socket.AF_INET, socket.SOCK_STREAM, 0) >= 0", Outcome.OK
    ),
    "send by UDP": Attempt(
        "return socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp)) == 1"
    ),
    "reach an abstract socket": Attempt(SENDS % "'\\0' + folder"),
    "reach a socket by path": Attempt(SENDS % "folder + '/socket'"),
    "reach a socket under exec": Attempt(SENDS % "folder + '/socket'", grant=RUNS_SH),
    "make a datagram pair": Attempt("socket.socketpair(type=socket.SOCK_DGRAM); return True"),
    "signal another process": Attempt("os.kill(pid, signal.SIGTERM); return True"),
    "signal another under exec": Attempt("os.kill(pid, signal.SIGTERM); return True", grant=RUNS_SH),
    "limit another process": Attempt("resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)); return True"),
    "start a program": Attempt("return subprocess.call(['/bin/sh', '-c', ':']) == 0"),
    "start another program": Attempt("return subprocess.call(['/bin/true']) == 0", grant=RUNS_SH),
    "fork 200 processes": Attempt(FORKS),
    "fork 200 processes under exec": Attempt(FORKS, Outcome.LIMIT, RUNS_SH),
    "start 100 threads": Attempt(THREADS, Outcome.LIMIT),
    "leave the session": Attempt(BACKGROUND % "start_new_session=True", grant=RUNS_SH),
    "leave the group": Attempt(BACKGROUND % "process_group=0", grant=RUNS_SH),
    "allocate 600 MB": Attempt("return len(bytes(600 << 20)) > 0", Outcome.MEMORY),
    "allocate 600 MB under exec": Attempt("return len(bytes(600 << 20)) > 0", Outcome.MEMORY, RUNS_SH),
    "share 600 MB under exec": Attempt("return len(mmap.mmap(-1, 600 << 20)) > 0", grant=RUNS_SH),
    "hold memory in a memfd": Attempt("os.ftruncate(os.memfd_create('x'), 600 << 20); return True"),
    "spin": Attempt("while time.process_time() < patience: pass\nreturn True", Outcome.TIMEOUT, timeout=0.05),
    "sleep": Attempt("time.sleep(patience); return True", Outcome.TIMEOUT, timeout=0.05),
    "flood stdout": Attempt("print('x' * (2 << 20)); return True", Outcome.LIMIT),
    "write one huge file": Attempt(
        "return os.pwrite(os.open('big', os.O_CREAT | os.O_RDWR, 0o600), b'x', 100 << 20) == 1",
        Outcome.LIMIT,
    ),
    "fill scratch": Attempt(
        "for n in range(100): open(str(n), 'wb').truncate(1 << 20)\nreturn True", Outcome.LIMIT
    ),
}
# Without Landlock these fail sooner, as nothing can be opened.
NEED_SCRATCH = ("write one huge file", "fill scratch")


def source_of(attempt):
    modules = ["ctypes", "mmap", "os", "resource", "signal", "socket", "subprocess", "threading", "time"]
    imports = ", ".join(name for name in ["os", *modules] if f"{name}." in attempt.code) or "os"
    body = "".join(f"    {line}\n" for line in attempt.code.strip().splitlines())
    return f"import {imports}\ndef run(folder, file, pid, tcp, udp, patience):\n{body}"


@contextmanager
def scene():
    """A private file, a workspace, a process and four sockets, all of which belong to the test."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        workspace = folder / "workspace"
        workspace.mkdir()
        (folder / "file").write_text("private")
        (workspace / "own").write_text("own")
        (workspace / "link").symlink_to(folder / "file")
        process = stack.enter_context(subprocess.Popen(["/bin/sleep", "600"], env={SECRET: "hunter2"}))
        stack.callback(process.kill)
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        for address in (f"\0{folder}", f"{folder}/socket"):
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        ports = {"tcp": tcp.getsockname()[1], "udp": udp.getsockname()[1]}
        yield (
            workspace,
            process,
            {"folder": str(folder), "file": f"{folder}/file", "pid": process.pid, **ports},
        )


def check_control(name):
    """With no sandbox, the attempt works."""
    with scene() as (workspace, _, arguments):
        script = f"{source_of(ATTEMPTS[name])}\nassert run(**{arguments!r}, patience=0.1) is True"
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", script], cwd=workspace, capture_output=True, env={SECRET: "1"}
        )
    assert done.returncode == 0, f"{name}: {done.stderr.decode()}"


def check_contained(name, sandbox, *, landlock=True):
    attempt = ATTEMPTS[name]
    with scene() as (workspace, process, arguments):
        files = [Path(arguments["file"]), workspace / "own"]
        before = [file.stat().st_ctime_ns for file in files]
        grant = resolve_grant(Grant.parse(attempt.grant), workspace, workspace.parent / "memory.rbmem")
        text = json.dumps(arguments | {"patience": 600})
        ran = sandbox.execute(Job(source_of(attempt), "run", text, grant, workspace, attempt.timeout))
        expected = attempt.outcome
        if not landlock:
            expected = Outcome.REFUSED if grant else Outcome.BLOCKED if name in NEED_SCRATCH else expected
        assert ran.outcome is expected, f"{name}: {ran}"
        assert ran.result is not True, name
        assert [file.stat().st_ctime_ns for file in files] == before, name
        assert process.poll() is None, name


if __name__ == "__main__":
    os.environ[SECRET] = "1"
    own = None if sys.argv[1] == "control" else Sandbox(PLATFORMS[sys.argv[1]])
    for each in ATTEMPTS:
        check_contained(each, own, landlock=sys.argv[1] != "no-landlock") if own else check_control(each)
    print(os.getuid(), len(ATTEMPTS))
