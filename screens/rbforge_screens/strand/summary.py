"""The alert banner, and the selected row in a few lines."""

from collections.abc import Iterator

from textual.content import Content

from rbforge_core.conversations.records import CallAlert, CallSummary
from rbforge_core.traces.wording import one_line, result_line
from rbforge_screens.common.effects import effects_sentence
from rbforge_screens.log_viewer.panel import indented
from rbforge_screens.strand import words
from rbforge_screens.strand.call_detail import missing_result
from rbforge_screens.strand.snapshot import StrandAlert, StrandSnapshot
from rbforge_widgets import tones
from rbforge_widgets.text import Part, fit, rule, safe, spread, styled

_LABEL = 8
SUMMARY_HEIGHT = 3


def banner_rows(snapshot: StrandSnapshot, go_key: str, width: int) -> list[Content]:
    """A conversation's alert stays until it is dismissed. A bare strand's stays while the strand is open."""
    if conversation := snapshot.conversation:
        return _call_alert(conversation.alert, snapshot.alerted_call, snapshot, go_key, width)
    view = snapshot.view
    entry = snapshot.entries.get(view.row.index) if view else None
    if view and entry and entry.alerts:
        return _event_alert(StrandAlert(entry, view), "", width)
    return _event_alert(snapshot.alert, go_key, width) if snapshot.alert else []


def headline(alert: StrandAlert) -> str:
    """The alert in a few words, for the terminal's title."""
    if alert.entry.row.alert:
        return "a result looks like planted instructions"
    return f"the habit {', '.join(map(words.spaced, alert.habits))} came on"


def _call_alert(
    alert: CallAlert | None, call: CallSummary | None, snapshot: StrandSnapshot, key: str, width: int
) -> list[Content]:
    if not alert:
        return []
    where = f" at step {call.trace_step:,}: its result" if call else ": text that it read"
    is_elsewhere = call and all(page.detail.summary != call for page in snapshot.pages)
    title = f"ALERT{where} looks like planted instructions"
    return _banner(title, alert.text, tones.BAD, key if is_elsewhere else "", width)


def _event_alert(alert: StrandAlert, key: str, width: int) -> list[Content]:
    view, number = alert.view, alert.entry.row.n
    if not view.row.alert:
        why = words.reason(view.detail.why) if view.detail else ""
        return _banner(f"At event {number:,}, {headline(alert)}", why, tones.WARN, key, width)
    text = view.passages[0].text if view.passages else "(the text was not kept)"
    return _banner(f"ALERT at event {number:,}: {headline(alert)}", text, tones.BAD, key, width)


def _banner(title: str, quoted: str, tone: str, key: str, width: int) -> list[Content]:
    hint = safe(f"press {key} to see it" if key else "", tones.STRONG)
    row = spread(safe(title, tones.STRONG), hint, width - 2).pad(1, 1).stylize(f"{tone} reverse")
    return [row, *indented([fit(styled(("│ ", tone), one_line(quoted)), width - 2)])]


def summary_rows(snapshot: StrandSnapshot, open_key: str, answer_key: str, width: int) -> list[Content]:
    if snapshot.query.by_call and snapshot.pages:
        title = f"STEP {snapshot.pages[0].detail.summary.trace_step:,}"
    elif snapshot.view:
        title = f"EVENT {snapshot.view.row.n:,}"
    else:
        return []
    hint = styled(" ", (open_key, tones.KEY), (" for all of it ", tones.QUIET), ("─", tones.RULE))
    rows = indented(fit(row, width - 2) for row in _summary(snapshot, answer_key))
    return [rule(width - hint.cell_length, safe(title, tones.STRONG)) + hint, *rows[: SUMMARY_HEIGHT - 1]]


def _summary(snapshot: StrandSnapshot, answer_key: str) -> Iterator[Content]:
    for page in snapshot.pages if snapshot.query.by_call else ():
        result = page.detail.result
        yield _row("result", missing_result(page, answer_key) if result is None else result_line(result))
        if page.run and not page.run.is_held:
            yield _row("effects", effects_sentence(page.run))
    if (view := snapshot.view) and view.detail:
        yield _row("stance", words.advice(view.detail))
        yield _row("why", words.reason(view.detail.why))
    elif view:
        yield _row("stance", (view.note, tones.WARN))


def _row(label: str, *parts: Part) -> Content:
    return fit(safe(label, tones.QUIET), _LABEL) + styled(*parts)
