"""What the user has selected in a strand, and whether the screen has caught up with it."""

from collections.abc import Callable
from dataclasses import replace

from rbforge_core.workspace import Workspace
from rbforge_screens.log_viewer.feed import Feed
from rbforge_screens.strand.call_watcher import CallWatcher
from rbforge_screens.strand.snapshot import StrandQuery, StrandSnapshot
from rbforge_screens.strand.watcher import StrandWatcher

AgentWatcher = StrandWatcher | CallWatcher


def watcher_for(query: StrandQuery, current: AgentWatcher | None, workspace: Workspace) -> AgentWatcher:
    """The current watcher, unless the query needs something to be read from its start."""
    if not current or (query.source, query.rereads) != (current.query.source, current.query.rereads):
        return CallWatcher(query, workspace) if query.by_call else StrandWatcher(query, workspace)
    # Only moves pause the background work. After a new filter, the user is waiting for it.
    current.urgent, current.query = query.row == current.query.row, query
    return current


class StrandSelection:
    """Keys change `query`, and the feed answers with a `snapshot`."""

    def __init__(self, feed: Feed[AgentWatcher], workspace: Callable[[], Workspace]) -> None:
        self.query: StrandQuery | None = None
        self.snapshot: StrandSnapshot | None = None
        self._feed, self._workspace = feed, workspace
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
        return max(0, self.snapshot.newest - self._paused_at)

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

    def give_up(self) -> None:
        """The query could not be opened, so go back to what is on screen."""
        self.query = self.snapshot.query if self.snapshot else None

    def receive(self, snapshot: StrandSnapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        is_new_file = snapshot.file_change and snapshot.file_change != (before and before.file_change)
        if is_new_file and not snapshot.query.by_call:
            # The selected row was in the old file.
            self.select(None)
        if self.current and self._paused_at is None and not snapshot.query.following:
            self._paused_at = snapshot.newest

    def _request(self, query: StrandQuery) -> None:
        def watch(watcher: AgentWatcher | None) -> AgentWatcher:
            # Use the newest query, so that strands which the user has already passed are never read.
            return watcher_for(self.query or query, watcher, self._workspace())

        if query.following or not self.query or query.source != self.query.source:
            self._paused_at = None
        elif self._paused_at is None and self.snapshot and self.snapshot.query.source == query.source:
            self._paused_at = self.snapshot.newest
        self.query = query
        self._feed.open(watch)
