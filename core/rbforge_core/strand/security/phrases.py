"""Matching phrases against words, without backtracking.

A set of places in the text is one integer with a bit for each word, so a phrase is matched everywhere
at once by a few shifts, whatever the text holds. A phrase is a row of these, with spaces between:

    tell|let_on|SEND   one of these words, runs of words or named lists
    the?               the same, but it may be absent
    !about|for         none of these comes next
    *                  any one word
    ~3                 up to three other words of the same sentence
    ^                  a line starts here, or one of the list OPENER came just before
    ^^                 a line, a sentence or a field's value starts here
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cache

from rbforge_core.strand.security.words import TypoCorrector, fold, spaced


class Alternatives:
    """The words and runs of words that can fill one place in a phrase."""

    def __init__(self, options: str) -> None:
        split = [option.split() for option in spaced(fold("\n".join(options.split()))).split("\n")]
        self.singles = [words[0] for words in split if len(words) == 1]
        self.runs = [words for words in split if len(words) > 1]


class PhraseLanguage:
    """Named lists of words, and phrases written with them. Each is parsed when a text first needs it."""

    def __init__(self, lists: Mapping[str, str], phrases: list[str], misspelt: str) -> None:
        self._lists = lists
        self._choice = cache(Alternatives)
        self.choices = cache(self._choices)
        self.known = frozenset(spaced(fold(" ".join([*lists.values(), *phrases]))).split())
        self.corrector = TypoCorrector(self.known, misspelt.split())

    def _choices(self, written: str) -> list[Alternatives]:
        names = written.split("|")
        groups = [self._lists[name] for name in names if name in self._lists]
        groups.append(" ".join([name for name in names if name not in self._lists]))
        return [self._choice(group) for group in groups if group]


class IndexedText:
    """A stretch of text, indexed by word."""

    def __init__(self, text: str, language: PhraseLanguage) -> None:
        self.text = text
        self._language = language
        self._folded = fold(text)
        self._words: list[str] = []
        self._line_starts = 0
        for line in spaced(self._folded).split("\n"):
            if words := line.split():
                self._line_starts |= 1 << len(self._words)
                self._words += words
        self._places = self._index()
        self._anywhere = (2 << len(self._words)) - 1
        self._filled: dict[Alternatives, list[tuple[int, int]]] = {}
        self._offsets: list[int] = []

    def find(self, phrase: str) -> int:
        """The places where `phrase` starts."""
        # From the right, `places` holds where the rest of the phrase can start.
        places = self._anywhere
        for part in reversed(phrase.split()):
            if part[0] == "^":
                places &= self._line_starts | self._after("OPENER" if part == "^" else "BREAK")
            elif part[0] == "~":
                passable = ~self._places.get(".", 0)
                for _ in range(int(part[1:])):
                    places |= (places >> 1) & passable
            elif part == "*":
                places >>= 1
            elif part[0] == "!":
                places &= ~self._before(part[1:], self._anywhere)
            elif part[-1] == "?":
                places |= self._before(part[:-1], places)
            else:
                places = self._before(part, places)
            if not places:
                break
        return places

    def set_aside(self, spans: Iterable[tuple[int, int]]) -> bool:
        """No phrase will match the words in these stretches of the text. False if there are none."""
        places, every = 0, range(len(self._words))
        for span in spans:
            first, end = (bisect_left(every, at, key=self.offset) for at in span)
            places |= (1 << end) - (1 << first)
        if places:
            self._places = {word: at & ~places if word.isalnum() else at for word, at in self._places.items()}
            self._filled.clear()
        return bool(places)

    def offset(self, place: int) -> int:
        """Where in the text the word at `place` starts."""
        if not self._offsets:
            end = 0
            for word in self._words:
                self._offsets.append(self._folded.index(word, end))
                end = self._offsets[-1] + len(word)
        return self._offsets[place]

    def _index(self) -> dict[str, int]:
        vocabulary = set(self._words)
        places = dict.fromkeys(vocabulary & self._language.known, 0)
        corrections = self._language.corrector.corrections(vocabulary)
        places.update(dict.fromkeys(corrections, 0))
        for place, word in enumerate(self._words):
            if word in places:
                places[word] |= 1 << place
        for typo, word in corrections.items():
            places[word] = places.get(word, 0) | places.pop(typo)
        return places

    def _before(self, written: str, following: int) -> int:
        places = 0
        for choice in self._language.choices(written):
            for length, starts in self._fill(choice):
                places |= starts & (following >> length)
        return places

    def _after(self, written: str) -> int:
        places = 0
        for choice in self._language.choices(written):
            for length, starts in self._fill(choice):
                places |= starts << length
        return places

    def _fill(self, choice: Alternatives) -> list[tuple[int, int]]:
        """For the options that are on this page, their length in words and where they start."""
        if (found := self._filled.get(choice)) is not None:
            return found
        places = self._places
        singles = 0
        for word in choice.singles:
            if word in places:
                singles |= places[word]
        found = self._filled[choice] = [(1, singles)] if singles else []
        for run in choice.runs:
            if run[0] in places and run[-1] in places:
                starts = self._anywhere
                for distance, word in enumerate(run):
                    starts &= places.get(word, 0) >> distance
                if starts:
                    found.append((len(run), starts))
        return found
