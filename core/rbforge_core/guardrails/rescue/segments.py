"""What a syntax is, and what it reports to the scanner."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.toolset import Toolset

# Every repeat in these patterns is possessive or bounded: that is what keeps a scan linear.
_LONGEST_NAME = 200
NAME = rf"[\w.\-]{{1,{_LONGEST_NAME}}}+"
_NAME = re.compile(NAME)


class Ignored(StrEnum):
    """Why call-like text is not run."""

    REASONING = auto()
    CUT_OFF = auto()
    MALFORMED = auto()
    QUOTED = auto()
    WITHHELD = auto()
    DATA = auto()
    ENCLOSED = auto()
    UNKNOWN_TOOL = auto()


class SegmentKind(Enum):
    """The part that a segment plays in a reply."""

    MARKED = auto()
    """Calls whose own syntax marks them as calls."""
    BARE = auto()
    """Calls that count only at the start of a line or after a marker."""
    MARKER = auto()
    """A token that may introduce a call."""
    CLOSER = auto()
    """A token that ends one."""
    TEXT = auto()
    """Anything else. No call is looked for inside it."""
    REASONING = auto()
    END_OF_REASONING = auto()
    """A closer with no opener: all before it was reasoning."""


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of the reply that a syntax has read, up to `end`."""

    kind: SegmentKind
    end: int
    calls: tuple[ToolCall, ...] = ()
    repairs: tuple[str, ...] = ()
    ignored: Ignored | None = None
    lead: int = 0
    """How many characters before the opening belong to it."""
    overrun: int = 0
    """How many characters past `end` were read in vain."""


@dataclass(frozen=True)
class Syntax:
    """One way of writing calls. Where `opening` matches, `read` takes the match and reads on from it."""

    name: str
    opening: re.Pattern[str]
    read: Callable[[re.Match[str], Toolset], Segment]


def cut_off(text: str) -> Segment:
    """Something that never ends. All the rest is inside it, and so is no call."""
    return Segment(SegmentKind.TEXT, len(text), ignored=Ignored.CUT_OFF)


def malformed(end: int) -> Segment:
    return Segment(SegmentKind.TEXT, end, ignored=Ignored.MALFORMED)


def name_before(opening: re.Match[str]) -> str:
    """The name that ends where `opening` starts. Looking back spares the scanner a try at every word."""
    start = opening.start()
    found = _NAME.match(opening.string[max(0, start - _LONGEST_NAME) : start][::-1])
    return found[0][::-1] if found else ""
