"""Reading thread dumps: faulthandler's, py-spy's, pytest-timeout's, `traceback`'s and the JVM's."""

import re

from rbforge_core.debugger.kit.frames import Frame, in_standard_library, java_frames, python_frames
from rbforge_core.debugger.kit.scanning import Scan, brief

_HEADS = r"""
      (?:Current\ thread|Thread)\ (?:0x[\dA-Fa-f]++|\d++)(?:\ [(\[]|:?$)
    | Stack\ \(most\ recent\ call\ first | ~++\ Stack\ of\  | "[^"\n]{1,200}+"(?:\ [\#a-zI]|:$)
    | (?:[\#=*-]*+\ ?+Thread(?:ID)?[:\ -] | <\w{1,60}+\()[^\n]{1,200}+(?=\n{1,2}+[ \t]*+File:?\ ")"""
_THREAD = re.compile(
    rf"""\n(?=[^\n]{{4}})[ \t]*+(?P<head>(?:{_HEADS})[^\n]*+)
    (?P<body>(?:\n{{1,2}}+(?![ \t]*+(?:{_HEADS}))(?:[ \t]|File:?\ "|at\ |-\ |java\.)[^\n]*+)++)""",
    re.VERBOSE | re.MULTILINE,
)
_REASON = re.compile(
    r"(?:Fatal Python error: |Windows fatal exception: "
    r"|Timeout \(\d|\+\+\+ Timeout \+)[^\n]{0,200}"
)
_SPY_FRAME = re.compile(r"\n[ \t]++([\w<>.]{1,200}+) \(((?:[A-Za-z]:)?+[^\n:]{1,500}+):(\d{1,9}+)\)")
_LABEL = re.compile(
    r"Stack of (.+) \(\d+\)|<\w++\((.+), (?:started|stopped)|\[([^\]]++)\]"
    r"|Thread(?:ID)?:? +([^:]+?)(?: \((?:most|idle|active|\d{3}).*)?[ :=*-]*$"
)
_NUMBER = re.compile(r"\b(?:0x[\dA-Fa-f]+|\d{3,}|(?<=#)\d+|(?<=Id=)\d+)\b")
_THREAD_ID = re.compile(r"\b(?:0x[\dA-Fa-f]{8,16}|\d{10,20})\b")
_MONITOR = re.compile(
    r"\n[ \t]*+- ++"
    r"(locked|waiting to (?:re-)?+lock(?: in wait\(\))?+|parking to wait for|waiting on|blocked on|)"
    r" *+(?:<(0x[\da-f]{1,16}+)>(?: \(a ([^)\n]{1,200}+))?+|([\w.$]{1,200}+@[\da-f]{1,16}+))"
)
_OWNED = re.compile(r' on (\S+) owned by "([^"]+)"')
_HELD_BY = re.compile(r'(0x[\da-f]{1,16}+), \(?+a [^\n]{1,300}+\n *+which is held by "([^"\n]{1,200}+)"')
_NOT_A_LOCK = re.compile(r"Condition|Queue|Future|Latch|ForkJoinPool")
# A thread that stands at `with name:` is in an `__enter__` with no Python frame, which is a lock's.
_TAKES_A_LOCK = re.compile(
    r"with ([\w.\[\]'\"]++)\s*+[:,]|(?:if (?:not )?|\w++ = )?+([\w.\[\]'\"]+)\.acquire\("
)
_WAITS = ("wait", "join", "_wait_for_tstate_lock", "get", "put", "result", "select", "_worker", "accept")
_WAITING_MODULES = ("threading.py", "queue.py", "selectors.py", "thread.py", "socket.py")
_BLOCKS = ("acquire", "__enter__", "_acquire_restore")


class Thread:
    """`state` is blocked (on a lock), waiting (for anything else), running or unknown."""

    __slots__ = ("frames", "holder", "holds", "is_current", "name", "state", "wants")

    def __init__(self, name: str) -> None:
        self.name = name
        self.frames: list[Frame] = []
        self.state = "unknown"
        self.is_current = False
        self.wants = self.holder = ""
        self.holds: list[str] = []


class Dump:
    """The threads in a log. Of one that was dumped more than once, the last dump counts."""

    def __init__(self, text: str) -> None:
        scan, threads, names = Scan(text), dict[str, Thread](), set[str]()
        self.lock_kinds: dict[str, str] = {}
        for match in filter(None, scan.matches(_THREAD)):
            head, body = match["head"][:500], match["body"][:100_000]
            scan.left -= 10 + body.count("\n") // 2
            label, number = _LABEL.search(head), _NUMBER.search(head)
            quoted = head.partition('"')[2].partition('"')[0]
            name = quoted or (label[label.lastindex or 0] if label else number[0] if number else "current")
            thread = Thread(name)
            if not head.startswith('"'):
                _read_python(thread, head, body)
            # A JVM's report of a deadlock repeats the stacks, under bare names.
            elif not (head.endswith('":') and name in names):
                self._read_java(thread, head, body)
            if thread.frames or thread.wants or thread.holds:
                threads[_identity(name, head)] = thread
                names.add(name)
        self.threads = list(threads.values())
        # Without `jstack -l`, only the JVM's report of a deadlock says who holds a ReentrantLock.
        holders = dict(_HELD_BY.findall(text)) if self.lock_kinds else {}
        for thread in self.threads:
            thread.holder = thread.holder or holders.get(thread.wants, "")
        reason = _REASON.search(text)
        self.reason = brief(reason[0].strip("+ ")) if reason else ""
        self.truncated = scan.truncated

    def _read_java(self, thread: Thread, head: str, body: str) -> None:
        thread.frames = java_frames(body)
        released = set()
        for verb, address, kind, name in _MONITOR.findall(body):
            lock = address or name
            self.lock_kinds[lock] = kind or name.partition("@")[0]
            if verb in ("locked", ""):
                thread.holds.append(lock)
            elif verb == "waiting on":
                # Object.wait() gives up the monitor, though the stack still lists it as locked.
                released.add(lock)
            elif not _NOT_A_LOCK.search(self.lock_kinds[lock]):
                thread.wants = lock
        if owned := _OWNED.search(head):
            thread.wants, thread.holder = owned.groups()
        thread.holds = [lock for lock in thread.holds if lock not in released and lock != thread.wants]
        state = head + body[:100]
        if thread.wants or "BLOCKED" in state:
            thread.state = "blocked"
        elif "WAITING" in state or "RUNNABLE" in state:
            thread.state = "waiting" if "WAITING" in state else "running"


def _identity(name: str, head: str) -> str:
    """faulthandler writes a thread's id in hex and Python in decimal, and one log may hold both."""
    if not head.startswith('"') and (found := _THREAD_ID.search(head)):
        return str(int(found[0], 16 if "x" in found[0] else 10))
    number = _NUMBER.search(head)
    return f"{name} {number and number[0]}"


def _read_python(thread: Thread, head: str, body: str) -> None:
    frames = python_frames(body) or [
        Frame(file, int(line), function, "", in_standard_library(file))
        for function, file, line in reversed(_SPY_FRAME.findall(body))
    ]
    thread.frames = frames[::-1] if "most recent call first" in head else frames
    thread.is_current = head.startswith(("Current", "Stack"))
    if not frames:
        return
    last = thread.frames[-1]
    module = last.file.replace("\\", "/").rpartition("/")[2]
    if taken := _TAKES_A_LOCK.match(last.code) if module != "threading.py" else None:
        thread.state, thread.wants = "blocked", taken[1] or taken[2]
    elif any(
        frame.function in _BLOCKS for frame in thread.frames[-2:] if frame.file.endswith("threading.py")
    ) or (last.function == "acquire"):
        thread.state = "blocked"
    elif last.function in _WAITS and module in _WAITING_MODULES:
        thread.state = "waiting"
    elif "(active" in head:
        thread.state = "running"
