"""The Traces pane: what can be done with the trace that is open."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from rbforge_core.base.addresses import Address, Link, parse_address
from rbforge_core.traces import Player, TraceOverview
from rbforge_core.traces.player import PlayMode
from rbforge_screens.common.clips import copy, export
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.traces import words
from rbforge_screens.traces.actions import TRACES
from rbforge_screens.traces.clips import clips_of
from rbforge_screens.traces.goals import GoalDesk
from rbforge_screens.traces.rail import about
from rbforge_screens.traces.theatre import Theatre
from rbforge_screens.traces.what_if import WhatIfDialog
from rbforge_widgets import tones
from rbforge_widgets.code import json_text
from rbforge_widgets.viewer import TextPlace

_WITHOUT_A_TRACE = ("choose", "start", "sample")
_ON_A_TRACE = {"links", "copy", "export", "filter", "open", "zoom", *(one.verb for one in TRACES.rows)}
_NO_STEP = "No step is selected."


class _Spot(NamedTuple):
    target: str
    row: int
    mode: PlayMode
    changes: Mapping[str, Any]


class _Place(NamedTuple):
    spot: Future[_Spot | None]
    """Taken after the keys that were typed before."""
    filtered: str
    screen_row: int
    detail: TextPlace


class TracesPane(Theatre):
    ACTIONS = TRACES

    def __init__(self) -> None:
        super().__init__()
        self._goals = GoalDesk(self)

    def on_unmount(self) -> None:
        self._goals.stop_all()

    @property
    def address(self) -> Address | None:
        if not (scene := self.scene):
            return None
        return scene.overview.address._replace(number=scene.sheet.number if scene.sheet else None)

    def open(self, address: Address) -> None:
        def seek(player: Player) -> None:
            if address.number is not None:
                player.seek(address.number)

        self.watch_trace(address.target, seek)

    def state(self) -> _Place:
        return _Place(self.feed.promise(_spot), self.field.value, self.steps.place.row, self.detail.place)

    def restore(self, state: _Place) -> None:
        def go_back(spot: _Spot, player: Player) -> None:
            player.suppose(spot.changes)
            player.follow() if spot.mode == "following" else player.select(spot.row)

        def scroll() -> None:
            self.steps.show_at(state.screen_row)
            self.detail.restore(state.detail)

        def taken(spot: _Spot | None) -> None:
            if spot:
                self.watch_trace(
                    spot.target, partial(go_back, spot), filtered=state.filtered, once_open=scroll
                )

        taken(state.spot.result()) if state.spot.done() else self.fetch(state.spot.result, taken)

    def offers(self, verb: str) -> bool:
        if verb in ("open", "leave") and self.rail.in_focus:
            return True
        if not self.feed.opening and verb in _ON_A_TRACE:
            return verb in _WITHOUT_A_TRACE
        if verb in ("open", "zoom") and self.scene and not self.scene.sheet:
            return False
        return super().offers(verb)

    def label_of(self, verb: str) -> str:
        if verb == "play" and (scene := self.scene):
            if scene.mode == "playing" or (scene.mode == "following" and not scene.overview.ended):
                return "pause"
            return "replay" if scene.place == scene.count - 1 > 0 else ""
        if verb == "cancel_goal":
            return "cancel"
        return "detail" if verb == "open" and not self.rail.in_focus else ""

    def footer_rank(self, verb: str) -> int | None:
        overview = self.scene.overview if self.scene else None
        if not self.scene or not self.scene.marks:
            ranks = {"sample": 1 if not overview else 0, "start": 3, "choose": 4}
            ranks |= {"cancel_goal": 2} if overview and _is_going(overview) else {}
            return ranks.get(verb, 0)
        if overview and _is_going(overview) and verb in ("cancel_goal", "what_if"):
            return 5 if verb == "cancel_goal" else 0
        if self.split.in_detail:
            return {"leave": 1, "test": 5, "what_if": 22}.get(verb)
        if verb == "open" and not self.split.single:
            return 30
        if verb == "next_step":
            return 0 if self.split.single else 3
        return {"test": 6}.get(verb) if not self.split.single else super().footer_rank(verb)

    def why_not(self, verb: str) -> str | None:
        if verb in ("next_trace", "previous_trace") and len(self.rail.items) < 2:
            return "there is no other trace"
        if verb in ("cancel_goal", "resume") and self.scene and self.scene.opening == self.feed.opening:
            return _why_not_of_goal(verb, self.scene.overview)
        return None if verb == "links" else super().why_not(verb)

    def action_open(self) -> None:
        self.enter() if self.rail.in_focus else super().action_open()

    def action_leave(self) -> None:
        self.enter() if self.rail.in_focus else super().action_leave()

    def action_play(self) -> None:
        self.feed.tell(Player.play_or_pause)

    def action_follow(self) -> None:
        self.feed.tell(Player.follow)

    def action_next_step(self) -> None:
        self.steps.move(1)

    def action_previous_step(self) -> None:
        self.steps.move(-1)

    def action_next_intervention(self) -> None:
        self.feed.tell(lambda player: player.next_intervention(1))

    def action_previous_intervention(self) -> None:
        self.feed.tell(lambda player: player.next_intervention(-1))

    def action_faster(self) -> None:
        self.feed.tell(lambda player: player.change_speed(1))

    def action_slower(self) -> None:
        self.feed.tell(lambda player: player.change_speed(-1))

    def action_seek(self) -> None:
        def check(text: str) -> str | None:
            return None if _number(text) else "Type a step's number, from 1."

        def seek(text: str) -> None:
            self.clear_filter()
            self.feed.tell(lambda player: player.seek(_number(text)))

        self.ask(Prompt("Go to step", placeholder="its number", verb="go", check=check), seek)

    async def action_what_if(self) -> None:
        def replay(changes: dict[str, Any]) -> None:
            self.feed.tell(lambda player: player.suppose(changes))
            if changes:
                self.clear_filter()
                self.feed.tell(partial(Player.next_difference, from_start=True))

        recorded, changes = await self.feed.ask(_settings) or ({}, {})
        if recorded:
            self.ask(WhatIfDialog(recorded, changes), replay)
        else:
            self.say("There is nothing to replay: no guardrail settings were recorded here.", tones.WARN)

    def action_difference(self) -> None:
        self.clear_filter()
        self.feed.tell(Player.next_difference)

    def action_as_recorded(self) -> None:
        self.feed.tell(lambda player: player.suppose({}))

    async def action_test(self) -> None:
        def trials(player: Player) -> list[tuple[Address, dict[str, Any] | None]] | None:
            return None if player.row is None else self.workspace.traces.trials(player.trace.step(player.row))

        if (found := await self.feed.ask(trials)) is None:
            self.say(_NO_STEP, tones.WARN)
        elif not found:
            self.say("This step calls no forged tool of this workspace.", tones.WARN)
        elif len(found) == 1:
            self.shell.go(*found[0])
        else:
            choices = [Choice(one[0].target, one, " ".join(json_text(one[1])[:400].split())) for one in found]
            self.ask(Pick("Open in the Sandbox", choices), lambda chosen: self.shell.go(*chosen))

    async def action_links(self) -> None:  # type: ignore[override]
        def links(player: Player) -> tuple[Address, list[Link]] | None:
            if player.row is None:
                return None
            step = player.trace.step(player.row)
            return player.trace.overview().address._replace(number=step.number), self.workspace.traces.links(
                step
            )

        if found := await self.feed.ask(links):
            self.choose_link(*found)
        else:
            self.say(_NO_STEP, tones.WARN)

    async def action_copy(self) -> None:  # type: ignore[override]
        clips = await self.feed.ask(clips_of)
        copy(self, clips[0]) if clips else self.say(_NO_STEP, tones.WARN)

    async def action_export(self) -> None:  # type: ignore[override]
        clips = await self.feed.ask(clips_of)
        export(self, clips) if clips else self.say(_NO_STEP, tones.WARN)

    def action_choose(self) -> None:
        def ask_path() -> None:
            prompt = Prompt(
                "Open a trace",
                placeholder="a file's path or a goal's id, with /N after it for step N",
                verb="open",
                check=lambda text: None if _typed_address(text) else "Type a path.",
            )
            self.ask(prompt, lambda text: self.open(_typed_address(text) or Address("trace", text)))

        choices: list[Choice[Callable[[], None]]] = [
            Choice(words.title(trace), partial(self.watch_trace, trace.target), about(trace))
            for trace in self.rail.items
        ]
        if choices:
            others = [Choice("Another, by its path…", ask_path), Choice("An example", self.action_sample)]
            self.ask(Pick("Open a trace", [*choices, *others]), lambda take: take())
        else:
            ask_path()

    def action_next_trace(self) -> None:
        self._step_trace(1)

    def action_previous_trace(self) -> None:
        self._step_trace(-1)

    def action_sample(self) -> None:
        from rbforge_core.traces.sample import record_sample

        self.act(record_sample, lambda path: self.open(Address("trace", str(path), 1)))

    def action_start(self) -> None:
        self._goals.ask_start()

    async def action_cancel_goal(self) -> None:
        await self._with_goal("cancel_goal", self._goals.ask_cancel)

    async def action_resume(self) -> None:
        await self._with_goal("resume", self._goals.ask_resume)

    async def _with_goal(self, verb: str, ask: Callable[[TraceOverview], None]) -> None:
        if overview := await self.feed.ask(lambda player: player.trace.overview()):
            why_not = _why_not_of_goal(verb, overview)
            self.say(f"Not now: {why_not}.", tones.WARN) if why_not else ask(overview)

    def _step_trace(self, by: int) -> None:
        self.rail.select_index((self.rail.index + by) % len(self.rail.items))
        self.watch_trace(self.rail.items[self.rail.index].target)


def _spot(player: Player) -> _Spot:
    changes = player.what_if.changes if player.what_if else {}
    return _Spot(player.trace.overview().target, player.row or 0, player.mode, changes)


def _settings(player: Player) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """The recorded settings, and the what-if's changes to them."""
    return player.recorded_settings(), player.what_if.changes if player.what_if else {}


def _is_going(overview: TraceOverview) -> bool:
    return overview.source == "goal" and overview.state in ("running", "waiting")


def _why_not_of_goal(verb: str, overview: TraceOverview) -> str | None:
    if overview.source != "goal":
        return "this is a file, and not a goal in the ledger"
    if verb == "cancel_goal":
        return "it has ended" if overview.ended else None
    return {"done": "it is done", "running": "it is running"}.get(overview.state)


def _number(text: str) -> int:
    digits = text.strip().lstrip("#").replace(",", "")
    return int(digits) if digits.isdecimal() and len(digits) <= 12 else 0


def _typed_address(text: str) -> Address | None:
    return parse_address(f"trace:{text.strip().removeprefix('trace:')}")
