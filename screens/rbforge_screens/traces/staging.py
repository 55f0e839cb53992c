"""From a player to a scene. Only the rows near the selection are parsed."""

import time
from functools import cache

from rbforge_core.traces import Player, TraceStep, headlines, wording
from rbforge_core.traces.wording import StepContext
from rbforge_screens.traces.scene import Entry, Scene, Sheet, Supposed
from rbforge_screens.traces.sheet import sheet_of
from rbforge_screens.traces.words import toned

_ENTRIES_KEPT = 600
_ROWS_SECONDS = 0.03


class Stage:
    """For the thread that has the player."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self.behind = False
        """Whether the last scene went without some of its rows."""
        self._entries: dict[int, Entry] = {}
        self._marks = (-1, b"")
        self._shown: tuple[TraceStep, StepContext, Sheet] | None = None

    def forget(self) -> None:
        self._entries, self._shown = {}, None

    def scene(self, opening: int, span: int) -> Scene:
        """With the rows up to `span` either side of the selection."""
        player, trace = self.player, self.player.trace
        if (touched := player.take_touched()) is not None:
            self._entries = {row: entry for row, entry in self._entries.items() if row < touched}
        if self._marks[0] != player.edition:
            self._marks = (player.edition, bytes(trace.marks))
        return Scene(
            opening=opening,
            overview=trace.overview(),
            marks=self._marks[1],
            count=len(player.rows),
            place=player.place,
            sheet=None if player.row is None else self._sheet(player.row),
            entries=self._near(span),
            mode=player.mode,
            speed=player.speed,
            progress=trace.progress,
            filtered=player.search is not None,
            searching=bool(player.search and not player.search.finished),
            seeking=player.seeking,
            reward=toned([wording.reward(headlines.goal_points(trace) if trace.progress == 1 else ())]),
            supposed=self._supposed(),
            file_change=trace.file_change,
            notice=player.take_notice(),
        )

    def _sheet(self, row: int) -> Sheet:
        trace, what_if = self.player.trace, self.player.what_if
        step = trace.step(row)
        context = wording.context_of(trace, row, step, what_if)
        if not self._shown or self._shown[2].row != row or self._shown[:2] != (step, context):
            among_others = trace.overview().conversations > 1
            self._shown = (step, context, sheet_of(row, step, context, among_others=among_others))
        return self._shown[2]

    def _near(self, span: int) -> dict[int, Entry]:
        """The nearest first, since a few huge steps can use up the time."""
        player, rows, place = self.player, self.player.rows, self.player.place
        if len(self._entries) > _ENTRIES_KEPT:
            self._entries = {}
        points, deadline = cache(player.trace.points), time.monotonic() + _ROWS_SECONDS
        around = range(max(0, place - span), min(len(rows), place + span))
        near, parsed = {}, False
        for at in sorted(around, key=lambda at: abs(at - place)):
            if (row := rows[at]) not in self._entries:
                if parsed and time.monotonic() > deadline:
                    continue
                self._entries[row], parsed = _entry(player.trace.step(row)), True
            entry = self._entries[row]
            if earned := [point for point in points(entry.conversation) if point.step == entry.turn]:
                entry = entry._replace(reward=toned([wording.reward(earned)]))
            near[at] = entry._replace(replayed=player.what_if.at(row)) if player.what_if else entry
        self.behind = len(near) < len(around)
        return near

    def _supposed(self) -> Supposed | None:
        if not (what_if := self.player.what_if):
            return None
        first = self.player.trace.step(what_if.firsts[0]).number if what_if.firsts else None
        return Supposed(what_if.changes, first, len(what_if.firsts), what_if.finished, what_if.problem)


def _entry(step: TraceStep) -> Entry:
    subject, verdict = toned([wording.subject(step)]), toned([wording.verdict(step)])
    return Entry(
        step.number, step.mark, subject, verdict, toned(wording.note(step)), step.conversation, step.turn
    )
