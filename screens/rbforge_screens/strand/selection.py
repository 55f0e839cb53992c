"""What the user has selected in a strand, and whether the screen has caught up with it."""

from dataclasses import replace

from rbforge_screens.log_viewer.feed import Feed
from rbforge_screens.strand.snapshot import StrandQuery, StrandSnapshot
from rbforge_screens.strand.watcher import StrandWatcher


class StrandSelection:
    """Keys change `query`, and the feed answers with a `snapshot`."""

    def __init__(self, feed: Feed[StrandWatcher]) -> None:
        self.query: StrandQuery | None = None
        self.snapshot: StrandSnapshot | None = None
        self._feed = feed
        self._paused_at: int | None = None

    @property
    def current(self) -> StrandSnapshot | None:
        """The snapshot, if it answers the latest query."""
        return self.snapshot if self.snapshot and self.snapshot.query == self.query else None

    @property
    def rows_are_current(self) -> bool:
        """Whether the right rows are listed, even if the last move has not been answered yet."""
        if self.snapshot and self.query and self.query.row is not None:
            return replace(self.snapshot.query, row=self.query.row) == self.query
        return self.current is not None

    @property
    def new_events(self) -> int | None:
        """How many have been written since the view was paused; None while following."""
        if self._paused_at is None or not self.snapshot:
            return None
        return max(0, self.snapshot.overview.events - self._paused_at)

    def open(self, query: StrandQuery) -> None:
        self._request(replace(query, rereads=self.query.rereads if self.query else 0))

    def select(self, row: int | None) -> None:
        """Pause on a row, or with None follow the newest."""
        if self.query:
            self._request(replace(self.query, row=row, event=None))

    def filter(self, text: str) -> None:
        if self.query:
            self._request(replace(self.query, filter=text))

    def reread(self) -> None:
        if self.query:
            self._request(replace(self.query, rereads=self.query.rereads + 1))

    def receive(self, snapshot: StrandSnapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if snapshot.file_change and snapshot.file_change != (before and before.file_change):
            # The selected row was in the old file.
            self.select(None)
        if self.current and self._paused_at is None and not snapshot.query.following:
            self._paused_at = snapshot.overview.events

    def _request(self, query: StrandQuery) -> None:
        def watch(watcher: StrandWatcher | None) -> StrandWatcher:
            # Use the newest query, so that strands which the user has already passed are never read.
            newest = self.query or query
            return watcher.for_query(newest) if watcher else StrandWatcher(newest)

        if query.following or not self.query or query.path != self.query.path:
            self._paused_at = None
        elif self._paused_at is None and self.snapshot and self.snapshot.query.path == query.path:
            self._paused_at = self.snapshot.overview.events
        self.query = query
        self._feed.open(watch)
