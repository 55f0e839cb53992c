"""A whole trace in one row: a sign for each step. Steps that share a cell show the most serious."""

from functools import lru_cache

from textual.content import Content

from rbforge_core.traces import marks
from rbforge_widgets import tones
from rbforge_widgets.text import styled

# Most serious first.
_CELLS = (("!", tones.ALARM), ("✗", tones.BAD), ("·", tones.QUIET))
_WORDS = ("alert", "problem", "fine")
_RANKS = bytes(0 if mark & marks.ALERT else 1 if marks.is_problem(mark) else 2 for mark in range(256))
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


@lru_cache(maxsize=1)
def legend(marked: bytes) -> Content:
    """What the signs that occur stand for."""
    ranks = marked.translate(_RANKS)
    occurring = [rank for rank in reversed(range(len(_CELLS))) if rank in ranks]
    return styled(*(styled("  ", _CELLS[rank], (f" {_WORDS[rank]}", tones.QUIET)) for rank in occurring))


@lru_cache(maxsize=2)
def _cells(marked: bytes, count: int) -> list[tuple[str, str]]:
    ranks, total = marked.translate(_RANKS), len(marked)
    shares = (ranks[cell * total // count : (cell + 1) * total // count] for cell in range(count))
    return [next(sign for rank, sign in enumerate(_CELLS) if rank in share) for share in shares]
