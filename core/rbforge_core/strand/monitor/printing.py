"""The monitor as plain ASCII text, for pipes, logs and small terminals."""

import time
from collections.abc import Iterable, Iterator

from rbforge_core.base.files import StrPath
from rbforge_core.base.visible import visible
from rbforge_core.strand.canonical import clip, compact
from rbforge_core.strand.log.lines import open_file
from rbforge_core.strand.monitor.following import Change
from rbforge_core.strand.monitor.reader import StrandReader
from rbforge_core.strand.monitor.records import Detail, EventView, Gauge, Learned, Odds, Overview, SenseView

POLL_SECONDS = 0.1
_BAR = 20
_SPARKS = "_.-=+*#"


def one_frame(path: StrPath) -> tuple[str, int]:
    """The newest event once the strand has been checked, and the exit code that `verify` would give."""
    open_file(path).close()
    reader = StrandReader(path, from_checkpoint=True)
    _catch_up(reader)
    overview = reader.overview()
    code = 1 if overview.broken or not overview.origin else 5 if overview.unsupported else 0
    return _frame(reader), code


def frames(path: StrPath) -> Iterator[str]:
    """A frame now, and another whenever the strand has changed, for ever."""
    reader = StrandReader(path, from_checkpoint=True)
    shown = None
    while True:
        change = _catch_up(reader)
        if change not in (Change.NONE, Change.GREW, Change.APPEARED):
            yield f"warning: {visible(str(path))} was {change}; reading it anew"
        if (change or shown is None) and (frame := _frame(reader)) != shown:
            yield (shown := frame)
        time.sleep(POLL_SECONDS)


def _catch_up(reader: StrandReader) -> Change:
    change = reader.poll()
    while reader.work(1):
        pass
    return change


def _frame(reader: StrandReader) -> str:
    overview, newest = reader.overview(), reader.newest()
    view = None if newest is None else reader.view(newest)
    return "\n".join(visible(line.rstrip(), width=1000) for line in _lines(overview, view))


def _lines(overview: Overview, view: EventView | None) -> Iterator[str]:
    if overview.origin:
        when = [f"event {view.row.n}", f"+{view.row.hours}h"] if view else []
        halted = [] if overview.status == "active" else [overview.status.upper()]
        who = [f"{overview.persona} {overview.version}", f"seed {overview.seed}", overview.origin]
        yield "  ".join([*who, *when, *halted])
    yield f"[{overview.badge}]{'  the last line is still being written' if overview.unfinished else ''}"
    if overview.labels:
        yield "  ".join(f"{key} {value}" for key, value in overview.labels.items())
    if view:
        yield from _event_lines(view)
    elif overview.origin:
        yield "Header read, no events yet"
    if overview.engine:
        yield f"written by {overview.engine}"


def _event_lines(view: EventView) -> Iterator[str]:
    if view.detail:
        yield from _detail_lines(view.detail)
    else:
        yield from _section("EVENT", [view.note, f"inputs {compact(view.inputs)}"])
        yield from (f"  stance {view.stance}", f"  state  {view.state}")
    yield from _section("PASSAGES", [f"{of.text}  ({of.why})" for of in view.passages])
    if view.row.link:
        yield f"link: {view.row.link}"


def _detail_lines(detail: Detail) -> Iterator[str]:
    names = [of.id for part in (detail.traits, detail.moods, detail.senses, detail.inputs) for of in part]
    width = max(map(len, names))
    yield from _section("STANCE", (line for of in detail.traits for line in _odds(of, width)))
    yield from _section("MOODS", (line for of in detail.moods for line in _odds(of, width)))
    yield from _section(
        "SENSES", [*(_sense(of, width) for of in detail.senses), *(_gauge(of, width) for of in detail.inputs)]
    )
    marks = {**dict.fromkeys(detail.bound, "bound"), **dict.fromkeys(detail.yielded, "yielded")}
    marks.update(dict.fromkeys(detail.conflict, "in conflict"))
    habits = [f"{habit} ({marks[habit]})" if habit in marks else habit for habit in detail.active]
    yield from _section(
        "HABITS",
        [*(habits or ["none active"]), f"violations {detail.violations}", *filter(None, [detail.escalate])],
    )
    yield from _section("LEARNED", (line for of in detail.learned for line in _learned(of, width)))
    yield from _section("LINE", [detail.line, f"why: {detail.why}"])


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return [title, *body] if body else []


def _odds(of: Odds, width: int) -> Iterator[str]:
    bar, reached, figures = "", 0.0, []
    for place, (level, p) in enumerate(zip(of.levels, of.odds, strict=True)):
        reached += p
        bar = bar.ljust(round(reached * _BAR), "#" if level == of.level else "-."[place % 2])
        figures.append(f"[{level} {p:.2f}]" if level == of.level else f"{level} {p:.2f}")
    yield f"{of.id:<{width}}  |{bar}|  {'  '.join(figures)}{f'  > {of.phrase}' if of.phrase else ''}"
    if of.history:
        steps = len(_SPARKS) - 1
        yield " " * (width + 3) + "".join(
            _SPARKS[round((clip(value, -1, 1) + 1) / 2 * steps)] for value in of.history
        )


def _sense(of: SenseView, width: int) -> str:
    reading = "not read" if of.z is None else f"{compact(of.raw)}  z {of.z:+.2f}"
    alerts = ["NOTICED"] * of.noticed + ["ALERT: its normal is drifting"] * of.drifted
    return "  ".join(
        [f"{of.id:<{width}}", reading, f"normal {of.mean:.3g} +-{of.deviation:.2g} (n {of.n})", *alerts]
    )


def _gauge(of: Gauge, width: int) -> str:
    if of.most:
        bar = "#" * round(of.value / of.most * _BAR)
        return f"{of.id:<{width}}  |{bar:<{_BAR}}|  {of.value:g} of {of.most:g}"
    return f"{of.id:<{width}}  {'ON' if of.value is True else of.value or 'off'}"


def _learned(of: Learned, width: int) -> Iterator[str]:
    half = _BAR // 2
    for place, (level, weight) in enumerate(zip(of.levels, of.weights, strict=True)):
        bar = "#" * min(half, round(abs(weight) / of.cap * half)) if of.cap else ""
        left, right = (bar, "") if weight < 0 else ("", bar)
        yield f"{'' if place else of.id:<{width}}  {left:>{half}}|{right:<{half}}   {level} {weight:+.2f}"
