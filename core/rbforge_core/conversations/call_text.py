"""The forms in which a call's arguments and result are stored."""

import json
import re
from typing import Any

from rbforge_core.base.clipping import clip_json

_MAIN_ARGUMENTS = ("command", "file_path", "url", "pattern", "query", "path", "name", "description")
_LONGEST_MAIN_ARGUMENT = 200
# What MCP clients put before the name of a server's tool.
_SERVER_PREFIX = re.compile(r"^(?:mcp__.+?|rbforge)__")


def forged_name(tool: str) -> str:
    """The name that the registry would have for a tool that a host calls `tool`."""
    return _SERVER_PREFIX.sub("", tool)


def plain(value: object) -> Any:
    """Whatever a framework passed, as JSON data."""
    try:
        return json.loads(json.dumps(value, default=str, skipkeys=True), parse_constant=str)
    except (ValueError, RecursionError):
        return "(too large or too deeply nested to keep)"


def result_text(result: Any) -> Any:
    """A list of content blocks as its text, with a mark for each picture or file. Anything else as it is."""
    if not (isinstance(result, list) and result and all(map(_is_block, result))):
        return result
    return "\n".join(str(block.get("text", f"[{block['type']}]")) for block in result)


def _is_block(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") in ("text", "image", "audio", "document")


def stored_json(value: Any, budget: int) -> str:
    """JSON text of about `budget` characters at most. Every cut is marked."""
    try:
        clipped = clip_json({"value": value}, budget)
    except RecursionError:
        return json.dumps("(too deeply nested to keep)")
    return json.dumps(clipped.get("value", clipped.get("cut")))


def main_argument(arguments: Any) -> str:
    """The one line that says most about a call, such as its command or its path."""
    chosen = arguments
    if isinstance(arguments, dict):
        named = (arguments.get(key) for key in _MAIN_ARGUMENTS)
        texts = (value for value in (*named, *arguments.values()) if isinstance(value, str) and value)
        chosen = next(texts, arguments)
        if "command" in arguments and isinstance(chosen, str) and isinstance(arguments.get("args"), list):
            chosen = " ".join(map(str, [chosen, *arguments["args"]]))
    text = chosen if isinstance(chosen, str) else json.dumps(chosen, ensure_ascii=False) if chosen else ""
    line = " ".join(text[: 2 * _LONGEST_MAIN_ARGUMENT].split())
    return line if len(line) <= _LONGEST_MAIN_ARGUMENT else f"{line[: _LONGEST_MAIN_ARGUMENT - 1]}…"
