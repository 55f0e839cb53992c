"""Turning any tool result into one text."""

from collections.abc import Mapping

_TEXTLESS = (type(None), bool, int, float)
_BYTES = (bytes, bytearray, memoryview)
_LISTS = (list, tuple, set, frozenset)


def flatten(value: object) -> str:
    """The strings in `value`, keys included, in order and one to a line. Depth and cycles do no harm."""
    parts: list[str] = []
    # The values are kept so that no id is used again during the walk.
    seen: dict[int, object] = {}
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, str):
            parts.append(item)
        elif not isinstance(item, _TEXTLESS) and id(item) not in seen:
            seen[id(item)] = item
            stack += reversed(_children(item))
    return "\n".join(parts)


def _children(item: object) -> list[object]:
    try:
        if isinstance(item, _LISTS):
            return list(item)
        if isinstance(item, Mapping):
            return [part for key, child in item.items() for part in _entry(key, child)]
        if isinstance(item, _BYTES):
            from rbforge_core.base.files import decode_text

            return [decode_text(bytes(item), "a tool result", lenient=True)]
        return [str(item)]
    except Exception:
        # A framework's object may fail to print; the rest of the result is still read.
        return []


def _entry(key: object, child: object) -> tuple[object, ...]:
    if not isinstance(key, str):
        return key, child
    return (f"{key}: {child}",) if type(child) is str else (f"{key}:", child)
