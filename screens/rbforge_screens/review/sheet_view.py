"""What the grant sheet shows: the rows to tick or edit, and the notes under them."""

import json
from collections.abc import Iterator, Mapping, Sequence

from rbforge_core.sandbox import Outcome
from rbforge_core.tools.review.evidence import Evidence, by_power, noun
from rbforge_core.tools.runs.records import Run
from rbforge_screens.common.effects import effects_lines, effects_sentence
from rbforge_screens.review.grant_items import GrantItem, GrantPair, GrantPreview
from rbforge_screens.review.wording import secret_line
from rbforge_widgets import tones
from rbforge_widgets.lines import Line, labelled
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Part, Text, safe, styled

ASK, EXPIRY, ARGUMENTS = "each call", "expires", "arguments"
GrantRow = GrantItem | str

_KIND, _REMARK = 11, 26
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
        hints: Mapping[str, Text],
    ) -> None:
        self._settings = settings
        self._remarks = dict([*remarks.items(), *hints.items()])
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


def preview_lines(preview: GrantPreview, until: str, secret_key: str, *, ask: bool) -> Iterator[Line]:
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
    if ask and not preview.refusals:
        yield note_line("", "", ("each call waits until you allow it", tones.STRONG))
    yield from (secret_line(route, styled((secret_key, tones.KEY), " sets it.")) for route in preview.secrets)
    for caution in preview.cautions:
        yield note_line("CAUTION", tones.WARN, caution)


def retry_lines(evidence: Evidence, run: Run, *, current: bool) -> Iterator[Line]:
    """`current` is whether it was rehearsed under the grant that is ticked now."""
    grant = "Under the ticked grant: " if current else ("Under an earlier grant: ", tones.WARN)
    uncontained = (" UNCONTAINED" if run.containment == "uncontained" else "", tones.ALARM)
    yield note_line("REHEARSE", tones.KEY, grant, effects_sentence(run), uncontained)
    yield from effects_lines(run, evidence.folder)
    if run.ok:
        result = json.dumps(run.result, ensure_ascii=False)
        yield note_line("returns", tones.QUIET, safe(result, limit=_LONGEST // 3))
    elif run.outcome != Outcome.BLOCKED:
        yield note_line("error", tones.BAD, safe(run.error, limit=_LONGEST))
