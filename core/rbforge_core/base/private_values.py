"""Masking the values of private arguments wherever they turn up in something that is to be stored."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rbforge_core.base.data import map_leaves
from rbforge_core.base.private_arguments import MASK, PrivateArguments

# A long value is found by its first or last characters, so that a copy that was cut short is masked too.
_END = 12
# A shorter value is masked only where it stands as a word, or it would riddle ordinary text.
_SHORTEST_INSIDE_A_WORD = 4
_MOST_LINES = 100
# Searching for more would stall the host, so past this many every text and number is masked.
_MOST_VALUES = 300


class PrivateValues:
    """The private values that have been seen so far. It is false while there are none."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self._texts: set[str] = set()
        self._by_start: dict[str, list[str]] = {}
        self._by_end: dict[str, list[str]] = {}
        self._pattern: re.Pattern[str] | None = None
        self.add(values)

    @classmethod
    def of(cls, schema: object, arguments: object) -> "PrivateValues":
        return cls(PrivateArguments(schema).values(arguments))

    def __bool__(self) -> bool:
        return bool(self._texts)

    def add(self, values: Iterable[Any]) -> None:
        def note(leaf: Any) -> None:
            is_number = type(leaf) in (int, float)
            if (is_number or isinstance(leaf, str)) and str(leaf).strip() and leaf != MASK:
                self._texts.add(str(leaf))

        known = len(self._texts)
        map_leaves(list(values), note)
        if len(self._texts) > known:
            self._pattern = None

    def mask(self, value: Any, *, keys: bool = False) -> Any:
        """A copy of a JSON value without the private ones. `keys` masks the keys of objects too."""
        return map_leaves(value, self._mask_leaf, keys=keys) if self else value

    def _mask_leaf(self, leaf: Any) -> Any:
        if len(self._texts) > _MOST_VALUES:
            return MASK if leaf and type(leaf) in (str, int, float) else leaf
        if isinstance(leaf, str):
            return MASK.join(map(self._mask_text, leaf.split(MASK)))
        return MASK if type(leaf) in (int, float) and str(leaf) in self._texts else leaf

    def _mask_text(self, text: str) -> str:
        pattern = self._pattern = self._pattern or self._compile()
        parts, done = [], 0
        while found := pattern.search(text, done):
            start, end = found.span()
            for form in self._by_start.get(found[0], ()):
                end = max(end, start + _shared(form, text[start : start + len(form)]))
            for form in self._by_end.get(found[0], ()):
                before = text[max(done, found.end() - len(form)) : found.end()]
                start = min(start, found.end() - _shared(form[::-1], before[::-1]))
            parts += [text[done:start], MASK]
            done = end
        return "".join(parts) + text[done:]

    def _compile(self) -> re.Pattern[str]:
        forms = {form for text in self._texts for form in _spellings(text)}
        self._by_start, self._by_end = {}, {}
        choices = set()
        for form in forms:
            if len(form) < _SHORTEST_INSIDE_A_WORD:
                choices.add((len(form), rf"(?<!\w){re.escape(form)}(?!\w)"))
                continue
            self._by_start.setdefault(form[:_END], []).append(form)
            self._by_end.setdefault(form[-_END:], []).append(form)
            choices |= {(len(end), re.escape(end)) for end in (form[:_END], form[-_END:])}
        # Messages cut a long value short, and put dots after it.
        cut = {text[:size] for text in self._texts for size in range(_SHORTEST_INSIDE_A_WORD, _END)}
        choices |= {(0, rf"{re.escape(start)}(?=['\"]?(?:\.\.\.|…))") for start in cut}
        return re.compile("|".join(choice for _, choice in sorted(choices, reverse=True)))


def _spellings(text: str) -> Iterator[str]:
    """`text` as tools and messages usually repeat it: as it is, escaped, in a URL or in base64."""
    from base64 import b64encode
    from urllib.parse import quote, quote_plus

    escaped = {text, text.strip(), repr(text)[1:-1], repr(f'"{text}')[2:-1]}
    escaped |= {json.dumps(text, ensure_ascii=plain)[1:-1] for plain in (True, False)}
    yield from escaped
    yield from (json.dumps(form)[1:-1] for form in escaped)
    yield from (line for line in map(str.strip, text.splitlines()[:_MOST_LINES]) if len(line) >= _END)
    data = text.encode(errors="surrogatepass")
    yield from (quote(data), quote(data, safe=""), quote_plus(data))
    if len(data) >= 2 * _SHORTEST_INSIDE_A_WORD:
        yield repr(data)[2:-1]
        yield b64encode(data).decode()
        # Inside longer data, as in a Basic header, the value may start at any of three offsets.
        for offset in range(3):
            whole_groups = (len(data) - offset) // 3 * 3
            yield b64encode(data[offset : offset + whole_groups]).decode()


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    if one == other:
        return len(one)
    differences = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(one), len(other)))
