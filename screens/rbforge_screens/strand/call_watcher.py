"""Follows a conversation's calls in the ledger, with the strand that it writes, if it has one."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rbforge_core.conversations.records import CallSummary
from rbforge_core.strand.monitor import Overview
from rbforge_core.workspace import Workspace
from rbforge_screens.log_viewer.feed import LogWatcher
from rbforge_screens.strand.ledger_view import CallSearch, alerted_call, call_pages
from rbforge_screens.strand.snapshot import StrandQuery, StrandSnapshot
from rbforge_screens.strand.watcher import StrandWatcher


class CallWatcher(LogWatcher):
    """Its rows are the numbers of calls. Only those near the selection are read."""

    POLL_SECONDS = 0.15
    PROGRESS_SECONDS = 0.2

    def __init__(self, query: StrandQuery, workspace: Workspace) -> None:
        self.query = query
        self._workspace = workspace
        self._conversation = workspace.conversations.get(query.conversation)
        self._strand: StrandWatcher | None = None
        self._search: CallSearch | None = None
        self._open_strand()

    def poll(self) -> bool:
        before = self._conversation
        self._conversation = self._workspace.conversations.get(before.conversation_id)
        self._open_strand()
        strand_changed = bool(self._strand and self._strand.poll())
        return strand_changed or before != self._conversation

    def work(self, in_front: bool) -> bool:
        if self._search and self._search.work(self._conversation):
            return True
        return bool(self._strand and self._strand.work(in_front))

    def snapshot(self, span: int) -> StrandSnapshot:
        query, conversation = self.query, self._conversation
        rows = self._rows(query.filter.strip())
        place = max(0, (len(rows) if query.row is None else bisect_right(rows, query.row)) - 1)
        calls = self._read(rows[max(0, place - span) : place + span])
        selected = calls.get(rows[place]) if rows else None
        strand = self._strand_near(selected, list(calls.values()), span)
        events = {entry.row.n: entry for entry in strand.entries.values() if entry.row.kind == "event"}
        has_view = selected and strand.view and strand.view.row.n == selected.event
        return replace(
            strand,
            query=query,
            rows=rows,
            place=place,
            entries={number: events[call.event] for number, call in calls.items() if call.event in events},
            view=strand.view if has_view else None,
            alert=None,
            alerts_searched=True,
            searching=bool(self._search and not self._search.finished(conversation)),
            conversation=conversation,
            calls={number: [call] for number, call in calls.items()},
            pages=call_pages(self._workspace, [selected] if selected else []),
            alerted_call=alerted_call(self._workspace, conversation),
        )

    def _open_strand(self) -> None:
        path = Path(self._conversation.strand) if self._conversation.strand else None
        if path and (not self._strand or self._strand.query.path != path):
            self._strand = StrandWatcher(StrandQuery(path), self._workspace)

    def _rows(self, text: str) -> Sequence[int]:
        if not text:
            self._search = None
            return self._conversation.numbers
        if not self._search or self._search.text != text:
            self._search = CallSearch(self._workspace, text)
        self._search.work(self._conversation)
        return array("Q", self._search.numbers)

    def _read(self, numbers: Sequence[int]) -> dict[int, CallSummary]:
        ranges = (
            [(numbers[0], numbers[-1])]
            if numbers and not self._search
            else zip(numbers, numbers, strict=True)
        )
        conversations, name = self._workspace.conversations, self._conversation.conversation_id
        return {
            call.number: call for first, last in ranges for call in conversations.calls(name, first, last)
        }

    def _strand_near(
        self, selected: CallSummary | None, calls: Sequence[CallSummary], span: int
    ) -> StrandSnapshot:
        """The strand at the selected call's event. For a call without one, at the nearest call that has."""
        if not self._strand:
            return StrandSnapshot(self.query, Overview(Path()))
        number = selected.number if selected else 0
        with_events = (call for call in calls if call.event)
        nearest = min(with_events, key=lambda call: abs(call.number - number), default=None)
        self._strand.query = replace(self._strand.query, event=nearest.event if nearest else None)
        snapshot = self._strand.snapshot(span, with_calls=False)
        self.incomplete = self._strand.incomplete
        return snapshot
