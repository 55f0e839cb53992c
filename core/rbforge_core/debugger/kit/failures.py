"""What a log says went wrong."""

import re
from collections import Counter
from typing import Any

from rbforge_core.debugger.kit.frames import Frame, Ownership
from rbforge_core.debugger.kit.scanning import brief

# How much a failure says about why the run failed. The best rank in a log holds its root cause.
OF_A_TEST, UNCAUGHT, INCIDENTAL, MENTIONED = range(4)
_ENTRIES = ("<module>", "_run_module_as_main", "_bootstrap", "_bootstrap_inner")
_MISS = re.compile(r"(?:Key|Index|Lookup|Attribute)Error|StopIteration|\w*(?:DoesNotExist|NotFound\w*|Miss)")
_RAISES = re.compile(r"(?:^|: )(?:raise|assert)\b")
_LOOK_UP = re.compile(r"_*(?:get|missing|look_?up|find|fetch|peek|pop|cache)", re.IGNORECASE)


class Raised:
    """One exception. Its frames are outermost first; `members` are those of a group."""

    __slots__ = ("frames", "is_in_handler", "members", "message", "name")

    def __init__(self, name: str, message: str, frames: list[Frame]) -> None:
        self.name = name
        self.message = brief(message.strip())
        self.frames = frames
        #: Whether it was raised while the one before it was being handled, and not `from` that one.
        self.is_in_handler = False
        self.members: list[Failure] = []

    @property
    def kind(self) -> str:
        return self.name.rpartition(".")[2]


class Failure:
    """A chain of exceptions, the first raised first."""

    __slots__ = ("chain", "rank", "test")

    def __init__(self, raised: Raised, rank: int) -> None:
        self.chain = [raised]
        self.rank = rank
        self.test = ""

    def from_root(self) -> list[Raised]:
        """The root cause, then each exception that it led to. A group's root is that of its first member."""
        chains = [self.chain]
        while members := chains[-1][0].members:
            chains.append(members[0].chain)
        return [raised for chain in reversed(chains) for raised in chain]

    def reached_the_top(self) -> bool:
        """A traceback starts where its exception was caught: here, at a program's or a thread's entry."""
        frames = self.chain[-1].frames
        return bool(frames) and frames[0].function in _ENTRIES

    def leaves(self) -> "list[Failure]":
        """Itself, or if it began as a group, the failures in that."""
        found, waiting = [], [self]
        while waiting:
            failure = waiting.pop()
            if members := failure.chain[0].members:
                waiting += reversed(members)
            else:
                found.append(failure)
        return found


class Cause:
    """A failure traced to its root, and to the frames that are worth a look."""

    __slots__ = ("failure", "frames", "is_own", "root")

    def __init__(self, failure: Failure, ownership: Ownership) -> None:
        from_root = failure.from_root()
        self.failure = failure
        self.root = from_root[0]
        self.frames, self.is_own = ownership.suspects([raised.frames for raised in from_root])

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for failures with one cause."""
        return self.root.kind, *(self.frames[0][:2] if self.frames else ())

    def to_dict(self) -> dict[str, Any]:
        root, suspect = self.root, self.frames[0] if self.frames else None
        members = self.failure.leaves() if self.failure.chain[0].members else []
        return {
            "exception": root.kind or None,
            "message": root.message,
            **(suspect.place() if suspect else {"file": None, "line": None, "function": None}),
            "code": (suspect.code or None) if suspect else None,
            "in_own_code": self.is_own,
            "raised_at": root.frames[-1].place() if root.frames else None,
            "chain": [raised.kind for raised in self.failure.from_root()[:20]],
            "group": [member.chain[0].kind for member in members[:20]],
            "test": self.failure.test or None,
        }


def drop_handled_misses(failure: Failure) -> None:
    """Code often looks something up and does the real work in `except`. The miss is then no fault."""
    for each in (failure, *failure.leaves()):
        start = 0
        while start + 1 < len(each.chain) and _is_handled_miss(*each.chain[start : start + 2]):
            start += 1
        del each.chain[:start]


def _is_handled_miss(miss: Raised, later: Raised) -> bool:
    if not (later.is_in_handler and _MISS.fullmatch(miss.kind) and miss.frames and later.frames):
        return False
    handler, last = miss.frames[0], later.frames[-1]
    # A handler that raises, exits or fails the test is reporting the miss.
    is_handler = (last.file, last.function) == (handler.file, handler.function)
    if later.kind in ("Failed", "SystemExit") or (is_handler and _RAISES.search(last.code)):
        return False
    # One that comes from deep in the program's own work is a fault, which a broad handler caught.
    return all(_LOOK_UP.match(frame.function) for frame in Ownership(None).own(miss.frames[1:]))


def demote_caught(failures: list[Failure]) -> None:
    """If the program ended by crashing, the exceptions that it had caught and logged did not end it."""
    loose = [failure for failure in failures if failure.rank == UNCAUGHT]
    if loose and loose[-1].reached_the_top():
        for failure in loose:
            if failure.chain[-1].frames and not failure.reached_the_top():
                failure.rank = INCIDENTAL


def lesser_causes(failures: list[Failure], ownership: Ownership) -> list[list[Cause]]:
    """The traced failures that `ranked_causes` passes over, such as those in a test's captured output."""
    best = min((failure.rank for failure in failures), default=MENTIONED)
    return ranked_causes([failure for failure in failures if best < failure.rank < MENTIONED], ownership)


def ranked_causes(failures: list[Failure], ownership: Ownership) -> list[list[Cause]]:
    """The best-ranked failures, by cause: the commonest exception first, and then its commonest place."""
    best = min((failure.rank for failure in failures), default=MENTIONED)
    groups: dict[tuple[object, ...], list[Cause]] = {}
    kinds: Counter[str] = Counter()
    for failure in failures:
        if failure.rank == best:
            cause = Cause(failure, ownership)
            groups.setdefault(cause.key, []).append(cause)
            kinds[cause.root.kind] += 1
    order = {kind: place for place, (kind, _) in enumerate(kinds.most_common())}
    return sorted(groups.values(), key=lambda group: (order[group[0].root.kind], -len(group)))
