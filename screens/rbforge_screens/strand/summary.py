"""The alert banner, and the selected event in a few rows."""

from collections.abc import Iterator, Sequence
from functools import partial

from textual.content import Content

from rbforge_core.strand.monitor import Detail, EventView
from rbforge_screens.log_viewer.panel import TextPanel, indented
from rbforge_screens.strand import words
from rbforge_screens.strand.snapshot import StrandAlert, StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled, wrap
from rbforge_widgets.text import Part, dotted, fit, rule, safe, spread, styled

_LABEL = 8
_SPARK = 12
_DIGEST = 16
_PASSAGE_ROWS = 2
_WHY_ROWS = 2
SUMMARY_HEIGHT = 4 + _WHY_ROWS


class AlertBanner(TextPanel):
    """An alert stays up after its event, because its habit may be active for that one event only."""

    _visited: StrandAlert | None = None

    def show_alert(self, snapshot: StrandSnapshot, go_key: str) -> None:
        """The selected event's alert, else the latest one, highlighted until the user has gone to it."""
        view, latest = snapshot.view, snapshot.alert
        entry = snapshot.entries.get(view.row.index) if view else None
        if view and entry and entry.alerts:
            if latest and latest.entry.row.index == entry.row.index and not snapshot.query.following:
                self._visited = latest
            self.show(partial(_banner_rows, StrandAlert(entry, view), "", True))
        else:
            unseen = bool(latest and latest.live and latest != self._visited)
            self.show(partial(_banner_rows, latest, go_key, unseen))


def _banner_rows(alert: StrandAlert | None, key: str, loud: bool, width: int) -> list[Content]:
    """`key` goes to the alert, and is empty when that is the selected event."""
    if not alert:
        return []
    tone = tones.BAD if alert.entry.row.alert else tones.WARN
    hint = styled((key, tones.STRONG if loud else tones.KEY), " go there") if key else ""
    title = safe(_title(alert, now=not key), tones.STRONG if loud else f"{tone} bold")
    row = spread(title, hint, width - 2).pad(1, 1)
    return [row.stylize(f"{tone} reverse") if loud else row, *indented(_cause(alert, tone, width - 2))]


def summary_rows(view: EventView | None, width: int) -> list[Content]:
    if not view:
        return []
    habits = _listed(list(words.habits(view.detail)), "no habit active") if view.detail else None
    rows = indented(row for line, count in _summary(view) for row in _clipped(line, width - 2, count))
    return [rule(width, dotted((f"EVENT {view.row.n:,}", tones.STRONG), habits)), *rows]


def headline(alert: StrandAlert) -> str:
    """The alert in a few words, for the terminal's title."""
    return f"{', '.join(alert.habits)} is on" if alert.habits else "the security sense fired"


def _title(alert: StrandAlert, *, now: bool) -> str:
    row, habits = alert.entry.row, ", ".join(alert.habits)
    what = [f"HABIT ON {habits}" if now else f"{habits} came on"] if habits else []
    fired = ["security sense FIRED"] if row.alert and (now or not habits) else []
    return "  ·  ".join([f"! event {row.n:,}" if now else f"! ALERT at event {row.n:,}", *what, *fired])


def _cause(alert: StrandAlert, tone: str, width: int) -> list[Content]:
    view = alert.view
    if not view.passages:
        missing = ("no passage was kept", tones.QUIET) if view.row.alert else None
        why = dotted(view.detail.why if view.detail else None, missing)
        return _clipped(Line(why, Content("  ")), width, _PASSAGE_ROWS)
    passage, bar = view.passages[0], Content.styled("│ ", tone)
    rows = _clipped(Line(safe(passage.text.replace("\n", " ")), bar, bar), width, _PASSAGE_ROWS)
    return [*rows[:-1], rows[-1] or fit(styled(("^ ", tone), (passage.why, tones.QUIET)), width)]


def _summary(view: EventView) -> Iterator[tuple[Line, int]]:
    if not (detail := view.detail):
        yield _row("read", view.row.summary or ("nothing", tones.QUIET)), 1
        yield _row("stance", (view.note, tones.WARN)), 2
        yield _row("logged", ("stance ", tones.QUIET), _short(view.stance)), 1
        yield _row("", ("state  ", tones.QUIET), _short(view.state)), 1
        return
    traits = sorted(detail.traits, key=lambda of: of.level == of.previous)
    moods = [_named(of.id, words.mood_history(of, _SPARK), " ", of.level) for of in detail.moods]
    yield _row("sensed", _listed(_sensed(detail), "nothing")), 1
    yield _row("stance", dotted(*(_named(of.id, words.level(of)) for of in traits))), 1
    yield _row("mood", _listed(moods, "none")), 1
    yield _row("why", detail.why), _WHY_ROWS


def _sensed(detail: Detail) -> list[Content]:
    """Senses that fired or were noticed come first. Only the first has room for its history."""
    senses = sorted(detail.senses, key=lambda of: (of.raw is not True, not of.noticed))
    parts = [
        _named(of.id, "" if place else words.sense_history(of, _SPARK) + " ", words.reading(of))
        for place, of in enumerate(senses)
        if not place or of.raw is not None
    ]
    given = [of for of in detail.inputs if of.value]
    parts += [safe(of.id, tones.WARN) for of in given if of.value is True]
    return parts + [_named(of.id, words.spelled(of.value)) for of in given if of.value is not True]


def _row(label: str, *parts: Part) -> Line:
    return labelled(safe(label.upper(), tones.STRONG), *parts, width=_LABEL)


def _short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:_DIGEST]


def _named(name: str, *parts: Part) -> Content:
    return styled((f"{name} ", tones.QUIET), *parts)


def _listed(parts: Sequence[Content], otherwise: str) -> Content:
    return dotted(*parts) if parts else safe(otherwise, tones.QUIET)


def _clipped(line: Line, width: int, count: int) -> list[Content]:
    """Exactly `count` rows, the last ending in an ellipsis if there was more."""
    if count == 1:
        return [fit(line.gutter + line.text, width)]
    rows = wrap(line, width)
    if len(rows) > count:
        rows[count - 1] = fit(rows[count - 1].truncate(width - 1) + "…", width)
    return [*rows, *[Content("")] * count][:count]
