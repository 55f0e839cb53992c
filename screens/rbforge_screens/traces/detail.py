"""The selected step: in full, and in the few rows that a narrow terminal has for it."""

from collections.abc import Sequence
from pathlib import Path

from textual.content import Content

from rbforge_core.tools.runs.records import Run
from rbforge_core.traces import TraceStep, headlines, wording
from rbforge_core.traces.wording import StepContext, StepFact
from rbforge_screens.common.effects import effects_lines, effects_sentence
from rbforge_screens.log_viewer.panel import indented
from rbforge_screens.traces.snapshot import StepDetail
from rbforge_screens.traces.words import toned
from rbforge_widgets import tones
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import Line, line
from rbforge_widgets.text import dotted, fit, rule, safe, spread, styled

_LABEL = 10
_SHOWN_OF_PASSAGE = 12_000
_SHOWN_OF_STEP = 40_000
_SHOWN_AT_LEAST = 300
# These facts are shortened, because the passages below give them in full.
_PREVIEW_LENGTHS = {"model": 140, "rescued": 200, "result": 140}
# The order in which a short summary drops facts.
_DROP_ORDER = ("told", "mistakes", "required", "ran", "warning", "model")
_LABEL_TONES = {"ALERT": tones.ALARM, "what if": tones.KEY}


def detail_of(
    row: int, step: TraceStep, context: StepContext, runs: Sequence[Run], folder: Path, *, among_others: bool
) -> StepDetail:
    first, *rest = headlines.place(step, among_others=among_others)
    title = dotted((first.upper(), tones.STRONG), *((part, tones.QUIET) for part in rest))
    facts = list(wording.facts(step, context))
    lines = [Line(_preview(fact), _label(fact)) for fact in facts if fact.label != "told"]
    for run in runs:
        facts.insert(2, StepFact("effects", [(effects_sentence(run).plain, "")]))
        title_line = line((f"effects of {run.name}: ", tones.STRONG), effects_sentence(run))
        lines += [Line(), title_line, *effects_lines(run, folder, details=True)]
    room = _SHOWN_OF_STEP
    for passage in wording.passages(step):
        limit = max(_SHOWN_AT_LEAST, min(room, _SHOWN_OF_PASSAGE))
        room -= min(limit, len(passage.text))
        body = text_view(passage.text, passage.language, limit=limit) or [line(("empty", tones.QUIET))]
        lines += [Line(), Line(toned(passage.title)), *body]
    facts = [fact for fact in facts if fact.label != "reward"]
    return StepDetail(row, step, context, title, facts, lines)


def summary_rows(detail: StepDetail | None, open_key: str, height: int, width: int) -> list[Content]:
    if not detail:
        return []
    facts = _fitting(detail.facts, height - 1)
    left_out = len(detail.facts) - len(facts)
    more = (f" for {left_out} more " if left_out else " for all of it ", tones.QUIET)
    hint = styled(" ", (open_key, tones.KEY), more, ("─", tones.RULE))
    rows = indented(spread(_label(fact) + toned(fact.words), "", width - 2) for fact in facts)
    return [rule(width - hint.cell_length, detail.title) + hint, *rows]


def _fitting(facts: Sequence[StepFact], rows: int) -> list[StepFact]:
    kept = list(facts)
    for label in _DROP_ORDER:
        for place in reversed([place for place, fact in enumerate(kept) if fact.label == label]):
            if len(kept) > rows:
                del kept[place]
    return kept[:rows]


def _label(fact: StepFact) -> Content:
    return fit(safe(fact.label, _LABEL_TONES.get(fact.label, tones.QUIET)), _LABEL)


def _preview(fact: StepFact) -> Content:
    text = toned(fact.words)
    most = _PREVIEW_LENGTHS.get(fact.label, len(text))
    return text[:most] + safe("… in full below", tones.QUIET) if len(text) > most else text
