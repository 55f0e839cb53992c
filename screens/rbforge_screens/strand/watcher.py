"""Polls, verifies and searches the open strand in short steps, and takes snapshots of it."""

import time
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress

from rbforge_core.base.errors import RBForgeError
from rbforge_core.conversations.records import CallSummary
from rbforge_core.strand import standing
from rbforge_core.strand.monitor import Change, EventView, Overview, StrandReader
from rbforge_core.workspace import Workspace
from rbforge_screens.log_viewer.feed import LogWatcher
from rbforge_screens.log_viewer.rows import nearest_first
from rbforge_screens.strand.ledger_view import StrandInLedger, alerted_call, call_pages
from rbforge_screens.strand.row_cache import RowCache, read_rows
from rbforge_screens.strand.search import StrandSearch
from rbforge_screens.strand.snapshot import (
    EventRow,
    FileChange,
    StrandAlert,
    StrandQuery,
    StrandSnapshot,
)

# Short, because a key that arrives in a slice waits for the interpreter's lock.
_SLICE_SECONDS = 0.002
_CATCH_UP_SECONDS = 0.02
_ROWS_SECONDS = 0.02
_ALERT_SLICE = 50
# How many of its last rows a newly opened strand is searched for an alert.
_ALERT_REACH = 500


class StrandWatcher(LogWatcher):
    """While its pane is hidden it still looks for alerts, but neither verifies nor searches."""

    POLL_SECONDS = 0.15
    PROGRESS_SECONDS = 0.2
    POLLS_WHEN_HIDDEN = True

    _overview: Overview
    _cache: RowCache
    _search: StrandSearch | None
    _alert: StrandAlert | None
    # The first row not yet searched for alerts, and the first written since the strand was opened.
    _searched_to: int
    _live_from: int

    def __init__(self, query: StrandQuery, workspace: Workspace) -> None:
        self.query = query
        self._workspace = workspace
        self._reader = StrandReader(query.path)
        self._file_change: FileChange | None = None
        self._ledger = StrandInLedger(workspace, self._reader)
        self._ledger.poll()
        self._reader.poll()
        self._ledger.check_head(file_replaced=True)
        self._catch_up()
        self._begin(live=False)

    def poll(self) -> bool:
        before = self._overview
        ledger_changed = self._ledger.poll()
        change = self._reader.poll()
        self._ledger.check_head(file_replaced=change not in (Change.NONE, Change.GREW))
        if not change:
            return ledger_changed
        self._catch_up()
        if change != Change.GREW:
            self._begin(live=True)
            if change != Change.APPEARED or self._file_change:
                self._file_change = FileChange(change, time.time(), before.events)
        self._search_alerts()
        return True

    def _search_alerts(self) -> bool:
        """Search a slice of the new rows. False if there are none."""
        start, stop = self._searched_to, min(self._searched_to + _ALERT_SLICE, self._overview.lines)
        if start >= stop:
            return False
        self._searched_to = stop
        found = [entry for entry in read_rows(self._reader, start, stop) if entry.alerts]
        best = max(found, key=_urgency, default=None)
        outranks = best and (not self._alert or _urgency(best) > _urgency(self._alert.entry))
        if best and outranks and (view := self._reader.view(best.row.index)):
            self._alert = StrandAlert(best, view, live=best.row.index >= self._live_from)
        return True

    def work(self, in_front: bool) -> bool:
        return self._search_alerts() or (in_front and self._search_or_verify())

    def _search_or_verify(self) -> bool:
        if self._search and self._search.work(self._overview):
            return True
        if self._overview.done:
            return False
        more = self._reader.work(_SLICE_SECONDS)
        self._overview = self._reader.overview()
        return more or self._overview.done

    def snapshot(self, span: int, *, with_calls: bool = True) -> StrandSnapshot:
        query = self.query
        rows = self._rows(query.filter.strip())
        anchor = query.row if query.event is None else self._reader.row_of(query.event)
        place = max(0, (len(rows) if anchor is None else bisect_right(rows, anchor)) - 1)
        around = nearest_first(place, span, len(rows))
        view = self._reader.view(rows[place]) if rows else None
        entries = self._cache.near((rows[at] for at in around), self._overview, _ROWS_SECONDS)
        self.incomplete = not self._cache.complete
        self._note_alert(entries.get(view.row.index) if view else None, view)
        calls = self._calls_behind(entries) if with_calls and self._ledger.writers else {}
        conversation = self._ledger.conversation
        return StrandSnapshot(
            query=query,
            overview=self._overview,
            rows=rows,
            place=place,
            entries=entries,
            view=view,
            alert=self._alert,
            alerts_searched=self._searched_to >= self._overview.lines,
            file_change=self._file_change,
            halt=self._halt,
            searching=bool(self._search and not self._search.finished(self._overview)),
            change_before=self._reader.next_change(rows[place], backwards=True) if rows else None,
            change_after=self._reader.next_change(rows[place]) if rows else None,
            conversation=conversation,
            calls=calls,
            pages=call_pages(self._workspace, calls.get(rows[place], ()) if rows else ()),
            alerted_call=alerted_call(self._workspace, conversation),
            lacks_head=self._ledger.lacks_head,
            ledger_problem=self._ledger.problem,
        )

    def _calls_behind(self, entries: Mapping[int, EventRow]) -> dict[int, list[CallSummary]]:
        conversations, found = self._workspace.conversations, {}
        for index, entry in entries.items():
            # An event's number comes from the file, so it may be too large for the ledger.
            if (number := entry.row.n) and 0 < number <= index + 1 and entry.row.kind == "event":
                found[index] = conversations.calls_behind(self.query.path, number, number).get(number, [])
        return found

    def _catch_up(self) -> None:
        # A few new lines are verified before they are shown, so the extents do not flicker.
        self._reader.work(_CATCH_UP_SECONDS)
        self._overview = self._reader.overview()
        self._halt = ""
        if self._overview.status != "active":
            with suppress(RBForgeError, OSError):
                stands = standing(self._reader.path)
                self._halt = f"by {stands.by}: {stands.reason}"

    def _begin(self, *, live: bool) -> None:
        lines = self._overview.lines
        self._cache = RowCache(self._reader)
        self._search = None
        self._alert = None
        self._searched_to = max(0, lines - _ALERT_REACH)
        self._live_from = 0 if live else lines

    def _rows(self, text: str) -> Sequence[int]:
        if not text:
            self._search = None
            return range(self._overview.lines)
        if not self._search or self._search.text != text:
            self._search = StrandSearch(self._reader, text)
        self._search.work(self._overview)
        return self._search.rows

    def _note_alert(self, entry: EventRow | None, view: EventView | None) -> None:
        """Keep showing an old alert that the user scrolled to, or the rows would jump as its banner left."""
        if entry and view and entry.alerts and not self._alert:
            self._alert = StrandAlert(entry, view, live=entry.row.index >= self._live_from)


def _urgency(entry: EventRow) -> tuple[bool, int]:
    """An everyday habit never pushes a security alert off the screen."""
    return entry.row.alert, entry.row.index
