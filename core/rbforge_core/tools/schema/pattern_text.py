"""Text that probably matches a regular expression. Look-arounds are ignored, so callers must check it."""

import re
import string
from random import Random
from typing import Any

from rbforge_core.tools.schema.budget import tick
from rbforge_core.tools.schema.patterns import REPEATS, compiled, parsed

_ALPHABET = string.ascii_letters + "1234567890" + string.punctuation + " é"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_MOST_EXTRA = 100_000


def text_matching(pattern: str, stretch: int, random: Random | None) -> str:
    """One try, in which each repeat runs as near to `stretch` times as it may."""
    compiled(pattern)  # Refuses repeat counts that would make the text huge.
    return _PatternSampler(stretch, random).text(parsed(pattern))


class _PatternSampler:
    def __init__(self, stretch: int, random: Random | None) -> None:
        self._stretch = stretch
        self._random = random
        self._groups: dict[int, str] = {}
        self._extra = 0

    def text(self, tree: Any) -> str:
        return "".join(self._part(operator.name, value) for operator, value in tree)

    def _part(self, operator: str, value: Any) -> str:
        if operator == "LITERAL":
            return chr(value)
        if operator in ("ANY", "NOT_LITERAL"):
            return self._pick([char for char in _ALPHABET[:62] if ord(char) != value])
        if operator == "IN":
            return self._pick(_members(value) or [""])
        if operator in REPEATS:
            return self._repeated(*value)
        if operator == "BRANCH":
            return self.text(self._random.choice(value[1]) if self._random else value[1][0])
        if operator == "SUBPATTERN":
            text = self.text(value[3])
            # Clipped, since groups that repeat each other would grow without bound.
            self._groups[value[0]] = text[:500]
            return text
        if operator == "ATOMIC_GROUP":
            return self.text(value)
        return self._groups.get(value, "") if operator == "GROUPREF" else ""

    def _repeated(self, least: int, most: int, body: Any) -> str:
        tick()
        times = max(least, min(most, self._stretch, _MOST_EXTRA - self._extra))
        self._extra += times - least
        if times > 200:
            return self.text(body)[:100] * times
        return "".join(self.text(body) for _ in range(times))

    def _pick(self, characters: list[str]) -> str:
        return self._random.choice(characters) if self._random else characters[0]


def _members(items: list[tuple[Any, Any]]) -> list[str]:
    tick()
    negated = items[0][0].name == "NEGATE"
    named = [
        chr(v[0] if kind.name == "RANGE" else v) for kind, v in items if kind.name in ("RANGE", "LITERAL")
    ]
    return [
        char
        for char in dict.fromkeys([*_ALPHABET, *named[:20]])
        if any(_holds(kind.name, value, char) for kind, value in items) != negated
    ]


def _holds(kind: str, value: Any, char: str) -> bool:
    if kind == "CATEGORY":
        return bool(re.match(_CATEGORIES[value.name.rpartition("_")[2]], char)) != ("_NOT_" in value.name)
    return bool(value[0] <= ord(char) <= value[1] if kind == "RANGE" else value == ord(char))
