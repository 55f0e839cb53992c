"""Reading a persona's values so that every error names the field."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NoReturn

from rbforge_core.strand.canonical import compact, is_number
from rbforge_core.strand.errors import PersonaError, UnsupportedError

_ABSENT: Any = object()
# Keeps every product that the engine forms finite.
_LARGEST = 1e15
_ID = re.compile(r"[a-z][a-z0-9_]{0,47}")
_YAML_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


class PersonaField:
    """A value and its path in the persona. A method called without a default requires the value."""

    __slots__ = ("path", "value")

    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self.path = path

    def __bool__(self) -> bool:
        return self.value is not _ABSENT

    def __getitem__(self, key: str) -> "PersonaField":
        value = self._typed(dict, "a mapping", {}).get(key, _ABSENT)
        return PersonaField(value, f"{self.path}.{key}" if self.path else key)

    def fail(self, message: str) -> NoReturn:
        raise PersonaError(message, self.path)

    def expect(self, wanted: str) -> NoReturn:
        if not self:
            self.fail(f"is required: {wanted}")
        self.fail(f"must be {wanted}, not {compact(self.value)[:60]}")

    def only(self, *known: str) -> "PersonaField":
        """This mapping, if it has no other keys. A newer engine may know them, so they are `unsupported`."""
        for key in self._typed(dict, "a mapping", {}):
            if key not in known and key != "comment":
                message = f"unknown field, or one that this engine does not run; it knows {', '.join(known)}"
                raise UnsupportedError(message, self[key].path)
        return self

    def entries(self) -> Iterator[tuple[str, "PersonaField"]]:
        return ((key, self[key]) for key in self._typed(dict, "a mapping", {}))

    def keyed_by(self, options: Collection[str]) -> list[tuple[str, "PersonaField"]]:
        """This mapping's entries, if each key is one of `options`."""
        return [(PersonaField(key, value.path).choice(options), value) for key, value in self.entries()]

    def items(self, least: int = 0, most: int = 10_000) -> list["PersonaField"]:
        values = self._typed(list, "a list", _ABSENT if least else [])
        if not least <= len(values) <= most:
            wanted = least if least == most else f"{least} to {most:,}"
            self.fail(f"must list {wanted} items, not {len(values):,}")
        return [PersonaField(value, f"{self.path}[{index}]") for index, value in enumerate(values)]

    def text(self, default: str = _ABSENT) -> str:
        return str(self._typed(str, "text", default))

    def flag(self, default: bool = _ABSENT) -> bool:
        return bool(self._typed(bool, "true or false", default))

    def number(self, default: float = _ABSENT, low: float = -_LARGEST, high: float = _LARGEST) -> float:
        if not self and default is not _ABSENT:
            return default
        if not is_number(self.value):
            self.expect("a number")
        if not low <= self.value <= high:
            self.expect(f"at least {low:g}" if self.value < low else f"at most {high:g}")
        return float(self.value)

    def positive(self, default: float = _ABSENT) -> float:
        return self.number(default, 0) or self.expect("above 0")

    def whole(self, default: int = _ABSENT, low: float = -_LARGEST, high: float = _LARGEST) -> int:
        self._typed(int, "a whole number", default)
        return int(self.number(default, low, high))

    def choice(self, options: Collection[str], default: str = _ABSENT) -> str:
        value = self.value if self else default
        if not isinstance(value, str) or value not in options:
            self.expect(f"one of {', '.join(options) or '(there are none)'}")
        return value

    def choices(self, options: Collection[str], least: int = 1, most: int = 10_000) -> tuple[str, ...]:
        return self._distinct([item.choice(options) for item in self.items(least, most)])

    def position(self, options: Sequence[str]) -> int:
        return options.index(self.choice(options))

    def id(self) -> str:
        if not isinstance(self.value, str) or not _ID.fullmatch(self.value):
            self.expect("a name of up to 48 lowercase letters, digits and _, starting with a letter")
        return self.value

    def new_id(self, taken: set[str]) -> str:
        """An id that is not yet in `taken`. It is added to `taken`."""
        if self.id() in taken:
            self.fail(f"the name {self.value} is already in use")
        taken.add(self.value)
        return self.id()

    def levels(self, most: int = 7) -> tuple[str, ...]:
        items = self.items(2, most)
        for item in items:
            if item.id() in _YAML_WORDS:
                item.fail(f"some YAML readers take {item.value} for a boolean or null; choose another word")
        return self._distinct([item.value for item in items])

    def _distinct(self, names: list[str]) -> tuple[str, ...]:
        if len(set(names)) < len(names):
            self.fail("lists a name twice")
        return tuple(names)

    def _typed(self, kind: type, wanted: str, default: Any) -> Any:
        value = self.value if self else default
        if type(value) is not kind:
            self.expect(wanted)
        return value
