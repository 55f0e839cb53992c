"""JSON values as text to show or to edit, and back. The work is bounded whatever the value's size."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from rbforge_core.base.data import parse_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.base.visible import count_hidden

EDIT_LIMIT = 20_000
"""Past this many characters, a value is kept out of text widgets."""

_ROOM = 3 * EDIT_LIMIT
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,300}\.?[0-9]{0,300}|\.[0-9]{1,300})")


def preview(value: Any, width: int, *, each: int | None = None) -> str:
    """Compact JSON, cut after `width` characters. A text is cut after `each`, and says how much is left."""
    text = ""
    for piece in _pieces(value, each or width):
        if len(text) > width:
            return f"{text[:width]}…"
        text += piece
    return text


def text_size(value: Any, most: int = EDIT_LIMIT) -> int:
    """Roughly how many characters `value` takes. Counting stops soon after `most`."""
    total = 0
    for piece in _pieces(value, most + 1):
        if (total := total + len(piece)) > most:
            break
    return total


def escape_hidden(json_text: str) -> str:
    """JSON with its hidden characters as escapes, which an editor shows and cannot take for line ends."""
    return re.sub(
        r"[^\x00-\x7e]", lambda one: json.dumps(one[0])[1:-1] if count_hidden(one[0]) else one[0], json_text
    )


def field_text(value: Any) -> str:
    """One line that `parse_field` reads as `value`."""
    return escape_hidden(json.dumps(value, ensure_ascii=False))


def parse_field(text: str, *, number: bool = False) -> tuple[Any, str]:
    """The value of a JSON or `number` field, and why it cannot be sent. What is not JSON stays a string."""
    bare = text.strip()
    try:
        if number and _NUMBER.fullmatch(bare):
            return _typed_number(bare), ""
        value = parse_exactly(text, "this")
    except InexactError as error:
        return text, str(error)
    except InputError as error:
        return text, str(error) if bare.startswith(("{", "[", '"')) else ""
    # With no type to go by, 1.10 may be a version, 12e4 a hash and -0 an option.
    rewritten = isinstance(value, int | float) and bare != json.dumps(value) and re.search(r"[eE]|0$", bare)
    if rewritten and not number:
        return text, f'{bare} would be sent as {json.dumps(value)}; type that, or "{bare}" for text'
    return value, ""


class InexactError(InputError):
    """A number would be sent as another than the one that was typed."""


def parse_exactly(text: str, name: str) -> Any:
    """`parse_json`, but it refuses a number with more digits than a float holds."""
    value = parse_json(text, name)
    json.loads(text, parse_float=_exact_float)
    return value


def _typed_number(text: str) -> int | float:
    if re.match(r"[-+]?0[0-9]", text):
        raise InexactError(f"{text[:40]} has a leading zero, which would be lost; type it in plain decimal")
    return _exact_float(text) if "." in text else int(text)


def _exact_float(text: str) -> float:
    number = float(text)
    with suppress(InvalidOperation):
        if Decimal(text) == Decimal(repr(number)):
            return number
    remedy = "leave out the decimal point" if re.fullmatch(r"[-+]?[0-9]+\.0*", text) else "use fewer digits"
    raise InexactError(f"{text[:40]} would be rounded to {number!r}; {remedy}")


class AbridgedJson:
    """A value as JSON to edit, in which a short marker stands for each large or private part."""

    def __init__(self, value: Any, private: PrivateArguments | None = None) -> None:
        self._parts: dict[str, Any] = {}
        self._room = _ROOM
        shown = self._abridged(private.replace(value, self._private_marker) if private else value, 0)
        self.text = escape_hidden(json.dumps(shown, ensure_ascii=False, indent=2))

    @property
    def has_markers(self) -> bool:
        return bool(self._parts)

    def read(self, text: str, name: str) -> Any:
        """The value of an edited `text`, with each part back in place of its marker."""
        return self._restored(parse_exactly(text, name))

    def _private_marker(self, value: Any, _node: object) -> Any:
        if value == "":
            return value
        marker = f"<private value {len(self._parts) + 1}, kept as it is>"
        self._parts[marker] = value
        return marker

    def _abridged(self, value: Any, depth: int) -> Any:
        size = text_size(value)
        if size <= 40 or size <= min(EDIT_LIMIT, self._room):
            self._room -= size
            return value
        if (
            isinstance(value, dict)
            and depth < 4
            and (names := text_size(list(value))) <= min(EDIT_LIMIT, self._room)
        ):
            self._room -= names + 40 * len(value)
            return {key: self._abridged(item, depth + 1) for key, item in value.items()}
        unit = "characters" if isinstance(value, str) else "entries"
        amount = f"{len(value):,} {unit}" if isinstance(value, str | list | dict) else "a number"
        marker = f"<large value {len(self._parts) + 1}, kept as it is: {amount}>"
        self._parts[marker] = self._restored(value) if self._parts else value
        return marker

    def _restored(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._restored(item) for item in value]
        return self._parts.get(value, value)


def _pieces(value: Any, each: int) -> Iterator[str]:
    if isinstance(value, dict):
        yield "{"
        for place, (key, item) in enumerate(value.items()):
            yield "," if place else ""
            yield from _pieces(key, each)
            yield ":"
            yield from _pieces(item, each)
        yield "}"
    elif isinstance(value, list):
        yield "["
        for place, item in enumerate(value):
            yield "," if place else ""
            yield from _pieces(item, each)
        yield "]"
    elif isinstance(value, str) and len(value) > each:
        yield f"{json.dumps(value[:each], ensure_ascii=False)}… +{len(value) - each:,} more"
    else:
        yield json.dumps(value, ensure_ascii=False)
