"""One pass over a reply, left to right. Each syntax reads its calls whole, so their values stay data."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from rbforge_core.guardrails.rescue import reasoning
from rbforge_core.guardrails.rescue.enclosed import ReplyOutline
from rbforge_core.guardrails.rescue.quoting import TICKS, FoundSegment, QuoteTracker
from rbforge_core.guardrails.rescue.segments import Ignored, Segment, SegmentKind, Syntax, malformed
from rbforge_core.guardrails.rescue.syntaxes import FIRST_CHARACTERS, SYNTAXES
from rbforge_core.guardrails.toolset import Toolset
from rbforge_core.guardrails.verdicts import ParsedReply

_UNITS = (reasoning.BLOCK, reasoning.STRAY_CLOSER, reasoning.ECHO, reasoning.OTHER_TURN, *SYNTAXES)
# Going back over text is the one thing that could make a scan quadratic, so it has a budget.
_REREADS = 16
_CALL_LIKE = re.compile(r"""\{\s*+["']|<function=|invoke name=|>call:|<tool_call>|\w\(\w++=""")


def rescue(text: str, tools: Toolset) -> ParsedReply:
    """The calls of declared tools that `text` makes, in order."""
    scanner = _ReplyScanner(text, tools)
    return _reading(scanner.run(), scanner.context.ignored, tools)


@cache
def _openings() -> re.Pattern[str]:
    """Every opening in one pattern, with one group for each unit and a last one for backticks."""
    patterns = [*(unit.opening.pattern for unit in _UNITS), TICKS.pattern]
    # The empty group comes last, so that a branch is passed over on its first character alone.
    branches = "|".join(re.sub(r"\(\?P<\w+>", "(?:", f"(?:{pattern})()") for pattern in patterns)
    return re.compile(f"(?=[{re.escape(FIRST_CHARACTERS)}`~◁])(?:{branches})")


class _ReplyScanner:
    def __init__(self, text: str, tools: Toolset) -> None:
        self.context = QuoteTracker()
        self._outline = ReplyOutline(tools)
        self._text = text
        self._tools = tools
        self._may_reread = _REREADS * len(text)

    def run(self) -> list[FoundSegment]:
        text, position, openings = self._text, 0, _openings()
        while found := openings.search(text, position):
            index = (found.lastindex or 0) - 1
            if index < len(_UNITS):
                position = self._read(_UNITS[index], position, found.start())
            elif ticks := TICKS.match(text, found.start()):
                self._gap(text[position : found.start()])
                position = self.context.ticks(ticks)
        self._gap(text[position:])
        meant, enclosed = self.context.finish(), self._outline.enclosed()
        kept = [(syntax, segment) for syntax, segment in meant if segment.end not in enclosed]
        if len(kept) < len(meant):
            self.context.ignored[Ignored.ENCLOSED] = None
        return kept

    def _gap(self, gap: str) -> None:
        self._outline.text(gap, in_inline_code=self._in_inline_code())
        self.context.text(gap)

    def _in_inline_code(self) -> bool:
        return self.context.span is not None and not self.context.span.past_first_line

    def _read(self, unit: Syntax, position: int, start: int) -> int:
        """Read the segment that opens at `start`, and return where to go on."""
        text = self._text
        opening = unit.opening.match(text, start)
        assert opening
        segment = unit.read(opening, self._tools) if not self._only_named(opening) else None
        self._gap(text[position : max(position, start - (segment.lead if segment else 0))])
        segment = self._settled(segment, start) if segment else Segment(SegmentKind.TEXT, opening.end())
        self._may_reread -= segment.overrun
        if self._may_reread < 0:
            segment = malformed(len(text))
            self.context.forget()
        source = " " if self._in_inline_code() else text[start : segment.end]
        self._outline.segment(segment, source, is_one_token=segment.end == opening.end())
        self.context.segment(unit.name, segment)
        return segment.end

    def _only_named(self, opening: re.Match[str]) -> bool:
        """Whether a token stands alone in inline code."""
        before, after = self._text[opening.start() - 1], self._text[opening.end() : opening.end() + 1]
        return self.context.span is not None and before == after == "`"

    def _settled(self, segment: Segment, start: int) -> Segment:
        """`segment` in the light of what is around it."""
        text, span = self._text, self.context.span
        if segment.kind is SegmentKind.REASONING and not _CALL_LIKE.search(text, start, segment.end):
            return replace(segment, ignored=None)
        if span and segment.ignored in (Ignored.CUT_OFF, Ignored.MALFORMED):
            # Inline code may well show half a call; its closing backtick ends the fragment.
            closing = text.find(span.run, start, segment.end)
            if closing > start and text.find("\n", start, closing) < 0:
                return Segment(SegmentKind.TEXT, closing, overrun=segment.end - closing)
        if segment.kind is SegmentKind.TEXT and reasoning.CLOSER.search(text, start, segment.end):
            self.context.forget()  # a fragment may have swallowed the real end of the reasoning
        return segment


def _reading(found: Iterable[FoundSegment], ignored: dict[Ignored, None], tools: Toolset) -> ParsedReply:
    calls, syntaxes, repairs = [], [], []
    for syntax, segment in found:
        known = [call for call in segment.calls if tools.resolve(call.tool) is not None]
        if len(known) < len(segment.calls):
            ignored[Ignored.UNKNOWN_TOOL] = None
        if known:
            calls += known
            syntaxes.append(syntax)
            repairs += list(segment.repairs)
    return ParsedReply(
        tuple(calls), tuple(dict.fromkeys(syntaxes)), tuple(repairs), tuple(w.value for w in ignored)
    )
