"""One strand under watch: it is polled, verified and searched in short steps, and gives scenes to draw."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rbforge_core.base.errors import RBForgeError
from rbforge_core.strand import standing
from rbforge_core.strand.monitor import Change, EventView, Overview, StrandReader
from rbforge_screens.strand.entries import Entries, read_entries
from rbforge_screens.strand.scene import Alert, Entry, Scene, Upset, Wanted
from rbforge_screens.strand.search import Search

# Short, because a key that arrives in a slice waits for the interpreter's lock.
_SLICE_SECONDS = 0.002
_CATCH_UP_SECONDS = 0.02
_ROWS_SECONDS = 0.02
_ALERT_SLICE = 50
# How far back a strand that was just opened is looked through for its latest alert.
_ALERT_REACH = 500


class Watch:
    """For one thread's use."""

    _overview: Overview
    _entries: Entries
    _search: Search | None
    _alert: Alert | None
    # The first row not yet looked at for an alert, and the first that was written under watch.
    _sought: int
    _live_from: int

    def __init__(self, path: Path) -> None:
        self._reader = StrandReader(path)
        self._upset: Upset | None = None
        self._reader.poll()
        self._take_in()
        self._begin(live=False)

    @property
    def behind(self) -> bool:
        """Whether the last scene went without some of its rows."""
        return not self._entries.complete

    def poll(self) -> bool:
        """Whether the file has changed."""
        before = self._overview
        if not (change := self._reader.poll()):
            return False
        self._take_in()
        if change != Change.GREW:
            self._begin(live=True)
            if change != Change.APPEARED or self._upset:
                self._upset = Upset(change, time.time(), before.events)
        self.seek_alerts()
        return True

    def seek_alerts(self) -> bool:
        """Look through a slice of the rows that are new. False if there are none."""
        start, stop = self._sought, min(self._sought + _ALERT_SLICE, self._overview.lines)
        if start >= stop:
            return False
        self._sought = stop
        found = [entry for entry in read_entries(self._reader, start, stop) if entry.alerts]
        best = max(found, key=_urgency, default=None)
        if best and self._outranks(best) and (view := self._reader.view(best.row.index)):
            self._alert = Alert(best, view, live=best.row.index >= self._live_from)
        return True

    def work(self) -> bool:
        """Search or verify for a moment. False if there is nothing to do."""
        if self._search and self._search.work(self._overview):
            return True
        if self._overview.done:
            return False
        more = self._reader.work(_SLICE_SECONDS)
        self._overview = self._reader.overview()
        return more or self._overview.done

    def scene(self, wanted: Wanted, span: int) -> Scene:
        """What to draw, with the rows up to `span` either side of the selection."""
        rows = self._rows(wanted.filter.strip())
        anchor = wanted.row if wanted.event is None else self._reader.row_of(wanted.event)
        place = max(0, (len(rows) if anchor is None else bisect_right(rows, anchor)) - 1)
        around = sorted(
            range(max(0, place - span), min(len(rows), place + span)), key=lambda at: abs(at - place)
        )
        view = self._reader.view(rows[place]) if rows else None
        entries = self._entries.near((rows[at] for at in around), self._overview, _ROWS_SECONDS)
        self._note_alert(entries.get(view.row.index) if view else None, view)
        return Scene(
            wanted=wanted,
            overview=self._overview,
            rows=rows,
            place=place,
            entries=entries,
            view=view,
            alert=self._alert,
            alerts_sought=self._sought >= self._overview.lines,
            upset=self._upset,
            halt=self._halt,
            searching=bool(self._search and not self._search.finished(self._overview)),
            change_before=self._reader.next_change(rows[place], backwards=True) if rows else None,
            change_after=self._reader.next_change(rows[place]) if rows else None,
        )

    def _take_in(self) -> None:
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
        self._entries = Entries(self._reader)
        self._search = None
        self._alert = None
        self._sought = max(0, lines - _ALERT_REACH)
        self._live_from = 0 if live else lines

    def _rows(self, text: str) -> Sequence[int]:
        if not text:
            self._search = None
            return range(self._overview.lines)
        if not self._search or self._search.text != text:
            self._search = Search(self._reader, text)
        self._search.work(self._overview)
        return self._search.rows

    def _note_alert(self, entry: Entry | None, view: EventView | None) -> None:
        """An alert that the user came upon stays up, so that the rows below it do not jump."""
        if entry and view and entry.alerts and not self._alert:
            self._alert = Alert(entry, view, live=entry.row.index >= self._live_from)

    def _outranks(self, entry: Entry) -> bool:
        return not self._alert or _urgency(entry) > _urgency(self._alert.entry)


def _urgency(entry: Entry) -> tuple[bool, int]:
    """An everyday habit never pushes a security alert off the screen."""
    return entry.row.alert, entry.row.index
