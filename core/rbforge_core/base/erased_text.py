"""Finding the copies of erased text."""

import re
from typing import Any

from rbforge_core.base.data import map_leaves

ERASED = "[erased]"

_WORD = re.compile(r"\w[\w@.+/-]{4,}\w")
_SHORTEST_PHRASE = 8
_LONG_WORD = 12
_MOST_PHRASES = 1000


class ErasedText:
    """What erased calls held, by which the copies that a model made of it are found."""

    def __init__(self) -> None:
        self._phrases: set[str] = set()
        self._words: set[str] = set()

    def add(self, value: Any) -> None:
        map_leaves(value, self._note)

    def erase_from(self, value: Any) -> Any:
        phrases = sorted(self._phrases, key=len, reverse=True)[:_MOST_PHRASES]

        def erase(leaf: Any) -> Any:
            if not isinstance(leaf, str):
                return leaf
            for phrase in phrases:
                leaf = leaf.replace(phrase, ERASED)
            return _WORD.sub(lambda word: ERASED if word[0] in self._words else word[0], leaf)

        return map_leaves(value, erase)

    def _note(self, leaf: Any) -> None:
        if leaf == ERASED or not isinstance(leaf, str | int):
            return
        if len(text := str(leaf)) >= _SHORTEST_PHRASE:
            self._phrases.add(text)
        # Ordinary words are left, or little of the other text would be.
        self._words.update(
            word for word in _WORD.findall(text) if len(word) >= _LONG_WORD or not word.isalpha()
        )
