"""Charts one row high. Each differs by shape as well as by tone, so it reads without colour and in ASCII."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from textual.content import Content

from rbforge_widgets import tones

_STEPS = "▁▂▃▄▅▆▇"


def sparkline(
    values: Sequence[float | None],
    low: float,
    high: float,
    width: int,
    tone: Callable[[float], str] = lambda _value: tones.ACCENT,
) -> Content:
    """The last `width` values on a fixed scale, one a cell. None is a gap."""
    return _cells(
        ("·", tones.RULE)
        if value is None
        else (_STEPS[_scaled(value - low, high - low, len(_STEPS) - 1)], tone(value))
        for value in values[max(0, len(values) - width) :]
    )


def share_bar(shares: Sequence[float], chosen: int, width: int, tone: str = tones.ACCENT) -> Content:
    """A bar divided by `shares`. The chosen part stands tall, and has a cell however small it is."""
    whole = sum(shares)
    ends = [_scaled(sum(shares[: place + 1]), whole, width) for place in range(len(shares))]
    parts = [next((place for place, end in enumerate(ends) if cell < end), chosen) for cell in range(width)]
    if parts and chosen not in parts:
        parts[min(ends[chosen], width - 1)] = chosen
    return _cells(
        ("▇", tone) if part == chosen else ("▃▂"[(part - (part > chosen)) % 2], tones.QUIET) for part in parts
    )


def meter(value: float, most: float, width: int, tone: str = tones.ACCENT) -> Content:
    """A bar filled from the left."""
    filled = _scaled(value, most, width)
    return _cells([("▇", tone)] * filled + [("▁", tones.RULE)] * (width - filled))


def signed_bar(value: float, most: float, width: int) -> Content:
    """A bar that grows left or right from a centre line."""
    half = (width - 1) // 2
    filled = _scaled(abs(value), most, half)
    track = [("─", tones.RULE)] * half
    bar = [("▇", tones.WARN if value < 0 else tones.GOOD)] * filled + track[filled:]
    left, right = (bar[::-1], track) if value < 0 else (track, bar)
    return _cells([*left, ("│", tones.QUIET), *right]).pad_right(width - 2 * half - 1)


def deviation(z: float | None, most: float, width: int, tone: str = tones.ACCENT) -> Content:
    """A reading's place on a scale of `most` deviations each way from a centre line, which is its normal."""
    half = (width - 1) // 2
    track = [("─", tones.RULE)] * half
    cells = [*track, ("│", tones.QUIET), *track]
    if z is not None:
        cells[_scaled(z + most, 2 * most, 2 * half)] = ("●", tone)
    return _cells(cells).pad_right(width - len(cells))


def _scaled(part: float, whole: float, steps: int) -> int:
    share = part / whole if whole > 0 else 0
    # In this order, a share that is not a number comes out as 0.
    return round(min(1, max(0, share)) * steps)


def _cells(cells: Iterable[tuple[str, str]]) -> Content:
    runs = groupby(cells, key=lambda cell: cell[1])
    return Content.assemble(*(("".join(glyph for glyph, _ in run), tone) for tone, run in runs))
