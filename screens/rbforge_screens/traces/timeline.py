"""A whole trace in one row: a letter for each step. Steps that share a cell show the most serious."""

from functools import lru_cache

from textual.content import Content

from rbforge_core.traces import marks
from rbforge_widgets import tones
from rbforge_widgets.text import styled

# Most serious first: the filter's word for a mark, its letter and its tone.
_SIGNS = (
    ("alert", "!", tones.ALARM),
    ("fatal", "F", tones.ALARM),
    ("bad", "?", tones.BAD),
    ("blocked", "B", tones.WARN),
    ("tool_error", "E", tones.WARN),
    ("retry", "R", tones.WARN),
    ("failed", "f", tones.BAD),
    ("forged", "+", tones.ACCENT),
    ("done", "D", tones.GOOD),
    ("rescued", "r", tones.WARN),
)
_CELLS = (*((letter, tone) for _, letter, tone in _SIGNS), ("·", tones.QUIET))
_RANKS = bytes(
    next((rank for rank, (word, _, _) in enumerate(_SIGNS) if marks.WORDS[word](mark)), len(_SIGNS))
    for mark in range(256)
)
# The two ends, and the brackets of the selection.
_FRAME = 4


def timeline(marked: bytes, row: int | None, width: int) -> Content:
    """No wider than `width`. The cell that holds `row` is in brackets."""
    room = width - _FRAME
    if not marked or room < 1:
        return Content("")
    spaced = 2 * len(marked) - 1 <= room
    cells = _cells(marked, min(room, len(marked)))
    parts = list(cells)
    if spaced:
        parts = [part for cell in cells for part in ((" ", ""), cell)] + [(" ", "")]
    if row is not None:
        at = ((row + 1) * len(cells) - 1) // len(marked)
        chosen = [("[", tones.KEY), (cells[at][0], f"{cells[at][1]} bold"), ("]", tones.KEY)]
        parts[slice(2 * at, 2 * at + 3) if spaced else slice(at, at + 1)] = chosen
    return styled(("│", tones.RULE), *parts, ("│", tones.RULE))


def legend(marked: bytes, width: int) -> Content:
    """What the letters that occur stand for, if all of it fits."""
    shown = styled(*((f"  {letter} {word}", tones.QUIET) for word, letter, _ in _signs_in(marked)))
    return shown if shown.cell_length <= width else Content("")


@lru_cache(maxsize=1)
def _signs_in(marked: bytes) -> list[tuple[str, str, str]]:
    ranks = marked.translate(_RANKS)
    return [sign for rank, sign in enumerate(_SIGNS) if rank in ranks]


@lru_cache(maxsize=2)
def _cells(marked: bytes, count: int) -> list[tuple[str, str]]:
    ranks, total = marked.translate(_RANKS), len(marked)
    shares = (ranks[cell * total // count : (cell + 1) * total // count] for cell in range(count))
    return [next(sign for rank, sign in enumerate(_CELLS) if rank in share) for share in shares]
