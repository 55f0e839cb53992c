"""Stretches of a reply that are never calls: reasoning, and what the model echoes or shows in tags."""

import re

from rbforge_core.guardrails.rescue.segments import Ignored, Segment, SegmentKind, Syntax, cut_off
from rbforge_core.guardrails.rescue.values import extent, read_json
from rbforge_core.guardrails.toolset import Toolset

_WORD = r"(?:seed:|mm:)?(?:think|thinking|thoughts?|reasoning|analysis|reflection|scratch_?pad)"
# Lower-case openers whose closer is not the same tag with a slash.
_UNLIKE_PAIRS = {
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|think|>": "<|end|>",
    "<|channel>thought": "<channel|>",
}
_OPENER = (
    rf"(?i:<{_WORD}(?:\s[^<>\n]{{0,80}}+)?>|\[THINK\]|◁think▷|{'|'.join(map(re.escape, _UNLIKE_PAIRS))})"
)
CLOSER = re.compile(rf"(?i:</{_WORD}\s?>|\[/THINK\]|◁/think▷|<\|end_(?:of_thought|thinking)\|>|<channel\|>)")
_OBJECT = re.compile(r"""\{\s*+["']""")
_ECHOES = "tool_response|tool_result|parameter|arg_value|code|pre|blockquote|example"
_OTHERS = "user|system|tool|ipython|observation"
_OTHER_TURN = (
    rf"<\|(?:im_start|start_header_id|start)\|>(?:{_OTHERS})\b|<start_of_turn>user|<\|start\|>functions\."
    rf"|<[|｜](?i:{_OTHERS}|(?:start_)?tool[▁_](?:output|result|response)[\w▁]{{0,10}}+)[|｜]>|\[TOOL_RESULTS\]"
    r"|<\|turn>user|<\|tool_response>|<start_function_response>"
)


def read_reasoning(text: str, start: int, closer: re.Pattern[str]) -> Segment:
    """Reasoning up to `closer`, or to the end if there is none. A closer inside a JSON string is data."""
    position = start
    found = closer.search(text, position)
    while found and (draft := _OBJECT.search(text, position, found.start())):
        end = extent(text, draft.start(), is_call=False)
        position = end.end if isinstance(end, Segment) else end
        if position > found.start():
            if read_json(text, draft.start(), is_call=False)[1].kind is SegmentKind.TEXT:
                break
            found = closer.search(text, position)
    end = found.end() if found else len(text)
    # Text scanned past the closer will be scanned again, so it counts against the rescan budget.
    return Segment(SegmentKind.REASONING, end, ignored=Ignored.REASONING, overrun=max(0, position - end))


def _read_block(opening: re.Match[str], tools: Toolset) -> Segment:
    # Only a closer of the same kind ends the block, and not one that the model is quoting.
    opener = re.sub(r"\s.*(?=>)", "", opening[0]).lower()
    tag = re.escape(_UNLIKE_PAIRS.get(opener, f"{opener[0]}/{opener[1:]}"))
    unquoted = re.compile(rf"""(?!(?<=([`"'])){tag}\1){tag}""", re.IGNORECASE)
    return read_reasoning(opening.string, opening.end(), unquoted)


def _read_closer(opening: re.Match[str], tools: Toolset) -> Segment:
    return Segment(SegmentKind.END_OF_REASONING, opening.end())


def _read_echo(opening: re.Match[str], tools: Toolset) -> Segment:
    # These blocks may nest, so only the last closer is sure to be outside them all.
    closer = f"</{opening['tag']}>" if opening["tag"] else "-->"
    found = opening.string.rfind(closer, opening.end())
    return Segment(SegmentKind.TEXT, found + len(closer)) if found >= 0 else cut_off(opening.string)


def _read_other_turn(opening: re.Match[str], tools: Toolset) -> Segment:
    """The model has gone on to invent a tool's result or the user's turn. All the rest builds on that."""
    return Segment(SegmentKind.TEXT, len(opening.string), ignored=Ignored.DATA)


BLOCK = Syntax("reasoning", re.compile(_OPENER), _read_block)
STRAY_CLOSER = Syntax("reasoning", CLOSER, _read_closer)
ECHO = Syntax("echo", re.compile(rf"<(?P<tag>{_ECHOES})(?:[ =][^<>\n]{{1,200}}+)?>|<!--"), _read_echo)
OTHER_TURN = Syntax("echo", re.compile(_OTHER_TURN), _read_other_turn)
