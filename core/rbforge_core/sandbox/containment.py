"""Finding out what this machine contains, by running a tool that tries to get out."""

import os

from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox.grant import Grant
from rbforge_core.sandbox.policy import OPT_IN
from rbforge_core.sandbox.records import Containment, Execution, Job, Outcome
from rbforge_core.sandbox.session import ReadyMessage

# Harmless if they succeed: the socket is never connected. It prints, as a blocked run has no result.
_ATTEMPTS = """
import _socket, os

def refused(attempt):
    try:
        attempt()
    except PermissionError:
        return True
    except OSError:
        pass
    return False

def run():
    if refused(lambda: os.listdir("..")):
        print("fs", flush=True)
    if refused(lambda: _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM).close()):
        print("net", flush=True)
"""
PROBE = Job(_ATTEMPTS, "run", "{}", timeout=30)
# Only a child that has a grant asks for a seccomp listener. This grant gives what every tool has anyway.
LISTENER_PROBE = Job(
    "def run(): return 1", "run", "{}", Grant(read=(os.path.realpath(os.__file__),)), timeout=30
)
LISTENER_TAKEN = (
    "something else holds the one seccomp listener, as WSL's mirrored networking and some containers do: a "
    "tool cannot change modes or times, or make files beside a hidden one, and its programs have no "
    "network. On WSL, set networkingMode=nat in .wslconfig"
)
_REFER_ABI = 2
_STAT = "a tool can learn whether a path exists, and its size"


def uncontained(cause: str) -> Containment:
    return Containment(wire.UNCONTAINED, "uncontained", False, (cause,))


def describe(execution: Execution, ready: ReadyMessage | None, *, supervised: bool) -> Containment:
    if ready is None or execution.outcome not in (Outcome.OK, Outcome.BLOCKED):
        return uncontained(execution.error)
    if ready.backend == wire.UNCONTAINED:
        return uncontained(
            f"this machine cannot contain a tool, and {OPT_IN}=1 runs it with all of your own access"
        )
    tested = {"fs"} if ready.backend == wire.SEATBELT else {"fs", "net"}
    if passed := tested - set(execution.stdout.split()):
        return uncontained(f"{ready.backend} did not refuse a test of it: {', '.join(sorted(passed))}")
    unsupervised = [LISTENER_TAKEN] if ready.backend == wire.LANDLOCK and not supervised else []
    return Containment(ready.backend, "fs net cpu", True, (_STAT, *_gaps(ready), *unsupervised))


def _gaps(ready: ReadyMessage) -> list[str]:
    if ready.backend == wire.SEATBELT:
        return ["memory and the number of processes are not limited", "a started program can outlive its run"]
    if ready.backend == wire.SECCOMP:
        return ["no Landlock: a tool has no scratch folder, and only `sections` can be granted"]
    if ready.landlock_abi < _REFER_ABI:
        return ["Landlock ABI 1: a tool cannot rename or link a file from one folder into another"]
    return []
