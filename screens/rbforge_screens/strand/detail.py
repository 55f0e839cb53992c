"""The selected row in full: its calls, the stance and why, and on request the figures behind that."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from textual.content import Content
from textual.geometry import clamp

from rbforge_core.strand.monitor import Detail, EventView, Gauge, Learned, Odds, Overview, Row, SenseView
from rbforge_screens.strand import words
from rbforge_screens.strand.call_detail import call_lines
from rbforge_screens.strand.snapshot import StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.charts import deviation, meter, share_bar, signed_bar
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import Line, labelled, line
from rbforge_widgets.text import Part, Text, counted, dotted, fit, rule, safe, styled
from rbforge_widgets.viewer import TextView

_LABEL = (9, 20)
_CHART = (9, 25)
# The least room for the words beside a chart: a sense's normal takes about this much.
_BESIDE_CHART = 46
_MOST_INPUTS = 100


class EventDetail(TextView):
    """It keeps its scroll from one event to the next, so that one chart can be watched as events pass."""

    def __init__(self, folder: Path, key_for: Callable[[str], str]) -> None:
        super().__init__()
        self.shows_figures = False
        self._folder, self._key_for = folder, key_for
        self._snapshot: StrandSnapshot | None = None
        self._drawn_for: object = None

    def show_snapshot(self, snapshot: StrandSnapshot) -> None:
        self._snapshot = snapshot
        self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def on_focus(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        # It gets the focus before it gets a size, and a key typed ahead may already scroll it.
        width = self.size.width or (self.app.size.width if self.in_focus else 0)
        if not (snapshot := self._snapshot) or not width:
            return
        row, view = snapshot.selected.row if snapshot.selected else None, snapshot.view
        verified = view and _verification(view.row, snapshot)
        inputs = (row, view, verified, snapshot.pages, self.shows_figures, width)
        if inputs != self._drawn_for:
            self._drawn_for = inputs
            self.show(self._lines_of(snapshot, width - 2), keep_place=True)

    def _lines_of(self, snapshot: StrandSnapshot, width: int) -> list[Line]:
        view, row = snapshot.view, snapshot.selected.row if snapshot.selected else None
        layout = _DetailLayout(width, view.detail if view else None)
        lines = list(layout.other_line(row)) if row and (row.fault or row.kind != "event") else []
        for page in snapshot.pages:
            lines += [*call_lines(page, self._folder, self._key_for("held_calls")), Line()]
        if view:
            lines += layout.event(view, snapshot)
            hint = line((self._key_for("figures"), tones.KEY), (" shows the figures behind it", tones.QUIET))
            lines += layout.figures(view, snapshot.overview) if self.shows_figures else [Line(), hint]
        return lines


class _DetailLayout:
    """Lines in three columns: a name, a chart, and words that wrap under themselves."""

    def __init__(self, width: int, detail: Detail | None) -> None:
        parts = (detail.traits, detail.moods, detail.senses, detail.inputs) if detail else ()
        longest = max((len(of.id) for part in parts for of in part), default=0)
        self._width = width
        self._label = clamp(longest + 2, *_LABEL)
        odds = (*detail.traits, *detail.moods) if detail else ()
        beside = max([_BESIDE_CHART, *(sum(len(f"{level} 99%  ") for level in of.levels) for of in odds)])
        # Odd, so that a scale has a middle.
        self._chart = (clamp(width - self._label - beside - 2, *_CHART) - 1) | 1

    def other_line(self, row: Row) -> Iterator[Line]:
        yield self._title(f"line {row.line:,}", row.kind if row.kind != "bad" else "not a strand's line")
        if row.fault:
            yield line(("BROKEN ", tones.ALARM), (row.fault, tones.BAD))
        if row.kind != "event":
            yield from text_view(row.summary)

    def event(self, view: EventView, snapshot: StrandSnapshot) -> Iterator[Line]:
        row = view.row
        yield self._title(f"event {row.n:,}", _verification(row, snapshot))
        if view.detail:
            yield from self._reasons(view.detail)
        else:
            yield line((view.note, tones.WARN))
            yield from self._section("inputs", self._logged(view))
        if not any(page.detail.summary.alert for page in snapshot.pages):
            yield from self._section("the text that raised the alert", _passages(view))

    def figures(self, view: EventView, overview: Overview) -> Iterator[Line]:
        if detail := view.detail:
            yield from self._section("sensed", *map(self._sense, detail.senses), self._inputs(detail.inputs))
            yield from self._section(
                "stance: the odds of each level", *map(self._odds, detail.traits), self._agenda(detail.agenda)
            )
            yield from self._section("moods", *map(self._odds, detail.moods))
        yield from self._section("learned", *map(self._learned, detail.learned if detail else ()))
        yield from self._section("record", self._record(view, overview))

    def _reasons(self, detail: Detail) -> Iterator[Line]:
        yield self._labelled("stance", words.advice(detail))
        yield self._labelled("why", words.reason(detail.why))
        if moved := [
            f"{of.id} went from {of.previous} to {of.level}"
            for of in detail.traits
            if of.level != of.previous
        ]:
            yield self._labelled("change", "; ".join(moved))
        if habits := dotted(*words.habits(detail)):
            yield self._labelled("habits", habits)
        if detail.status != "ok" or detail.escalate:
            yield self._labelled("status", safe(dotted(detail.status, detail.escalate), tones.WARN))

    def _sense(self, sense: SenseView) -> Iterator[Line]:
        tone = words.sense_tone(sense, sense.z)
        has_unit = sense.raw is not None and not isinstance(sense.raw, bool)
        reading = words.reading(sense) + safe(f" {sense.unit}" if has_unit else "", limit=40)
        z = None if sense.z is None else (words.distance(sense.z), "" if tone == tones.ACCENT else tone)
        normal = f"normal {sense.mean:.2f} +-{sense.deviation:.2f} over {counted(sense.n, 'reading')}"
        gauge = deviation(sense.z, words.FARTHEST, self._chart, tone)
        yield self._charted(
            sense.id, gauge, dotted(reading, z, ("the cause", tone) if sense.noticed else None)
        )
        yield self._charted("", words.sense_history(sense, self._chart), safe(normal, tones.QUIET))
        if sense.drifted:
            yield self._charted("", "", styled(("DRIFTING", f"{tones.WARN} bold"), " in the last 50 events"))

    def _inputs(self, inputs: Sequence[Gauge]) -> Iterator[Line]:
        if plain := [_input(of) for of in inputs if of.most is None]:
            yield self._labelled("inputs", Content("  ").join(plain))
        for of in inputs:
            if of.most is not None:
                figure = styled(words.spelled(of.value), (f" of {of.most:g}", tones.QUIET))
                yield self._charted(of.id, meter(of.value, of.most, self._chart), figure)

    def _odds(self, of: Odds) -> Iterator[Line]:
        moved = of.level != of.previous
        tone = tones.WARN if moved else tones.ACCENT
        figures = [
            safe(f"[{level} {p:.0%}]", f"{tone} bold")
            if level == of.level
            else safe(f"{level} {p:.0%}", tones.QUIET)
            for level, p in zip(of.levels, of.odds, strict=True)
        ]
        bar = share_bar(of.odds, of.levels.index(of.level), self._chart, tone)
        yield self._charted(of.id, bar, Content("  ").join(figures))
        was = safe(f"was {of.previous}" if moved else "", tones.WARN)
        if history := words.mood_history(of, self._width - self._label - self._chart - 2):
            yield self._charted("", was or safe(f"last {len(history)}", tones.QUIET), history)
        if note := dotted(None if history else was, (of.phrase, f"{tones.QUIET} italic")):
            yield self._labelled("", note)

    def _agenda(self, steps: Sequence[str]) -> Iterator[Line]:
        if steps:
            yield self._labelled("agenda", " → ".join(steps))

    def _learned(self, of: Learned) -> Iterator[Line]:
        for place, (level, weight) in enumerate(zip(of.levels, of.weights, strict=True)):
            figure = styled(f"{weight:+.2f} ", (level, tones.QUIET))
            yield self._charted("" if place else of.id, signed_bar(weight, of.cap, self._chart), figure)

    def _logged(self, view: EventView) -> Iterator[Line]:
        for name, value in list(view.inputs.items())[:_MOST_INPUTS]:
            yield Line(styled(safe(name, tones.QUIET, limit=40), " ", words.spelled(value)), Content("  "))
        if (left := len(view.inputs) - _MOST_INPUTS) > 0:
            yield line((f"{counted(left, 'more input')}; copy or save the event to get them all", tones.WARN))

    def _record(self, view: EventView, overview: Overview) -> Iterator[Line]:
        if after := words.hours(view.row.hours):
            yield self._labelled("time", f"{after} since the event before")
        yield self._labelled("link", view.row.link or ("not recorded", tones.QUIET))
        if view.detail:
            yield self._labelled("habits", counted(view.detail.violations, "violation"))
        for name, digest in (("state", view.state), ("stance", view.stance)):
            yield Line(
                fit(digest.removeprefix("sha256:"), self._width - self._label), self._labelled(name).gutter
            )
        yield self._labelled(
            "file", dotted(f"line {view.row.line:,}", safe(f"written by {overview.engine}", limit=200))
        )
        yield self._labelled("persona", words.persona(overview))
        if overview.labels:
            yield self._labelled(
                "labels", dotted(*(f"{key} {value}" for key, value in overview.labels.items()))
            )

    def _section(self, title: str, *parts: Iterable[Line]) -> list[Line]:
        body = [one for part in parts for one in part]
        return [Line(rule(self._width, safe(title.upper(), f"{tones.QUIET} bold"))), *body] if body else []

    def _title(self, title: str, note: Text) -> Line:
        return line((title.upper(), tones.STRONG), "  ", safe(note, tones.QUIET))

    def _labelled(self, label: str, *parts: Part) -> Line:
        return labelled(label, *parts, width=self._label)

    def _charted(self, name: str, chart: Text, text: Content) -> Line:
        return Line(text, styled(fit(name, self._label - 1), " ", fit(chart, self._chart), "  "))


def _verification(row: Row, snapshot: StrandSnapshot) -> Content:
    """An event may be replayed from a checkpoint long before the checks from the start reach it."""
    overview = snapshot.overview
    if snapshot.lacks_head and not overview.broken:
        return safe("✗ not verified: the strand has lost lines", tones.BAD)
    if overview.broken and overview.broken.line <= row.line:
        return safe(f"✗ not verified: the strand breaks at line {overview.broken.line:,}", tones.BAD)
    if (row.n or 0) <= overview.replay_to:
        return safe("✓ chained and replayed", tones.GOOD)
    chained = (row.n or 0) <= overview.chain_to
    if overview.done:
        return safe("○ chained, not replayed", tones.WARN)
    return safe("○ chained; the replay is on its way" if chained else "○ not verified yet", tones.WARN)


def _input(of: Gauge) -> Content:
    if isinstance(of.value, bool):
        return safe(f"●{of.id}", f"{tones.WARN} bold") if of.value else safe(f"○{of.id}", tones.QUIET)
    return styled((f"{of.id}=", tones.QUIET), words.spelled(of.value))


def _passages(view: EventView) -> Iterator[Line]:
    for passage in view.passages:
        yield from text_view(passage.text)
        yield from words.alert_reasons(passage.why)
        yield line((f"  rule: {passage.rule}", tones.QUIET))
    if view.row.alert and not view.passages:
        yield line(("None was kept beside this strand.", tones.QUIET))
