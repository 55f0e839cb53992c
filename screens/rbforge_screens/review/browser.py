"""Keeps the review queue and the selected version's evidence in step with the workspace."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rbforge_core.base.addresses import Address
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.engine_client import EngineClient
from rbforge_screens.review.actions import REVIEW
from rbforge_screens.review.detail import EvidenceView
from rbforge_screens.review.listing import QueueList, QueueRow, QueueSnapshot, read_queue
from rbforge_screens.review.page import EvidencePage, StaleNotice, read_page
from rbforge_screens.review.rehearser import Rehearser
from rbforge_screens.review.tab_lines import EFFECTS
from rbforge_widgets import tones
from rbforge_widgets.lines import line
from rbforge_widgets.split import Split
from rbforge_widgets.text import Text, safe, styled
from rbforge_widgets.viewer import TextPlace

# The previous tool's evidence stays this long, so that moving down the list does not flicker.
_BLANK_AFTER_SECONDS = 0.15
# A tool that the reviewer only passes on the way down the list is not rehearsed.
_REHEARSE_AFTER_SECONDS = 0.1


class ReviewState(NamedTuple):
    filter: str
    entry: QueueRow | None
    tab: str
    scroll: TextPlace
    in_detail: bool


class QueueBrowser:
    """Only the reviewer changes which version is on screen, so a key in flight cannot land on another."""

    def __init__(
        self,
        pane: EngineClient,
        on_stale: Callable[[StaleNotice], object],
        on_page: Callable[[EvidencePage], object],
        on_queue: Callable[[], object],
    ) -> None:
        self.list, self.detail = QueueList(), EvidenceView(pane)
        self.split = Split(self.list, self.detail, share=0.25, most=36)
        self.entry: QueueRow | None = None
        self.page: EvidencePage | None = None
        """The evidence for `entry`, once it has been read."""
        self.queue_ready = self.page_ready = self.was_hidden = False
        self.rehearser = Rehearser(pane, self._read_page)
        self._pane, self._on_stale, self._on_page = pane, on_stale, on_page
        self._on_queue = on_queue
        self._opening: Address | None = None
        self._restoring: ReviewState | None = None
        # A read's result is dropped if the generation has changed since it began.
        self._queue_generation = self._page_generation = 0
        self._pauses = 0
        self._focus_evidence_next = False

    def reload(self) -> None:
        before, done = self.list.queue, partial(self._queue_read, self._queue_generation)
        if not self._pauses:
            self._pane.load(
                "queue", lambda: read_queue(self._pane.workspace, before), done, self._queue_failed
            )

    def shown(self) -> None:
        self._focus_evidence()
        if self.was_hidden:
            self.queue_ready = self.page_ready = False
            self.reload()

    def hidden(self) -> None:
        self.was_hidden = True
        self.rehearser.interrupt()

    def follow_page(self) -> None:
        """Rehearse the version on screen, once its evidence is in view."""
        if self.page and self._pane.display and self.detail.display:
            self.rehearser.follow(self.page.evidence.version)

    def rehearse(self, *, outside: bool = False, live_reads: bool = False) -> None:
        if self.page:
            self.rehearser.start(self.page.evidence.version, outside=outside, live_reads=live_reads)
            self.detail.show_tab(EFFECTS)
            self._read_page()

    def open(self, address: Address) -> None:
        self._opening = address
        self.read_afresh()

    def state(self) -> ReviewState:
        tab, scroll = self.detail.tabs.active, self.detail.view.place
        return ReviewState(self.list.field.value, self.entry, tab, scroll, self.split.in_detail)

    def restore(self, state: ReviewState) -> None:
        self.list.field.value = state.filter
        self.show_rows(keep_selected=True)
        if state.entry and not self.list.rows.select(state.entry.key) and not state.entry.waiting:
            self._add_row(state.entry)
        self.follow_selection()
        if state.entry and state.entry.key == self.list.rows.place.key:
            self._restoring = state
            self._restore_scroll()
            self.split.show_side(in_detail=state.in_detail)

    def read_afresh(self) -> None:
        """Let go of the version on screen, drop the reads under way, and read the queue again."""
        self._queue_generation += 1
        self.queue_ready = False
        self._forget_page()
        self.reload()

    def pause(self) -> None:
        """Read nothing until `resume`, so that a decision made here is not taken for someone else's."""
        self._pauses += 1
        self.read_afresh()

    def resume(self) -> None:
        self._pauses -= 1
        self.read_afresh()

    def follow_selection(self) -> None:
        if self._take_selection():
            if self.list.has_extra_row:
                self.show_rows(keep_selected=True)
            self.show_position()
            self._read_page()

    def close_opened(self) -> None:
        """Remove the row of a version that was opened by its address."""
        if self.entry and not self.entry.waiting:
            self.entry = None

    def show_rows(self, *, keep_selected: bool) -> None:
        if not self.list.queue:
            return
        field = self.list.field
        self.list.show_rows(self.entry if keep_selected else None, self._pane.key_for(PANE, "leave"))
        self.split.set_alone(not field.display)
        if not self.list.rows.items and self._pane.display and not (field.in_focus and field.display):
            self.split.show_list()
        self.show_position()

    def show_position(self) -> None:
        def hint(verb: str, label: str) -> Text:
            return styled("  ", (self._pane.key_for(PANE, verb), tones.KEY), f" {label}")

        rows, field, queue = self.list.rows, self.list.field, self.list.queue
        count, total = len(rows.items), len(queue.entries) if queue else 0
        marked = safe(f"{len(self.list.marked):,} marked", tones.WARN) if self.list.marked else None
        field.note(marked or (f"{count:,} of {total:,}" if field.value else f"{total:,} waiting"))
        if not self.split.in_detail:
            self.detail.tabs.note(styled(hint("next_tab", "more"), hint("open", "to scroll")))
            return
        note = styled(marked or f"{rows.index + 1} of {count}")
        if note.cell_length < 7:
            note += hint("next_tab", "more")
        self.detail.tabs.note(note + hint("leave", "list"))

    def _take_selection(self) -> bool:
        """Make the selected row the `entry`. True if it is another row than before."""
        selected = self.list.rows.selected
        moved = (selected and selected.key) != (self.entry and self.entry.key)
        self.entry = selected
        if moved:
            self._forget_page()
        return moved

    def _queue_read(self, generation: int, queue: QueueSnapshot) -> None:
        if generation != self._queue_generation:
            return
        had_no_rows, self.list.queue = not self.list.rows.items, queue
        opened = self.entry is not None and not self.entry.waiting
        self.show_rows(keep_selected=opened or (self.page is not None and not self.was_hidden))
        if self._opening:
            self._select(self._opening, queue)
        elif had_no_rows and self.split.single and not self.list.field.value:
            self._focus_evidence_next = True
        self._focus_evidence()
        self._take_selection()
        self.queue_ready = True
        self._on_queue()
        self._read_page()

    def _queue_failed(self, cause: str) -> None:
        self.queue_ready = self.page_ready = True
        if not self.list.rows.items:
            self.list.rows.show((), empty=[line(("The queue cannot be read.", tones.ALARM)), line(cause)])
            self.split.set_alone(True)

    def _select(self, address: Address, queue: QueueSnapshot) -> None:
        self._opening = self.entry = None
        self._focus_evidence_next = True
        self.list.field.value = ""
        self.show_rows(keep_selected=False)
        for entry in queue.entries:
            if entry.name == address.target and address.number in (None, entry.number):
                self.list.rows.select(entry.key)
                return
        self._add_row(QueueRow(address.target, address.number))

    def _add_row(self, entry: QueueRow) -> None:
        self.list.add_row(entry)
        self.split.set_alone(False)

    def _focus_evidence(self) -> None:
        if self._focus_evidence_next and self._pane.display:
            self._focus_evidence_next = False
            if self.list.rows.items:
                self.split.show_detail()

    def _forget_page(self) -> None:
        def blank(generation: int) -> None:
            if generation == self._page_generation and not self.page_ready:
                self.detail.show_instead(safe("Reading the evidence…", tones.QUIET))

        if self.page:
            self.detail.expect_another()
        self.page, self.page_ready = None, False
        self.rehearser.forget()
        self._page_generation += 1
        self._pane.set_timer(_BLANK_AFTER_SECONDS, partial(blank, self._page_generation))

    def _read_page(self) -> None:
        entry, shown, progress = self.entry, self.page, self.rehearser.progress
        if entry is None:
            self._pane.failures.pop("evidence", None)
            self.detail.show_instead()
            self.was_hidden, self.page_ready = False, True
            return
        self._pane.load(
            "evidence",
            lambda: read_page(
                self._pane.workspace, entry, shown, progress, partial(self._pane.key_for, REVIEW)
            ),
            partial(self._page_read, self._page_generation),
            partial(self._page_failed, self._page_generation),
        )

    def _page_read(self, generation: int, page: EvidencePage) -> None:
        if generation != self._page_generation:
            return
        was_hidden, self.was_hidden = self.was_hidden, not self._pane.display
        if was_hidden and page.stale and not page.stale.difference:
            # The user probably decided in another pane, so only a new version is worth a warning.
            self.read_afresh()
            return
        before, self.page = self.page and self.page.stale, page
        self.detail.show(page)
        self._restore_scroll()
        self.show_position()
        self.page_ready = True
        self._pane.set_timer(_REHEARSE_AFTER_SECONDS, partial(self._follow_if_still_shown, generation))
        self._on_page(page)
        if page.stale and page.stale.change != (before and before.change):
            self._on_stale(page.stale)

    def _follow_if_still_shown(self, generation: int) -> None:
        if generation == self._page_generation:
            self.follow_page()

    def _page_failed(self, generation: int, cause: str) -> None:
        if generation == self._page_generation:
            self.page_ready = True
            if not self.page:
                self.detail.show_instead(safe("There is no evidence to show.", tones.ALARM), cause)

    def _restore_scroll(self) -> None:
        if self.page and (state := self._restoring):
            self._restoring = None
            self.detail.show_tab(state.tab)
            self.detail.view.restore(state.scroll)
