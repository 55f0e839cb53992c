"""The Strand pane: what can be done with the strand that the monitor shows."""

import os
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.addresses import Address, Link, parse_address
from rbforge_screens.common.clips import Copyable
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.strand import words
from rbforge_screens.strand.actions import STRAND
from rbforge_screens.strand.clips import clips_of
from rbforge_screens.strand.monitor import Monitor
from rbforge_screens.strand.scene import Scene, Wanted
from rbforge_widgets import tones
from rbforge_widgets.rows import ListPlace
from rbforge_widgets.text import dotted, styled
from rbforge_widgets.viewer import TextPlace

_ON_A_STRAND = {"links", "copy", "export", *(action.verb for action in STRAND.rows)} - {"choose"}
_THE_STEP = "the trace step of this turn"
_WORTH_WAITING_FOR = 2000


class _Place(NamedTuple):
    wanted: Wanted
    rows: ListPlace
    detail: TextPlace


class StrandPane(Monitor):
    ACTIONS = STRAND

    def __init__(self) -> None:
        super().__init__()
        self._link: str | None = None

    @property
    def address(self) -> Address | None:
        if not (scene := self.scene):
            return None
        return Address(
            "strand", self.rail.name_of(scene.wanted.path), scene.view.row.n if scene.view else None
        )

    def open(self, address: Address) -> None:
        def arrived(scene: Scene) -> None:
            if scene.wanted.event is None or not scene.overview.exists:
                return
            found = scene.selected and scene.selected.row.n == address.number
            self.select(scene.rows[scene.place] if found else None)
            if not found:
                self.say(f"{scene.wanted.path.name} has no event {address.number}.", tones.WARN)

        try:
            path = self._located(address.target)
        except ValueError:
            self.say(f"{address.target} cannot be a file's name.", tones.BAD)
            return
        self.watch_strand(path, address.number)
        self.when_current(arrived)

    def state(self) -> _Place | None:
        return _Place(self.wanted, self.events.place, self.detail.place) if self.wanted else None

    def restore(self, state: _Place | None) -> None:
        def scroll(place: _Place, _scene: Scene) -> None:
            self.events.restore(place.rows._replace(key=self.events.selected))
            self.detail.restore(place.detail)

        if state and state.wanted != self.wanted:
            self.want(replace(state.wanted, reading=self.wanted.reading if self.wanted else 0))
            self.when_current(partial(scroll, state))

    def links(self, address: Address) -> Sequence[Link]:
        step = parse_address(self._link or "")
        if not step or step.kind != "trace":
            return [Link("what its host tied it to" if step else _THE_STEP, step)]
        return [Link(_THE_STEP, step), *self.workspace.links(step)]

    def copyables(self) -> Sequence[Copyable]:
        return clips_of(self.scene, self.address) if self.scene and self.address else ()

    def offers(self, verb: str) -> bool:
        if verb in ("open", "leave") and self.rail.in_focus:
            return True
        if verb in ("open", "zoom") and not (self.scene and self.scene.overview.lines):
            return False
        none_found = self.rail.listed and not self.wanted
        return not (none_found and verb in _ON_A_STRAND) and super().offers(verb)

    def label_of(self, verb: str) -> str:
        if verb == "follow" and self.wanted and self.wanted.following:
            return "pause"
        return "detail" if verb == "open" and not self.rail.in_focus else ""

    def footer_rank(self, verb: str) -> int | None:
        if self.split.in_detail:
            return {"leave": 1, "older": 4, "newer": 4, "choose": 0}.get(verb)
        if verb == "open" and not self.split.single:
            return 23
        return super().footer_rank(verb)

    def why_not(self, verb: str) -> str | None:
        if verb in ("next_strand", "previous_strand") and len(self.rail.items) < 2:
            return "there is no other strand"
        if verb == "links":
            return None
        return super().why_not(verb)

    def action_open(self) -> None:
        self.enter() if self.rail.in_focus else super().action_open()

    def action_leave(self) -> None:
        self.enter() if self.rail.in_focus else super().action_leave()

    def action_follow(self) -> None:
        if self.wanted and self.wanted.following:
            self.when_current(lambda _: self.select(self.events.selected or 0))
        else:
            self.select(None)

    def action_older(self) -> None:
        self.events.move(-1)

    def action_newer(self) -> None:
        self.events.move(1)

    def action_alert(self) -> None:
        def go(scene: Scene) -> None:
            if scene.alert:
                self._go_to(scene, scene.alert.entry.row.index)
            else:
                self.say("No recent event raised an alert. The filter `alert` searches the whole strand.")

        self.when_current(go, lambda scene: scene.alerts_sought)

    def action_next_change(self) -> None:
        self.when_current(lambda scene: self._go_to_change(scene, scene.change_after, "later"), _replayed)

    def action_previous_change(self) -> None:
        self.when_current(lambda scene: self._go_to_change(scene, scene.change_before, "earlier"), _replayed)

    def action_verify(self) -> None:
        self.verify_anew()

    def action_next_strand(self) -> None:
        self._step_strand(1)

    def action_previous_strand(self) -> None:
        self._step_strand(-1)

    def action_choose(self) -> None:
        def ask_path() -> None:
            prompt = Prompt(
                "Open a strand",
                placeholder="its path, with /N after it for event N",
                verb="open",
                check=lambda text: None if text.strip() else "Type a path.",
            )
            self.ask(
                prompt, lambda text: self.open(parse_address(f"strand:{text.strip()}") or Address("", text))
            )

        choices: list[Choice[Callable[[], None]]] = [
            Choice(
                styled((strand.name, tones.STRONG), "  ", self.rail.name_of(strand.path)),
                partial(self.watch_strand, strand.path),
                dotted(f"{words.ago(strand.modified)} ago", words.labels(strand.labels)),
            )
            for strand in sorted(self.rail.items, key=lambda strand: -strand.modified)
            if strand.modified
        ]
        if choices:
            self.ask(
                Pick("Open a strand", [*choices, Choice("Another, by its path…", ask_path)]),
                lambda take: take(),
            )
        else:
            ask_path()

    def action_links(self) -> None:
        def choose(scene: Scene) -> None:
            self._link = scene.view.row.link if scene.view else None
            Monitor.action_links(self)

        self.when_current(choose)

    def action_copy(self) -> None:
        self.when_current(lambda _: Monitor.action_copy(self))

    def action_export(self) -> None:
        self.when_current(lambda _: Monitor.action_export(self))

    def _step_strand(self, by: int) -> None:
        self.rail.select_index((self.rail.index + by) % len(self.rail.items))
        self.watch_strand(self.rail.items[self.rail.index].path)

    def _go_to_change(self, scene: Scene, row: int | None, way: str) -> None:
        overview = scene.overview
        if row is not None:
            self._go_to(scene, row)
        if overview.replay_to < overview.events:
            found = "No change found." if row is None else "Changes may have been skipped."
            self.say(f"{found} They show only in replayed events.", tones.WARN)
        elif row is None:
            self.say(f"The stance changes at no {way} event.")

    def _go_to(self, scene: Scene, row: int) -> None:
        """The filter gives way if it hides the row."""
        at = bisect_left(scene.rows, row)
        listed = at < len(scene.rows) and scene.rows[at] == row
        self.want(replace(scene.wanted, row=row, event=None, filter=scene.wanted.filter if listed else ""))
        if listed:
            self.events.go_to(at)

    def _located(self, target: str) -> Path:
        """From the workspace, else from the working folder. ValueError if no file can have that name."""
        given = Path(os.path.expanduser(target))
        if b"\0" in os.fsencode(given):
            raise ValueError(target)
        path = next(
            (one for one in (self.rail.folder / given, given) if os.path.lexists(one)),
            self.rail.folder / given,
        )
        return Path(os.path.realpath(path.parent), path.name)


def _replayed(scene: Scene) -> bool:
    """Changes show only in replayed events. A key waits for a short strand's, and not for a long one's."""
    return scene.overview.done or scene.overview.events > _WORTH_WAITING_FOR
