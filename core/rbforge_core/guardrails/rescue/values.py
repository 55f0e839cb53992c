"""Finding where a bracketed value ends, whatever its strings hold, and reading it as JSON."""

import re
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.guardrails import loose_json
from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import Ignored, Segment, SegmentKind, cut_off, malformed

STRING = (
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?!"")(?:[^"\\]++|\\.)*+"|'''
    r"""'''(?:[^'\\]++|\\.|'(?!''))*+'''|'(?!'')(?:[^'\\]++|\\.)*+'"""
)
# Outside a string, these show that the model has left the value without closing it.
_BOUNDARY = r"</tool_call>|</think>|\[/THINK\]|<[|｜](?:call|eo[mt]_id|[\w▁]{0,40}end)[|｜]>|(?<=\n)```(?!\w)"
_TOKEN = re.compile(
    rf"""(?=["'<`()\[\]{{}}])(?:
        (?P<boundary>{_BOUNDARY}) | (?P<open>[(\[{{]) | (?P<close>[)\]}}])
      | (?P<apostrophe>(?<=\w)(?<!\W[rbfuRBFU])') | (?P<string>{STRING}) | (?P<unended>["'])
    )""",
    re.VERBOSE | re.DOTALL,
)
_AFTER_STRING = re.compile(rf"\s*+(?:[,:)\]}}]|{_BOUNDARY}|\Z)")
# A stray quote or a further key just after a value means that its brackets closed too soon.
_CLOSED_TOO_SOON = re.compile(r"""["']|\s*+,\s*+["'][\w\-]++["']\s*+:""")
_CALL_KEY = re.compile(r"""\b(?:name|tool|args|arguments|parameters)["']?\s*+:""")
_ARGUMENTS = re.compile(r"""\s*+(?P<fence>```\w*+\s*+)?(?=[{\["'])""")
_FENCE_END = re.compile(r"\s*+```")


def extent(text: str, start: int, *, is_call: bool) -> int | Segment:
    """The end of the brackets or string that open at `start`, or else the fragment to pass over."""
    depth, deepest, stray_quote = 0, Limit.NESTING.get(), False
    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup
        if kind == "unended":
            break
        if kind == "string" and depth and not _AFTER_STRING.match(text, token.end()):
            stray_quote = True
        depth += (kind == "open") - (kind == "close")
        if depth > deepest:
            return malformed(len(text))
        if kind == "boundary" or depth == 0:
            end = token.start() if kind == "boundary" else token.end()
            unsure = stray_quote or _CLOSED_TOO_SOON.match(text, end)
            if unsure and (is_call or _CALL_KEY.search(text, start, end)):
                # There is no telling where its values end, so nothing after it can be trusted.
                return malformed(len(text))
            return malformed(end) if kind == "boundary" else end
    return cut_off(text)


def read_json(text: str, start: int, *, is_call: bool) -> tuple[Any, Segment]:
    """The value at `start`, and its segment. If there is no value, the segment's `ignored` says why."""
    end = extent(text, start, is_call=is_call)
    if isinstance(end, Segment):
        return None, end
    try:
        value, repairs = loose_json.loads(text[start:end])
    except InputError:
        meant = is_call or _CALL_KEY.search(text, start, end)
        return None, Segment(SegmentKind.TEXT, end, ignored=Ignored.MALFORMED if meant else None)
    return value, Segment(SegmentKind.BARE, end, repairs=tuple(repairs))


def call_with_json(name: str, text: str, start: int) -> Segment:
    """A call of `name` whose arguments, fenced or not, come next."""
    opening = _ARGUMENTS.match(text, start)
    if not opening:
        return malformed(start)
    args, segment = read_json(text, opening.end(), is_call=True)
    end = past_fence(text, segment.end) if opening["fence"] else segment.end
    if segment.ignored:
        return Segment(SegmentKind.TEXT, end, ignored=segment.ignored)
    return Segment(SegmentKind.MARKED, end, (ToolCall(name, args),), segment.repairs)


def past_fence(text: str, position: int) -> int:
    """`position`, or the end of the closing fence that comes next."""
    fence = _FENCE_END.match(text, position)
    return fence.end() if fence else position
