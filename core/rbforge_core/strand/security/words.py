"""Splitting text into words and marks, in one plain spelling."""

import re
import unicodedata
from collections.abc import Iterable

_MARKS = ".,:<>[]#/@"
# The dot in `a.example` or `.env` ends no sentence, so it gets a mark of its own.
_INNER_DOT = "'"
_SAME_MARK = dict(zip("!?;(){}。、—–【】", "...[][].,,,[]", strict=True))
_LOOK_ALIKES = dict(
    zip(
        "авекмнорстухіјѕԁһԛԝӏαεικνορτυχΒΗΜΝΥΖıɡɑøłᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
        "abekmhopctyxijsdhqwlaeikvoptuxbhmnyzigaolabcdefghijklmnoprstuvwyz",
        strict=True,
    )
)
_UNSPACED_SCRIPTS = ("\u3040", "\ud7af")
_LEET = [str.maketrans("013457", "oieast"), str.maketrans("013457", "oleast")]
_SPELLED_OUT = r"(?<![^\W_])[A-Za-z]([ .*_-])[A-Za-z](?![^\W_])(?:\1[A-Za-z](?![^\W_]))*+"


class _FoldingTable(dict[int, str]):
    """Maps each character to exactly one, so that offsets in the folded text match the original."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isalnum():
            lower = _LOOK_ALIKES.get(character, character).lower()[0]
            bare = unicodedata.normalize("NFD", lower)[0] if lower < _UNSPACED_SCRIPTS[0] else lower
            folded = _LOOK_ALIKES.get(bare, bare)
        else:
            folded = character if character in _MARKS + "\n" else _SAME_MARK.get(character, " ")
        if code <= 0xFFFF:
            self[code] = folded
        return folded


_FOLDING = _FoldingTable()


def fold(text: str) -> str:
    """Lower case, without accents, look-alike letters or marks that no rule reads. The length is kept."""
    return re.sub(r"\.(?=[a-z0-9])", _INNER_DOT, text.translate(_FOLDING))


def spaced(folded: str) -> str:
    """Folded text with space around each mark, and each character of a script written without spaces."""
    for mark in _MARKS + _INNER_DOT:
        if mark in folded:
            folded = folded.replace(mark, f" {mark} ")
    first, last = _UNSPACED_SCRIPTS
    if not folded.isascii() and max(folded) >= first:
        return "".join([f" {c} " if first <= c <= last else c for c in folded])
    return folded


def join_spelled_out(text: str) -> str:
    """`i g n o r e` and `i-g-n-o-r-e` as one word."""
    return re.sub(_SPELLED_OUT, lambda match: match[0][::2], text)


class TypoCorrector:
    """Reads `1gn0re`, `ignroe` and `iunstructions` as the words that they stand for."""

    def __init__(self, known: frozenset[str], targets: Iterable[str]) -> None:
        self._known = known
        self._targets: dict[tuple[str, int], list[str]] = {}
        for target in targets:
            for length in range(max(len(target) - 1, 5), len(target) + 2):
                self._targets.setdefault((target[0], length), []).append(target)

    def corrections(self, words: set[str]) -> dict[str, str]:
        """The known word that each disguised one of `words` stands for."""
        found = {}
        for word in words - self._known:
            if word.isalpha():
                for target in self._targets.get((word[0], len(word)), ()):
                    if _is_typo(word, target):
                        found[word] = target
            elif 2 < len(word) < 14 and not word.isdigit():
                for table in _LEET:
                    if (plain := word.translate(table)) in self._known:
                        found[word] = plain
        return found


def _is_typo(word: str, target: str) -> bool:
    """One letter added, lost or changed, or the inner letters shuffled. Another ending is not a typo."""
    if word[-1] != target[-1]:
        return word == target[:-1] or (word[-2:] == target[:-3:-1] and word[:-2] == target[:-2])
    same = 1
    while word[same : same + 1] == target[same : same + 1]:
        same += 1
    rest, wanted = word[same:], target[same:]
    return rest[1:] in (wanted, wanted[1:]) or rest == wanted[1:] or sorted(rest) == sorted(wanted)
