"""JSON as models write it: strict if it can be, otherwise with a few repairs that cannot change a value."""

import re
from typing import Any

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError

# A string that never ends takes the rest of the text, so that it is scanned once and then fails to parse.
_REPAIRABLE = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+"?)
      | '(?P<single>(?:[^'\\]++|\\.)*+)(?P<closed>')?
      | [\[{]\s*+,
      | (?P<comma>,)(?=\s*+[\]}])
      | \b(?P<word>True|False|None)\b""",
    re.VERBOSE | re.DOTALL,
)
_WORDS = {"True": "true", "False": "false", "None": "null"}
_REQUOTED = {"\\'": "'", '"': '\\"'}
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"', re.DOTALL)
_RAW_BREAK = re.compile(r"\\.|[\n\r\t]", re.DOTALL)
_ESCAPED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def loads(text: str) -> tuple[Any, list[str]]:
    """The value and the repairs that it took. Raises InputError if there is none."""
    try:
        return parse_json(text, "the text"), []
    except InputError:
        repairs: dict[str, None] = {}
        mended = _REPAIRABLE.sub(lambda token: _repair(token, repairs), text)
        if not repairs:
            raise
    return parse_json(mended, "the text"), list(repairs)


def _repair(token: re.Match[str], repairs: dict[str, None]) -> str:
    if token["comma"]:
        repairs["trailing_comma"] = None
        return ""
    if token["word"]:
        repairs["python_literals"] = None
        return _WORDS[token["word"]]
    if token["closed"]:
        repairs["single_quotes"] = None
        body = _ESCAPE_OR_QUOTE.sub(lambda found: _REQUOTED.get(found[0], found[0]), token["single"])
        return _escape_breaks(f'"{body}"', repairs)
    return _escape_breaks(token[0], repairs) if token["string"] else token[0]


def _escape_breaks(string: str, repairs: dict[str, None]) -> str:
    escaped = _RAW_BREAK.sub(lambda found: _ESCAPED.get(found[0], found[0]), string)
    if escaped != string:
        repairs["raw_control_characters"] = None
    return escaped
