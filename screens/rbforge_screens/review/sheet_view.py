"""What the grant sheet shows: the rows to tick or edit, and the notes under them."""

import json
from collections.abc import Iterator, Mapping, Sequence

from rbforge_core.sandbox import Outcome
from rbforge_core.tools.review.evidence import Evidence, by_power, noun
from rbforge_core.tools.runs.records import Run
from rbforge_screens.review.grant_items import GrantItem, GrantPair, GrantPreview
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Part, Text, dotted, milliseconds, safe, styled

EXPIRY, ARGUMENTS = "expires", "retry with"
GrantRow = GrantItem | str

_KIND, _REMARK = 11, 30
# The cursor, the gaps and the scrollbar.
_MARGINS = 8
_LABEL = 9
_LONGEST = 300


class GrantRows(RowList[GrantRow]):
    def __init__(self) -> None:
        super().__init__((), self._cells_of, key=_key)
        self._settings: Mapping[str, str] = {}
        self._remarks: dict[GrantPair | str, Text] = {}
        self._room = 0

    def show_items(
        self,
        items: Sequence[GrantItem],
        settings: Mapping[str, str],
        remarks: Mapping[GrantPair, Text],
        expiry_hint: Text,
    ) -> None:
        self._settings = settings
        self._remarks = dict([*remarks.items(), (EXPIRY, expiry_hint)])
        longest = max(
            safe(text[:400]).cell_length for text in (*(one.value for one in items), *settings.values())
        )
        self._room = max(_KIND, min(max(longest, _REMARK), self.app.size.width - _KIND - _REMARK - _MARGINS))
        self.columns = (Column(width=_KIND), Column(width=self._room), Column())
        self.show([*items, *settings])

    def _cells_of(self, row: GrantRow) -> list[Text]:
        remark = self._remarks.get(_key(row), "")
        if not isinstance(row, GrantItem):
            return [safe(row, tones.QUIET), self._settings[row], remark]
        tone = "" if row.ticked else tones.QUIET
        box = ("[x]", tones.GOOD) if row.ticked else ("[ ]", tone)
        value, half = safe(row.value, tone), self._room // 2
        if value.cell_length > self._room:
            # Paths differ at their ends. The sheet spells out below each one that is ticked.
            value = styled(value[: self._room - half - 1], ("…", tones.WARN), value[-half:])
        return [styled(box, (f" {noun(row.key)}", tone)), value, remark]


def _key(row: GrantRow) -> GrantPair | str:
    return row.pair if isinstance(row, GrantItem) else row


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
