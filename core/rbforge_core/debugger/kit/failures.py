"""What a log says went wrong."""

from collections import Counter
from typing import Any

from rbforge_core.debugger.kit.frames import Frame, Owner
from rbforge_core.debugger.kit.scanning import brief

# How much a failure says about why the run failed. The best rank in a log holds its root cause.
OF_A_TEST, UNCAUGHT, INCIDENTAL, MENTIONED = range(4)
_ENTRIES = ("<module>", "_run_module_as_main", "_bootstrap", "_bootstrap_inner")


class Raised:
    """One exception. Its frames are outermost first; `members` are those of a group."""

    __slots__ = ("frames", "members", "message", "name")

    def __init__(self, name: str, message: str, frames: list[Frame]) -> None:
        self.name = name
        self.message = brief(message.strip())
        self.frames = frames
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

    def lineage(self) -> list[Raised]:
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

    def __init__(self, failure: Failure, owner: Owner) -> None:
        lineage = failure.lineage()
        self.failure = failure
        self.root = lineage[0]
        self.frames, self.is_own = owner.suspects([raised.frames for raised in lineage])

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
            "chain": [raised.kind for raised in self.failure.lineage()[:20]],
            "group": [member.chain[0].kind for member in members[:20]],
            "test": self.failure.test or None,
        }


def discount_survived(failures: list[Failure]) -> None:
    """If the program ended by crashing, the exceptions that it had caught and logged did not end it."""
    loose = [failure for failure in failures if failure.rank == UNCAUGHT]
    if loose and loose[-1].reached_the_top():
        for failure in loose:
            if failure.chain[-1].frames and not failure.reached_the_top():
                failure.rank = INCIDENTAL


def lesser_causes(failures: list[Failure], owner: Owner) -> list[list[Cause]]:
    """The traced failures that `ranked_causes` passes over, such as those in a test's captured output."""
    best = min((failure.rank for failure in failures), default=MENTIONED)
    return ranked_causes([failure for failure in failures if best < failure.rank < MENTIONED], owner)


def ranked_causes(failures: list[Failure], owner: Owner) -> list[list[Cause]]:
    """The weightiest failures, by cause: the commonest exception first, and then its commonest place."""
    best = min((failure.rank for failure in failures), default=MENTIONED)
    groups: dict[tuple[object, ...], list[Cause]] = {}
    kinds: Counter[str] = Counter()
    for failure in failures:
        if failure.rank == best:
            cause = Cause(failure, owner)
            groups.setdefault(cause.key, []).append(cause)
            kinds[cause.root.kind] += 1
    order = {kind: place for place, (kind, _) in enumerate(kinds.most_common())}
    return sorted(groups.values(), key=lambda group: (order[group[0].root.kind], -len(group)))
