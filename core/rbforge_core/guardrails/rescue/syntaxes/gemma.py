"""Gemma 4: `<|tool_call>call:NAME{key:<|"|>text<|"|>,n:2}<tool_call|>`. FunctionGemma has other tokens.

The arguments are JSON with bare keys, and with a token at each end of a string that has no escapes.
"""

import json
import re

from rbforge_core.base.errors import InputError
from rbforge_core.guardrails import loose_json
from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.rescue.segments import NAME, Segment, SegmentKind, Syntax, cut_off, malformed
from rbforge_core.guardrails.rescue.values import STRING
from rbforge_core.guardrails.toolset import Toolset

_BEGIN = r"(?:<\|tool_call>|<start_function_call>)\s*+call:"
_END = r"\s*+(?:<tool_call\|>|<end_function_call>)"
_DELIMITER = r'<\|"\|>|<escape>'
_TOKEN = re.compile(
    rf"\s*+(?:(?P<delimiter>{_DELIMITER})|(?P<key>[\w.$@-]++(?: [\w-]++)*+)(?=\s*+:)"
    rf"|(?P<open>[{{\[])|(?P<close>[}}\]])|{STRING}|[\w.+-]++|[,:])",
    re.DOTALL,
)
_IN_STRING = re.compile(rf"(?P<nested>{_BEGIN}{NAME}\{{)|(?P<end>\}}{_END})|{_DELIMITER}")
_CLOSER = re.compile(_END)


def _read(opening: re.Match[str], tools: Toolset) -> Segment:
    text, position = opening.string, opening.end()
    pieces: list[str] = []
    depth = 0
    while depth or not pieces:
        token = _TOKEN.match(text, position)
        if not token:
            return malformed(len(text)) if text[position:].strip() else cut_off(text)
        position = token.end()
        depth += bool(token["open"]) - bool(token["close"])
        if token["delimiter"]:
            end = _string_end(text, position, token["delimiter"])
            if not end:
                return cut_off(text)
            pieces.append(json.dumps(text[position : end.start()], ensure_ascii=False))
            position = end.end()
        else:
            pieces.append(json.dumps(token["key"]) if token["key"] else token[0])
    try:
        args, repairs = loose_json.loads("".join(pieces))
    except InputError:
        return malformed(len(text))
    closer = _CLOSER.match(text, position)
    call = ToolCall(opening["name"], args)
    return Segment(SegmentKind.MARKED, closer.end() if closer else position, (call,), tuple(repairs))


def _string_end(text: str, start: int, delimiter: str) -> re.Match[str] | None:
    """The delimiter that ends the string at `start`, past any whole calls that the string holds."""
    depth = 0
    for found in _IN_STRING.finditer(text, start):
        if found["nested"]:
            depth += 1
        elif depth:
            depth -= bool(found["end"])
        elif found[0] == delimiter:
            return found
    return None


SYNTAX = Syntax("gemma", re.compile(rf"{_BEGIN}(?P<name>{NAME})\s*+(?=\{{)"), _read)
