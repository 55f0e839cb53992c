"""The rows of the grant sheet: the items to tick, then the expiry and the arguments of a retry."""

from collections.abc import Mapping, Sequence

from rbforge_core.tools.review.evidence import noun
from rbforge_screens.review.grant_items import GrantItem, GrantPair
from rbforge_widgets import tones
from rbforge_widgets.rows import Column, RowList
from rbforge_widgets.text import Text, safe, styled

EXPIRY, ARGUMENTS = "expires", "retry with"
GrantRow = GrantItem | str

_KIND, _REMARK = 11, 30
# The cursor, the gaps and the thumb.
_MARGINS = 8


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
