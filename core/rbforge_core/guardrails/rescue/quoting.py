"""Telling the calls that a model makes from those that it only shows."""

import re
from dataclasses import dataclass, field

from rbforge_core.guardrails.rescue.lead_in import LeadIn
from rbforge_core.guardrails.rescue.segments import Ignored, Segment, SegmentKind

TICKS = re.compile(r"(?P<run>`++|~{3,}+)(?P<info>[ \t]*+[\w+#.\-]*+[ \t]*+(?=[\r\n{\[<]))?")
_SHORTEST_FENCE = 3
# Separators and unknown wrapper tags are not prose.
_FILLER = re.compile(r"(?:[\s,;\ufeff]++|</?\w{1,40}+>)*+")
_SEPARATORS = " \t\r,;\ufeff\xa0"
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_OPENING_QUOTE = re.compile(r"""(?:[\s(:]|^)["']$|[“‘«]$""")

FoundSegment = tuple[str, Segment]
"""A syntax's name, and the calls that it read."""


@dataclass
class _CodeSpan:
    """An open fence or span of inline code."""

    run: str
    held: list[FoundSegment] = field(default_factory=list)
    has_prose: bool = False
    past_first_line: bool = False


class QuoteTracker:
    """Follows the text between segments, and keeps the calls that are not quoted."""

    def __init__(self) -> None:
        self.ignored: dict[Ignored, None] = {}
        self.span: _CodeSpan | None = None
        self._fence: _CodeSpan | None = None
        self._kept: list[FoundSegment] = []
        # Calls in closed fences and indented blocks, which count only if no prose follows.
        self._fenced: list[FoundSegment] = []
        self._lead_in = LeadIn()
        self._at_start = True
        self._in_quote = False
        self._after_marker = False
        self._indented = False

    def text(self, gap: str) -> None:
        """Take in what lies between two segments."""
        if not gap:
            return
        _, newline, line = gap.rpartition("\n")
        if newline and self.span:
            self.span.past_first_line |= not self._after_marker
            if _BLANK_LINE.search(gap):
                self._abandon_span()
        if newline and not self._after_marker:
            self._in_quote = False
            self._indented = line.startswith(("    ", "\t")) and bool(_BLANK_LINE.search(gap))
        starts_line = bool(newline) or self._at_start
        if (starts_line and line.lstrip().startswith(">")) or _OPENING_QUOTE.search(
            line, max(0, len(line) - 2)
        ):
            self._in_quote = True
        self._at_start = starts_line and not line.strip(_SEPARATORS)
        if not _FILLER.fullmatch(gap):
            self._lead_in.add(gap)
            self._prose()

    def ticks(self, found: re.Match[str]) -> int:
        """Take in a run of backticks or tildes, and say where it ends."""
        run, info = found["run"], found["info"]
        ends_line = info is not None and found.string[found.end()] in "\r\n"
        if self._fence:
            if run.startswith(self._fence.run) and not (ends_line and info.strip()):
                self._close_fence(self._fence)
            else:
                self._prose()
        elif self.span and run == self.span.run:
            self._drop(self.span.held, Ignored.QUOTED)
            self.span = None
        elif len(run) >= _SHORTEST_FENCE and (self._at_start or (ends_line and run[0] == "`")):
            self._abandon_span()
            self._fence, self._at_start = _CodeSpan(run), True
            return found.end()
        elif not self.span:
            self._prose()
            self.span = _CodeSpan(run) if run[0] == "`" else None
        self._at_start = False
        return found.end("run")

    def segment(self, syntax: str, segment: Segment) -> None:
        """Take in a segment that a syntax has read."""
        self._after_marker = segment.kind is SegmentKind.MARKER
        if segment.ignored:
            self.ignored[segment.ignored] = None
        match segment.kind:
            case SegmentKind.MARKED | SegmentKind.BARE:
                self._calls((syntax, segment))
            case SegmentKind.TEXT:
                self._prose()
                self._at_start = False
            case SegmentKind.END_OF_REASONING:
                self.forget()
                self._at_start, self._in_quote = True, False
            case SegmentKind.MARKER | SegmentKind.REASONING:
                self._at_start = True

    def forget(self) -> None:
        """Everything so far has turned out to be reasoning."""
        self._lead_in = LeadIn()
        for calls in (self._kept, self._fenced, *(code.held for code in (self.span, self._fence) if code)):
            self._drop(calls, Ignored.REASONING)

    def finish(self) -> list[FoundSegment]:
        """The calls to run, once the reply has ended."""
        self._abandon_span()
        if self._fence:
            self._close_fence(self._fence)
        return self._kept + self._fenced

    def _calls(self, found: FoundSegment) -> None:
        self._at_start = self._at_start or found[1].kind is SegmentKind.MARKED
        if self._in_quote or not self._at_start or (self.span and not self.span.past_first_line):
            self.ignored[Ignored.QUOTED] = None
            self._prose()
        elif self._lead_in.holds_back():
            self.ignored[Ignored.WITHHELD] = None
            self._prose()
        elif code := self._fence or self.span:
            code.held.append(found)
        elif self._indented:
            self._fenced.append(found)
        else:
            self._drop(self._fenced, Ignored.QUOTED)
            self._kept.append(found)

    def _prose(self) -> None:
        self._after_marker = False
        self._drop(self._fenced, Ignored.QUOTED)
        if self._fence:
            self._fence.has_prose = True

    def _close_fence(self, fence: _CodeSpan) -> None:
        if fence.has_prose:
            self._drop(fence.held, Ignored.QUOTED)
        self._fenced += fence.held
        self._fence = None

    def _abandon_span(self) -> None:
        """A backtick that is never matched quotes only the rest of its own line."""
        if self.span:
            self._kept += self.span.held
            self.span = None

    def _drop(self, calls: list[FoundSegment], why: Ignored) -> None:
        if calls:
            self.ignored[why] = None
            calls.clear()
