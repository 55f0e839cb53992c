"""What the grant sheet says under its rows."""

import json
from collections.abc import Iterator

from rbforge_core.sandbox import Outcome
from rbforge_core.tools.review.evidence import Evidence, by_power, noun
from rbforge_core.tools.runs.records import Run
from rbforge_screens.review.grant_items import GrantPreview
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled
from rbforge_widgets.text import Part, dotted, milliseconds, safe

_LABEL = 9
_LONGEST = 300


def note_line(label: str, tone: str, *parts: Part) -> Line:
    return labelled(safe(label, tone), *parts, width=_LABEL)


def preview_lines(preview: GrantPreview, until: str) -> Iterator[Line]:
    """Refusals, then exactly what would be saved, then the cautions."""
    for refusal in preview.refusals:
        yield note_line("REFUSED", tones.ALARM, refusal)
    saved: list[Part] = [(f"{noun(key)} {value}", tones.STRONG) for key, value in by_power(preview.saved)]
    if preview.refusals:
        saved = ["nothing, until what is refused is unticked or narrowed"]
    for place, part in enumerate(saved or ["no grant: only its arguments and a scratch folder"]):
        yield note_line("" if place else "SAVES", tones.KEY, part)
    if until and not preview.refusals:
        yield note_line("", "", (f"until {until}", tones.STRONG))
    for caution in preview.cautions:
        yield note_line("CAUTION", tones.WARN, caution)


def retry_lines(evidence: Evidence, run: Run, *, current: bool) -> Iterator[Line]:
    """`current` is whether it ran under the grant that is ticked now."""
    outcome = ("ok", tones.GOOD) if run.ok else (run.outcome.replace("_", " ").upper(), tones.ALARM)
    contained = ("UNCONTAINED", tones.ALARM) if run.containment == "uncontained" else run.containment
    earlier = None if current else ("under an earlier grant", tones.WARN)
    yield note_line(
        "RETRY",
        tones.KEY,
        dotted(outcome, earlier, milliseconds(run.duration_ms), contained, f"run {run.id}"),
    )
    for allowed, word, tone in ((False, "refused", tones.ALARM), (True, "used", tones.QUIET)):
        effects = [evidence.item_text(one.key, one.target) for one in run.effects if one.allowed == allowed]
        if effects:
            yield note_line("", "", (f"{word} ", tone), safe(", ".join(effects), limit=_LONGEST))
    if run.ok:
        yield note_line(
            "",
            "",
            ("gave ", tones.QUIET),
            safe(json.dumps(run.result, ensure_ascii=False), limit=_LONGEST // 3),
        )
    elif run.outcome != Outcome.BLOCKED:
        yield note_line("", "", safe(run.error, limit=_LONGEST))
