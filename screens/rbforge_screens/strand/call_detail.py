"""One call in full: its outcome, the text that raised an alert, its arguments, result and effects."""

from collections.abc import Iterator
from pathlib import Path

from textual.content import Content

from rbforge_core.base.clock import local_time
from rbforge_core.conversations.records import CallOutcome
from rbforge_core.traces.wording import value_texts
from rbforge_screens.common.effects import effects_lines, effects_sentence
from rbforge_screens.strand import words
from rbforge_screens.strand.snapshot import CallPage
from rbforge_widgets import tones
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import Line, heading, line
from rbforge_widgets.text import dotted, safe, styled

_NO_RESULT = {
    CallOutcome.RUNNING: "It has not returned yet.",
    CallOutcome.CANCELLED: "The agent gave up on it while it was held, so it did not run.",
}


def missing_result(page: CallPage, answer_key: str) -> Content:
    """What stands in the place of a result."""
    outcome = page.detail.summary.outcome
    if outcome == CallOutcome.HELD:
        return styled(
            ("It waits for you. Press ", tones.WARN), (answer_key, tones.KEY), " to allow or deny it."
        )
    return safe(_NO_RESULT.get(outcome, "Its host reported no result."), tones.QUIET)


def call_lines(page: CallPage, folder: Path, answer_key: str) -> Iterator[Line]:
    call, arguments, result = page.detail
    title = styled((f"STEP {call.trace_step:,}", tones.STRONG), "  ", call.tool)
    yield line(dotted(title, words.outcome(call), (local_time(call.started_at), tones.QUIET)))
    if alert := call.alert:
        yield line(("THE TEXT THAT RAISED THE ALERT", tones.ALARM))
        yield from text_view(alert.text)
        yield from words.alert_reasons(alert.why)
    yield from _value_lines("Arguments", arguments)
    if result is None:
        yield from (heading("Result"), line(missing_result(page, answer_key)))
    else:
        yield from _value_lines(
            "What the agent was told" if call.outcome == CallOutcome.DENIED else "Result", result
        )
    if page.run:
        yield from (heading("Effects"), line(effects_sentence(page.run)))
        yield from effects_lines(page.run, folder, details=True)


def _value_lines(title: str, value: object) -> Iterator[Line]:
    if isinstance(value, str):
        yield heading(title)
        yield from text_view(value) or [line(("empty", tones.QUIET))]
        return
    for part in value_texts([(title, "")], value):
        yield heading("".join(text for text, _ in part.title))
        yield from text_view(part.text, part.language)
