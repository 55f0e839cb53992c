"""Reads and plays the open trace, and takes snapshots of it. Only the rows near the selection are parsed."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from rbforge_core.traces import Player, Traces, TraceStep, wording
from rbforge_screens.log_viewer.feed import LogWatcher
from rbforge_screens.log_viewer.rows import nearest_first
from rbforge_screens.traces.detail import detail_of
from rbforge_screens.traces.heading import what_if_status
from rbforge_screens.traces.sentence import last_alert_row
from rbforge_screens.traces.snapshot import StepDetail, StepRow, TraceSnapshot
from rbforge_screens.traces.words import toned

_ENTRIES_KEPT = 600
_ROWS_SECONDS = 0.03
_SLICE_SECONDS = 0.0015

PlayerCommand = Callable[[Player], object]


class TraceWatcher(LogWatcher):
    POLL_SECONDS = 0.2
    PROGRESS_SECONDS = 0.5

    def __init__(self, player: Player, traces: Traces, folder: Path) -> None:
        self.player = player
        self._traces, self._folder = traces, folder
        self._stepped_at = 0.0
        self._entries: dict[int, StepRow] = {}
        self._marks = (-1, b"")
        self._alert_step: int | None = None
        self._shown: StepDetail | None = None

    def clear_cache(self) -> None:
        self._entries, self._shown = {}, None

    def poll(self) -> bool:
        return self.player.poll()

    def tick(self, now: float) -> bool:
        player = self.player
        changed, self.urgent = self.urgent != player.seeking, player.seeking
        if player.mode != "playing":
            self._stepped_at, self.next_tick = 0, math.inf
            return changed
        if not self._stepped_at:
            self._stepped_at = now
        elif now >= self._stepped_at + 1 / player.speed:
            player.advance()
            self._stepped_at, changed = now, True
        self.next_tick = self._stepped_at + 1 / player.speed
        return changed

    def work(self, in_front: bool) -> bool:
        deadline, worked = time.monotonic() + _SLICE_SECONDS, False
        while (not worked or time.monotonic() < deadline) and self.player.work():
            worked = True
        return worked

    def snapshot(self, span: int) -> TraceSnapshot:
        player, trace = self.player, self.player.trace
        if (touched := player.take_touched()) is not None:
            self._entries = {row: entry for row, entry in self._entries.items() if row < touched}
        if self._marks[0] != player.edition:
            self._marks = (player.edition, bytes(trace.marks))
            row = last_alert_row(self._marks[1])
            self._alert_step = None if row is None else trace.step(row).number
        return TraceSnapshot(
            overview=trace.overview(),
            marks=self._marks[1],
            count=len(player.rows),
            place=player.place,
            detail=None if player.row is None else self._detail(player.row),
            entries=self._near(span),
            mode=player.mode,
            speed=player.speed,
            progress=trace.progress,
            filtered=player.search is not None,
            searching=bool(player.search and not player.search.finished),
            seeking=player.seeking,
            conversation=self._traces.conversation(trace.overview().target),
            alert_step=self._alert_step,
            what_if=what_if_status(player),
            file_change=trace.file_change,
            notice=player.take_notice(),
        )

    def _detail(self, row: int) -> StepDetail:
        trace, what_if = self.player.trace, self.player.what_if
        step = trace.step(row)
        context = wording.context_of(trace, row, step, what_if)
        shown = self._shown
        if not shown or (shown.row, shown.step, shown.context) != (row, step, context):
            runs, among_others = self._traces.runs(step), trace.overview().conversations > 1
            shown = self._shown = detail_of(row, step, context, runs, self._folder, among_others=among_others)
        return shown

    def _near(self, span: int) -> dict[int, StepRow]:
        player, rows, place = self.player, self.player.rows, self.player.place
        if len(self._entries) > _ENTRIES_KEPT:
            self._entries = {}
        deadline = time.monotonic() + _ROWS_SECONDS
        around = nearest_first(place, span, len(rows))
        near, parsed = {}, False
        for at in around:
            if (row := rows[at]) not in self._entries:
                if parsed and time.monotonic() > deadline:
                    continue
                self._entries[row], parsed = _step_row(player.trace.step(row)), True
            entry = self._entries[row]
            near[at] = entry._replace(replayed=player.what_if.at(row)) if player.what_if else entry
        self.incomplete = len(near) < len(around)
        return near


def _step_row(step: TraceStep) -> StepRow:
    subject, verdict = toned([wording.subject(step)]), toned([wording.verdict(step)])
    return StepRow(step.number, step.mark, subject, verdict, toned(wording.note(step)))
