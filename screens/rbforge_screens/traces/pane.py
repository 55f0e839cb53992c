"""The Traces pane. Keys become commands to the player, which lives on the feed's thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from textual.content import Content

from rbforge_core.base.addresses import Address
from rbforge_core.traces import Player, TraceOverview
from rbforge_core.traces.sample import record_sample
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.copying import Copyable
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.common.type_ahead import wait_until
from rbforge_screens.log_viewer.pane import LogChoice, LogPane
from rbforge_screens.log_viewer.panel import TextPanel
from rbforge_screens.log_viewer.viewer import LogViewer
from rbforge_screens.traces import empty, goals, words
from rbforge_screens.traces.actions import TRACES
from rbforge_screens.traces.copyables import copyables_of
from rbforge_screens.traces.detail import summary_rows
from rbforge_screens.traces.heading import heading_rows
from rbforge_screens.traces.rail import TRACE_RAIL, about
from rbforge_screens.traces.snapshot import TraceSnapshot
from rbforge_screens.traces.steps import StepList
from rbforge_screens.traces.watcher import PlayerCommand, TraceWatcher
from rbforge_screens.traces.what_if import WhatIfDialog
from rbforge_widgets import tones
from rbforge_widgets.code import json_text
from rbforge_widgets.field import FilterField
from rbforge_widgets.line_widget import Rule
from rbforge_widgets.text import counted, styled
from rbforge_widgets.viewer import TextPlace, TextView

_MOST_LISTED = 200
_SUMMARY_SHARE = 3
_SUMMARY_MOST = 12
_LONGEST_NAME = 40
_WITHOUT_A_TRACE = ("choose", "start", "sample")
_ON_A_TRACE = {"links", "copy", "export", "filter", "open", "zoom", *(one.verb for one in TRACES.rows)}
_NEEDS_THE_STEP = {"links", "copy", "export", "test", "what_if", "cancel_goal", "resume", "steer"}
_NO_STEP = "No step is selected."


@dataclass
class _TracePosition:
    """The player's part is recorded on the feed's thread, after the keys that were typed earlier."""

    target: str
    filtered: str
    screen_row: int
    detail: TextPlace

    def record(self, player: Player) -> None:
        self._row, self._mode, self._changes = player.row or 0, player.mode, _what_if_changes(player)
        self.target = player.trace.overview().target

    def return_to(self, player: Player) -> None:
        player.suppose(self._changes)
        if self._mode == "following":
            player.follow()
        else:
            player.select(self._row)


class TracesPane(LogPane[TraceOverview, TraceWatcher, TraceSnapshot]):
    ACTIONS = TRACES
    # Only trace files need this: a change in the ledger reloads the pane at once.
    TICK_SECONDS = 1.5

    def __init__(self) -> None:
        super().__init__()
        self.snapshot: TraceSnapshot | None = None
        self.field = FilterField("filter: intervention, rescued, tool:NAME, any text")
        self.field.display = False
        self.steps, self.summary, self.detail = StepList(self._tell), TextPanel(), TextView()
        self._step_title = Rule()
        self.viewer = LogViewer(
            TRACE_RAIL,
            listing=[self.field, self.steps, self.summary],
            rows=self.steps,
            summary=self.summary,
            detail=[self._step_title, self.detail],
            share=0.48,
            most=84,
        )
        self._goals = goals.GoalControls(self, lambda goal_id: self._open_trace(goal_id, Player.follow))

    def on_unmount(self) -> None:
        self._goals.stop_all()

    def hidden(self) -> None:
        super().hidden()
        self._tell(_stop_playback)

    # Opening traces.

    @property
    def address(self) -> Address | None:
        if not (snapshot := self.snapshot):
            return None
        return snapshot.overview.address._replace(
            number=snapshot.detail.step.number if snapshot.detail else None
        )

    def open(self, address: Address) -> None:
        def seek(player: Player) -> None:
            if address.number is not None:
                player.seek(address.number)

        self._open_trace(address.target, seek)

    def open_log(self, log: TraceOverview) -> None:
        self._open_trace(log.target)

    def state(self) -> _TracePosition:
        target = self.snapshot.overview.target if self.snapshot else ""
        position = _TracePosition(target, self.field.value, self.steps.place.row, self.detail.place)
        self._tell(position.record)
        return position

    def restore(self, state: _TracePosition) -> None:
        def scroll() -> None:
            # If the trace could not be opened, another one is still on screen.
            if not self.snapshot or self.snapshot.overview.target != state.target:
                return
            self.steps.scroll_selection_to(state.screen_row)
            self.detail.restore(state.detail)

        if state.target:
            self._open_trace(state.target, state.return_to, state.filtered)
            self.after_open = scroll

    def reload(self) -> None:
        self.feed.tell(TraceWatcher.clear_cache)
        self.list_logs()

    def list_logs(self) -> None:
        failed = partial(self.viewer.show_failure, "The traces cannot be listed")
        self.load("list", lambda: self.workspace.traces.recent(_MOST_LISTED), self._listed, failed)

    def _listed(self, traces: Sequence[TraceOverview]) -> None:
        new = self.show_listing(traces)
        if not self.feed.last_open and traces:
            self.open_log(next((one for one in traces if one.state == "running"), traces[0]))
        elif not self.feed.last_open:
            self.steps.show((), empty=empty.no_traces(self.services.memory.parent, self.hint))
        elif new and not self.opening:
            name = words.title(new[0])[:_LONGEST_NAME]
            self.say(f"New trace: {name}. {self.key_for(TRACES, 'choose')} opens it.")

    def _open_trace(self, target: str, then: PlayerCommand | None = None, filtered: str = "") -> None:
        def watch(watcher: TraceWatcher | None) -> TraceWatcher:
            trace = shell.workspace.traces.open(target)
            if watcher and watcher.player.trace.overview().target == trace.overview().target:
                watcher.player.poll()
            else:
                speed = watcher.player.speed if watcher else 1
                watcher = TraceWatcher(Player(trace), shell.workspace.traces, shell.memory.parent)
                watcher.player.speed = speed
            watcher.player.filter(filtered)
            if then:
                then(watcher.player)
            return watcher

        shell = self.services
        self.field.display, self.after_open = True, None
        # Filter the current trace too, because it stays on screen if the new one cannot be opened.
        self._set_filter(filtered)
        self.feed.open(watch)

    # Drawing.

    def on_resize(self) -> None:
        self._draw_summary()

    def _draw_summary(self) -> None:
        detail = self.snapshot.detail if self.snapshot else None
        height = min(_SUMMARY_MOST, self.app.size.height // _SUMMARY_SHARE)
        self.summary.show(partial(summary_rows, detail, self.key_for(PANE, "open"), height), height)

    def show_snapshot(self, snapshot: TraceSnapshot) -> None:
        if snapshot.notice:
            self.say(snapshot.notice)
        if self.opening:
            return
        before, self.snapshot = self.snapshot, snapshot
        self.viewer.heading.show(partial(heading_rows, snapshot, self.hint))
        self.steps.show_snapshot(snapshot, [] if snapshot.count else empty.no_rows(snapshot))
        self.field.note(_count(snapshot))
        detail, shown = snapshot.detail, before.detail if before else None
        if detail is not shown:
            same_trace = before and before.overview.target == snapshot.overview.target
            same_step = bool(same_trace and detail and shown and detail.row == shown.row)
            self.detail.show(detail.lines if detail else (), keep_place=same_step)
            self._step_title.show(detail.title if detail else "")
            self._draw_summary()
        self.viewer.show_sides(
            has_rows=bool(snapshot.marks), has_detail=bool(detail), has_summary=bool(detail)
        )
        self.show_open_log(snapshot.overview)

    def rail_hints(self) -> Sequence[Content]:
        rail, open_target = self.viewer.rail, self.snapshot and self.snapshot.overview.target
        hints = [self.hint("choose", "open")]
        if len(rail.items) > 1:
            hints.append(self.hint("next_trace", "next"))
        # Where the rail has no room, its title names a goal that is running.
        for trace in () if rail.display else rail.items:
            if trace.state == "running" and trace.target != open_target:
                return [*hints, styled(words.state(trace), " ", words.title(trace))]
        return [*hints, self.hint("start", "start a goal")]

    # Keys.

    def ready_for(self, verb: str) -> bool:
        # `t` and `g` look something up before they leave the pane, and later keys belong to where they lead.
        return not self.fetching and (verb not in _NEEDS_THE_STEP or self.up_to_date)

    def copyables(self) -> Sequence[Copyable]:
        detail = self.snapshot.detail if self.snapshot else None
        return copyables_of(detail, self.address) if detail and self.address else ()

    def filter_changed(self, text: str) -> None:
        self._tell(lambda player: player.filter(text))

    def offers(self, verb: str) -> bool:
        if not self.feed.last_open and verb in _ON_A_TRACE:
            return verb in _WITHOUT_A_TRACE
        return super().offers(verb)

    def label_of(self, verb: str) -> str:
        if verb == "play" and (snapshot := self.snapshot):
            if snapshot.mode == "playing" or (snapshot.mode == "following" and not snapshot.overview.ended):
                return "pause"
            return "replay" if snapshot.place == snapshot.count - 1 > 0 else ""
        if verb == "cancel_goal":
            return "cancel"
        return super().label_of(verb)

    def footer_rank(self, verb: str) -> int | None:
        overview = self.snapshot.overview if self.snapshot else None
        if not self.snapshot or not self.snapshot.marks:
            ranks = {"sample": 1 if not overview else 0, "start": 3, "choose": 4}
            ranks |= {"cancel_goal": 2} if overview and goals.is_active(overview) else {}
            return ranks.get(verb, 0)
        if overview and goals.is_active(overview) and verb in ("cancel_goal", "what_if"):
            return 5 if verb == "cancel_goal" else 0
        if overview and overview.source == "conversation" and verb in ("steer", "what_if"):
            return 5 if verb == "steer" else 0
        if self.viewer.split.in_detail:
            return {"leave": 1, "test": 5, "what_if": 22}.get(verb)
        if verb == "open" and not self.viewer.split.single:
            return 30
        if verb == "next_step":
            return 0 if self.viewer.split.single else 3
        return {"test": 6}.get(verb) if not self.viewer.split.single else super().footer_rank(verb)

    def why_not(self, verb: str) -> str | None:
        if verb in ("cancel_goal", "resume") and self.snapshot:
            return goals.why_not(verb, self.snapshot.overview)
        if verb == "steer" and not (self.snapshot and self.snapshot.conversation):
            return "this trace is not of an agent that this workspace watches"
        return super().why_not(verb)

    def action_play(self) -> None:
        self._tell(Player.play_or_pause)

    def action_follow(self) -> None:
        self._tell(Player.follow)

    def action_next_step(self) -> None:
        self.steps.move(1)

    def action_previous_step(self) -> None:
        self.steps.move(-1)

    def action_next_intervention(self) -> None:
        self._tell(lambda player: player.next_intervention(1))

    def action_previous_intervention(self) -> None:
        self._tell(lambda player: player.next_intervention(-1))

    def action_faster(self) -> None:
        self._tell(lambda player: player.change_speed(1))

    def action_slower(self) -> None:
        self._tell(lambda player: player.change_speed(-1))

    def action_seek(self) -> None:
        def check(text: str) -> str | None:
            return None if _number(text) else "Type a step's number, from 1."

        def seek(text: str) -> None:
            self._set_filter("")
            self._tell(lambda player: player.seek(_number(text)))

        self.ask(Prompt("Go to step", placeholder="its number", verb="go", check=check), seek)

    async def action_what_if(self) -> None:
        def replay(changes: dict[str, Any]) -> None:
            self._tell(lambda player: player.suppose(changes))
            if changes:
                self._set_filter("")
                self._tell(partial(Player.next_difference, from_start=True))

        def read_settings(player: Player) -> None:
            recorded.update(player.recorded_settings())
            changes.update(_what_if_changes(player))

        recorded: dict[str, Any] = {}
        changes: dict[str, Any] = {}
        self._tell(read_settings)
        await wait_until(lambda: self.up_to_date)
        if recorded:
            self.ask(WhatIfDialog(recorded, changes), replay)
        else:
            self.say("There is nothing to replay: no guardrail settings were recorded here.", tones.WARN)

    def action_difference(self) -> None:
        self._set_filter("")
        self._tell(Player.next_difference)

    def action_as_recorded(self) -> None:
        self._tell(lambda player: player.suppose({}))

    def action_test(self) -> None:
        def go(found: Sequence[tuple[Address, dict[str, Any] | None]]) -> None:
            choices = [Choice(one[0].target, one, " ".join(json_text(one[1])[:400].split())) for one in found]
            if not found:
                self.say("This step calls no forged tool of this workspace.", tones.WARN)
            elif len(found) == 1:
                self.services.go(*found[0])
            else:
                self.ask(Pick("Open in the Sandbox", choices), lambda chosen: self.services.go(*chosen))

        if self.snapshot and (detail := self.snapshot.detail):
            self.fetch(lambda: self.workspace.traces.trials(detail.step), go)
        else:
            self.say(_NO_STEP, tones.WARN)

    def action_links(self) -> None:
        if self.snapshot and (detail := self.snapshot.detail) and (address := self.address):
            self.fetch(lambda: self.workspace.traces.links(detail.step), partial(self.choose_link, address))
        else:
            self.say(_NO_STEP, tones.WARN)

    def action_steer(self) -> None:
        if self.snapshot and (conversation := self.snapshot.conversation):
            call = conversation.alert.call if conversation.alert and not conversation.held else None
            self.services.go(Address("conversation", conversation.conversation_id, call))

    def action_choose(self) -> None:
        choices: list[LogChoice] = [
            Choice(words.title(trace), partial(self.open_log, trace), about(trace))
            for trace in self.viewer.rail.items
        ]
        placeholder = "a file's path or a goal's id, with /N after it for step N"
        self.choose_log(choices, placeholder, Choice("An example", self.action_sample))

    def action_next_trace(self) -> None:
        self.step_rail(1)

    def action_previous_trace(self) -> None:
        self.step_rail(-1)

    def action_sample(self) -> None:
        self.act(record_sample, lambda path: self.open(Address("trace", str(path), 1)))

    def action_start(self) -> None:
        self._goals.ask_start()

    def action_cancel_goal(self) -> None:
        if self.snapshot:
            self._goals.ask_cancel(self.snapshot.overview)

    def action_resume(self) -> None:
        if self.snapshot:
            self._goals.ask_resume(self.snapshot.overview)

    def _set_filter(self, text: str) -> None:
        self.field.value = text
        self.filter_changed(text)

    def _tell(self, command: PlayerCommand) -> None:
        self.feed.tell(lambda watcher: command(watcher.player))


def _stop_playback(player: Player) -> None:
    if player.mode == "playing":
        player.pause()


def _what_if_changes(player: Player) -> Mapping[str, Any]:
    return player.what_if.changes if player.what_if else {}


def _number(text: str) -> int:
    digits = text.strip().lstrip("#").replace(",", "")
    return int(digits) if digits.isdecimal() and len(digits) <= 12 else 0


def _count(snapshot: TraceSnapshot) -> str:
    if not snapshot.filtered:
        return f"{counted(snapshot.overview.steps or 0, 'step')} "
    return f"{snapshot.count:,} of {len(snapshot.marks):,}{' so far' if snapshot.searching else ''} "
