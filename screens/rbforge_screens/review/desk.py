"""The reading half of Review: the queue and the selected version's evidence, kept live."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from textual.app import ComposeResult

from rbforge_core.base.addresses import Address
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.clips import Copyable
from rbforge_screens.common.dialog import Dialog
from rbforge_screens.common.pane import Pane
from rbforge_screens.review import listing, views
from rbforge_screens.review.actions import REVIEW
from rbforge_screens.review.detail import Detail
from rbforge_screens.review.listing import Entry, Queue
from rbforge_screens.review.page import Overtaken, Page, read_page
from rbforge_screens.review.waiting import arrived
from rbforge_widgets import tones
from rbforge_widgets.field import FilterField
from rbforge_widgets.lines import Line, line
from rbforge_widgets.rows import RowList
from rbforge_widgets.split import Side, Split
from rbforge_widgets.text import Text, safe, styled
from rbforge_widgets.viewer import TextPlace

T = TypeVar("T")

# The last tool's evidence stays this long, so that moving down the list does not flicker.
_LINGER = 0.15


class _State(NamedTuple):
    filter: str
    entry: Entry | None
    tab: str
    scroll: TextPlace
    in_detail: bool


class Desk(Pane):
    """Only the reviewer changes which version is on screen, so a key in flight cannot land on another."""

    DEFAULT_CSS = "Desk FilterField { padding-right: 2; }"

    def __init__(self) -> None:
        super().__init__()
        self.field, self.detail = FilterField(), Detail()
        self.rows: RowList[Entry] = RowList(
            listing.COLUMNS, listing.cells, key=lambda e: e.key, sign=self._sign
        )
        self.rows.show((), empty=[line(("Reading…", tones.QUIET))])
        self.split = Split(Side(self.field, self.rows), self.detail, share=0.25, most=36)
        self.queue: Queue | None = None
        self.page: Page | None = None
        """The evidence on the selected entry, once it has been read."""
        self.marked: set[str] = set()
        """The digests marked for rejection."""
        self._entry: Entry | None = None
        self._opening: Address | None = None
        self._return_to: _State | None = None
        self._queue_read, self._caught_up = asyncio.Event(), asyncio.Event()
        # A reading that began in an earlier turn is dropped.
        self._queue_turn = self._page_turn = self._pauses = 0
        self._was_away = self._to_evidence = self._holding = False

    def compose(self) -> ComposeResult:
        self.detail.details_key = self.key_for(REVIEW, "details")
        self.detail.links_key = self.key_for(PANE, "links")
        self.detail.refresh_key = self.key_for(PANE, "retry")
        yield self.split

    def reload(self) -> None:
        before, listed = self.queue, partial(self._listed, self._queue_turn)
        if not self._pauses:
            self.load("queue", lambda: listing.read_queue(self.workspace, before), listed, self._unreadable)

    def shown(self) -> None:
        self._show_evidence()
        if self._was_away:
            self._queue_read.clear()
            self._caught_up.clear()
            self.reload()
        # Were a `j` typed ahead to find no rows, the keys after it would decide on the wrong tool.
        self.app.call_next(self.settled_queue)

    def hidden(self) -> None:
        self._was_away = True

    def filter_changed(self, text: str) -> None:
        self._show_rows(hold=False)
        self.follow()

    def open(self, address: Address) -> None:
        self._opening = address
        self.read_afresh()

    @property
    def address(self) -> Address | None:
        if self.page:
            return Address("review", self.page.evidence.version.name, self.page.evidence.version.number)
        return Address("review", self._entry.name, self._entry.number) if self._entry else None

    @property
    def is_empty(self) -> bool:
        """Whether the list is known to have no rows. Until then, a key typed ahead waits for it."""
        return self._queue_read.is_set() and not self.rows.items

    def state(self) -> _State:
        detail = self.detail
        return _State(
            self.field.value, self._entry, detail.tabs.active, detail.view.place, self.split.in_detail
        )

    def restore(self, state: _State) -> None:
        self.field.value = state.filter
        self._show_rows(hold=True)
        if state.entry and not self.rows.select(state.entry.key) and not state.entry.waiting:
            self._add_row(state.entry)
        self.follow()
        if state.entry and state.entry.key == self.rows.place.key:
            self._return_to = state
            self._take_place()
            self.split.show_detail() if state.in_detail else self.split.show_list()

    def copyables(self) -> Sequence[Copyable]:
        return views.copyables(self.page.evidence, self.detail.tabs.active) if self.page else ()

    def ask(self, dialog: Dialog[T], then: Callable[[T], object]) -> None:
        """As any pane asks, but the keys that follow an answer wait for the queue as it leaves it."""

        async def answered(answer: T | None) -> None:
            if answer is not None:
                then(answer)
                await self.settled_queue()
            self.shell.refresh_keys()

        self.app.push_screen(dialog, answered)

    async def settled_page(self) -> Page | None:
        """The selected entry's page, waited for if it is on its way."""
        await self.settled_queue()
        self.follow()
        if not (self._queue_read.is_set() and await arrived(self._caught_up)):
            self.say("The evidence is still being read.", tones.WARN)
            return None
        if not self.page:
            self.say("No version is on screen.", tones.WARN)
        return self.page

    async def settled_queue(self) -> None:
        await arrived(self._queue_read)

    def read_afresh(self) -> None:
        """Stop holding the version on screen, and drop every reading that is under way."""
        self._queue_turn += 1
        self._queue_read.clear()
        self._forget_page()
        self.reload()

    def pause(self) -> None:
        """Read nothing until `resume`, so that a decision made here is not taken for someone else's."""
        self._pauses += 1
        self.read_afresh()

    def resume(self) -> None:
        self._pauses -= 1
        self.read_afresh()

    def follow(self) -> None:
        """Read the evidence if the selection has moved."""
        entry = self.rows.selected
        if (entry and entry.key) != (self._entry and self._entry.key):
            self._entry = entry
            self._forget_page()
            if self._holding:
                self._show_rows(hold=True)
            self.show_position()
            self._read_page()

    def close_opened(self) -> None:
        """Take away the row of a version that was opened by its address."""
        if self._entry and not self._entry.waiting:
            self._entry = None

    def note_overtaken(self, overtaken: Overtaken) -> None:
        """Hook: the version on screen is no longer the one to decide on."""

    def show_position(self) -> None:
        count = len(self.rows.items)
        total = len(self.queue.entries) if self.queue else 0
        listed = f"{count:,} of {total:,}" if self.field.value else f"{total:,} waiting"
        marked = safe(f"{len(self.marked):,} marked", tones.WARN)
        self.field.note(marked if self.marked else listed)
        next_tab = self._hint(self.key_for(PANE, "next_tab"), "tab")
        if not self.split.in_detail:
            self.detail.tabs.note(styled(next_tab, self._hint(self.key_for(PANE, "open"), "to scroll")))
            return
        note = styled(marked if self.marked else f"{self.rows.index + 1} of {count}")
        if note.cell_length < 9:
            note += next_tab
        self.detail.tabs.note(note + self._hint(self.key_for(PANE, "leave"), "list"))

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        if self._queue_read.is_set():
            self.follow()

    def on_descendant_focus(self) -> None:
        self.show_position()

    def _hint(self, key: str, label: str) -> Text:
        return styled("  ", (key, tones.KEY), f" {label}")

    def _sign(self, entry: Entry) -> Text:
        if entry.waiting and entry.waiting.digest in self.marked:
            return safe("x", tones.WARN)
        return safe("!", tones.ALARM) if entry.waiting and entry.waiting.changed else ""

    def _listed(self, turn: int, queue: Queue) -> None:
        if turn != self._queue_turn:
            return
        had_none, self.queue = not self.rows.items, queue
        self.marked &= {entry.waiting.digest for entry in queue.entries if entry.waiting}
        opened = self._entry is not None and not self._entry.waiting
        self._show_rows(hold=opened or (self.page is not None and not self._was_away))
        if self._opening:
            self._open(self._opening, queue)
        elif had_none and self.split.single and not self.field.value:
            self._to_evidence = True
        self._show_evidence()
        entry = self.rows.selected
        if (entry and entry.key) != (self._entry and self._entry.key):
            self._forget_page()
        self._entry = entry
        self._queue_read.set()
        self._read_page()

    def _open(self, address: Address, queue: Queue) -> None:
        self._opening, self._entry, self._to_evidence, self.field.value = None, None, True, ""
        self._show_rows(hold=False)
        for entry in queue.entries:
            if entry.name == address.target and address.number in (None, entry.number):
                self.rows.select(entry.key)
                return
        self._add_row(Entry(address.target, address.number))

    def _add_row(self, entry: Entry) -> None:
        self._holding = True
        self.rows.show([entry, *self.rows.items])
        self.rows.select(entry.key)
        self.split.set_alone(False)

    def _show_evidence(self) -> None:
        if self._to_evidence and self.display:
            self._to_evidence = False
            if self.rows.items:
                self.split.show_detail()

    def _show_rows(self, *, hold: bool) -> None:
        """With `hold`, the selected entry keeps its row although it is not in the queue."""
        if not self.queue:
            return
        entries, held = listing.matching(self.queue.entries, self.field.value), self._entry
        self._holding = False
        if hold and held and all(entry.key != held.key for entry in entries):
            self._holding = True
            entries.insert(self.rows.index, held)
        nothing = not (entries or self.queue.entries)
        self.rows.columns = () if nothing else listing.COLUMNS
        self.rows.show(entries, empty=listing.nothing_waiting(self.queue) if nothing else self._no_matches())
        self.field.display = not nothing
        self.split.set_alone(nothing)
        if not entries and self.display and not (self.field.in_focus and self.field.display):
            self.split.show_list()
        self.show_position()

    def _no_matches(self) -> list[Line]:
        return [line("No match. ", (self.key_for(PANE, "leave"), tones.KEY), " clears the filter.")]

    def _unreadable(self, cause: str) -> None:
        self._queue_read.set()
        self._caught_up.set()
        if not self.rows.items:
            self.rows.show((), empty=[line(("The queue cannot be read.", tones.ALARM)), line(cause)])
            self.split.set_alone(True)

    def _forget_page(self) -> None:
        def blank(turn: int) -> None:
            if turn == self._page_turn and not self._caught_up.is_set():
                self.detail.show_instead(safe("Reading the evidence…", tones.QUIET))

        if self.page:
            self.detail.expect_another()
        self.page = None
        self._page_turn += 1
        self._caught_up.clear()
        self.set_timer(_LINGER, partial(blank, self._page_turn))

    def _read_page(self) -> None:
        entry, shown, turn = self._entry, self.page, self._page_turn
        if entry is None:
            self.failures.pop("evidence", None)
            self.detail.show_instead()
            self._was_away = False
            self._caught_up.set()
            return
        self.load(
            "evidence",
            lambda: read_page(self.workspace, entry, shown),
            partial(self._paged, turn),
            partial(self._no_page, turn),
        )

    def _paged(self, turn: int, page: Page) -> None:
        if turn != self._page_turn:
            return
        was_away, self._was_away = self._was_away, not self.display
        if was_away and page.overtaken and not page.overtaken.difference:
            # A decision made from another pane is no surprise. Another version is.
            self.read_afresh()
            return
        before, self.page = self.page and self.page.overtaken, page
        self.detail.show(page)
        self._take_place()
        self.show_position()
        self._caught_up.set()
        if page.overtaken and page.overtaken.news != (before and before.news):
            self.note_overtaken(page.overtaken)

    def _no_page(self, turn: int, cause: str) -> None:
        if turn == self._page_turn:
            self._caught_up.set()
            if not self.page:
                self.detail.show_instead(safe("There is no evidence to show.", tones.ALARM), cause)

    def _take_place(self) -> None:
        if self.page and (state := self._return_to):
            self._return_to = None
            self.detail.show_tab(state.tab)
            self.detail.view.restore(state.scroll)
