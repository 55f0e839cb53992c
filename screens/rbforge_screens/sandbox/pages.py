"""The lines of each results tab. Plain functions, so that large ones are built on a thread."""

import difflib
import json
from collections.abc import Sequence
from pathlib import Path

from textual.content import Content
from textual.geometry import Size

from rbforge_core.base.limits import size_text
from rbforge_core.base.visible import source_lines
from rbforge_core.sandbox import Outcome
from rbforge_core.tools.runs.records import Run, RunKind
from rbforge_core.tools.schema import FuzzReport
from rbforge_core.tools.versions.records import Version
from rbforge_screens.common.effects import access_text, effects_lines, effects_sentence, grant_text
from rbforge_screens.common.outcomes import outcome_word
from rbforge_screens.sandbox.progress import RunProgress
from rbforge_screens.sandbox.readable import readable_view
from rbforge_widgets import tones
from rbforge_widgets.code import code_line, coloured, json_text, json_view, source_view, text_view
from rbforge_widgets.lines import Line, heading, labelled, line
from rbforge_widgets.text import counted, dotted, milliseconds, safe, styled

_MOST_COMPARED = 2000
_BAR_CELLS = 30
_TAIL_LINES = 10


def verdict(run: Run) -> Content:
    """Which run it is, how it ended, and what it cost."""
    return dotted(
        styled((f"{run.kind} {run.id}", tones.STRONG), f" of v{run.number}" if run.number else ""),
        outcome_word(run.outcome, is_held=run.is_held),
        ("UNCONTAINED", tones.ALARM) if run.containment == "uncontained" else None,
        ("nothing was real", tones.GOOD) if run.kind is RunKind.REHEARSAL else None,
        (f"on {run.origin.worker}", tones.QUIET) if run.origin.worker else None,
        milliseconds(run.duration_ms) if run.duration_ms else None,
        f"{size_text(run.peak_memory)} of memory" if run.peak_memory else None,
    )


def _confinement(run: Run, folder: Path) -> list[Line]:
    """The grant and the containment that the run had. Neither is recorded until it ends."""
    if run.kind is RunKind.UNDO or run.outcome is Outcome.UNFINISHED:
        return []
    return [
        Line(),
        labelled("grant", grant_text(run.grant, folder), width=9),
        labelled("sandbox", run.containment, width=9),
    ]


def result_page(run: Run, version: Version | None, folder: Path, room: Size | None) -> list[Line]:
    """With `room`, the result is laid out to be read in that many cells. Without, it is shown as JSON."""
    sentence, effects = effects_sentence(run), list(effects_lines(run, folder))
    # The sentence stands above the tabs, where a long one is cut short.
    if not room or sentence.cell_length > room.width:
        effects.insert(0, line(sentence))
    if not run.ok:
        cause = text_view(run.error) if run.error else []
        traceback = [Line(), heading("traceback"), *text_view(run.traceback)] if run.traceback else []
        # Keep the end of the live output on screen after a failure.
        tail = "\n".join(run.stdout[-2000:].split("\n")[-_TAIL_LINES:])
        printed = [Line(), heading("last output"), *text_view(tail)] if tail else []
        return [*effects, *cause, *_failing_line(run, version), *traceback, *printed]
    if run.kind is RunKind.UNDO:
        return effects
    if not run.result_kept:
        return [*effects, line("The result was too large for the ledger to keep. Run it again to see it.")]
    shown = readable_view(run.result, room) if room else json_view(run.result)
    return [*effects, *_expected_keys(run, version), *shown]


def output_page(run: Run) -> list[Line]:
    streams = [(name, text) for name, text in (("stdout", run.stdout), ("stderr", run.stderr)) if text]
    lines = [one for name, text in streams for one in (heading(name), *text_view(text))]
    return lines or [line(("It printed nothing.", tones.QUIET))]


def effects_page(run: Run, folder: Path) -> list[Line]:
    record = effects_lines(run, folder, details=True)
    used = [
        labelled("used", access_text(one.key, one.target, folder), width=9)
        for one in run.effects
        if one.allowed
    ]
    reported = [Line(), heading("as the tool itself reported"), *used] if used else []
    return [line(effects_sentence(run)), *record, *reported, *_confinement(run, folder)]


def source_page(version: Version, run: Run | None) -> list[Line]:
    notes = {run.line: [safe(run.error, tones.BAD, limit=500)]} if run and run.line else {}
    return source_view(version.proposal.source, "python", notes)


def compare_page(run: Run, other: Run) -> list[Line]:
    heads = [
        line((f"{sign} ", tone), dotted(verdict(one), (f"grant: {one.grant or 'none'}", tones.QUIET)))
        for sign, tone, one in (("-", tones.BAD, run), ("+", tones.GOOD, other))
    ]
    if not run.result_kept:
        return [*heads, line(f"The result of run {run.id} was too large to keep. Run it again to compare.")]
    before, after = (source_lines(_result_text(one)) for one in (run, other))
    if before == after:
        return [*heads, line(("Both give the same.", tones.GOOD))]
    # Diffing takes quadratic time, so compare a limited stretch from the first difference.
    same = next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), None)
    start = max(0, (min(len(before), len(after)) if same is None else same) - 3)
    old, new = (lines[start : start + _MOST_COMPARED] for lines in (before, after))
    hunks = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    cut = max(len(before), len(after)) - start > _MOST_COMPARED
    more = [line((f"Only {_MOST_COMPARED:,} lines from the first difference were compared.", tones.WARN))]
    return [*heads, line(("They differ.", tones.WARN)), *map(_diff_line, hunks), *(more if cut else [])]


def live_page(progress: RunProgress) -> list[Line]:
    if not progress.planned:
        return text_view(progress.output) or [line(("Nothing printed yet.", tones.QUIET))]
    full = min(_BAR_CELLS, _BAR_CELLS * progress.tried // progress.planned)
    bar = styled(("█" * full, tones.ACCENT), ("░" * (_BAR_CELLS - full), tones.RULE))
    return [line(bar, f" {progress.tried:,} tried")]


def fuzz_page(report: FuzzReport, *, cancelled: bool) -> list[Line]:
    tried = f"{counted(report.tried, 'call')}{', then cancelled' if cancelled else ''}"
    if report.smallest is None:
        return [line(("No failure", tones.GOOD), f" in {tried}. Fuzzing again tries other arguments.")]
    return [
        line(("FAILS", tones.ALARM), f" within {tried}."),
        *text_view(report.error),
        Line(),
        heading("smallest failing arguments"),
        *json_view(report.smallest),
    ]


def _failing_line(run: Run, version: Version | None) -> list[Line]:
    rows = source_lines(version.proposal.source) if version else []
    if not run.line or run.line > len(rows):
        return []
    return [Line(), *(code_line(text, run.line) for text in coloured(rows[run.line - 1], "python"))]


def _expected_keys(run: Run, version: Version | None) -> Sequence[Line]:
    expected = version.proposal.expected_output_keys if version else ()
    present = run.result if isinstance(run.result, dict) else {}
    if absent := [key for key in expected if key not in present]:
        return [line((f"The result lacks keys that the tool promises: {', '.join(absent)}", tones.WARN))]
    promised = f"The result has the keys that the tool promises: {', '.join(expected)}"
    return [line((promised, tones.QUIET))] if expected else []


def _result_text(run: Run) -> str:
    # With sorted keys, as a saved case compares them.
    return json_text(json.loads(json.dumps(run.result, sort_keys=True))) if run.ok else run.error


def _diff_line(text: str) -> Line:
    if text.startswith("@"):
        return line(("    …", tones.QUIET))
    return code_line(safe(text[1:], limit=2000), None, sign=text[0], digits=0)
