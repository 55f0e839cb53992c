"""The five panes, each built at its first visit, and the history of places visited."""

from collections import deque
from collections.abc import Callable
from functools import partialmethod
from importlib import import_module
from typing import Any, NamedTuple

from textual.widget import Widget

from rbforge_core.base.addresses import Address
from rbforge_screens.common.pane import Pane
from rbforge_tui.actions import PLACES

_PANE_OF = {"tool": "registry", "run": "sandbox", "trace": "traces", "conversation": "strand"}
_HISTORY_LENGTH = 100


class _Visit(NamedTuple):
    pane: str
    state: Any


class PaneSwitcher(Widget):
    ACTIONS = PLACES
    DEFAULT_CSS = "PaneSwitcher { height: 1fr; }"

    def __init__(self, on_switch: Callable[[], None]) -> None:
        super().__init__()
        self.front = ""
        self._on_switch = on_switch
        self._back: deque[_Visit] = deque(maxlen=_HISTORY_LENGTH)
        self._forward: deque[_Visit] = deque(maxlen=_HISTORY_LENGTH)
        self._panes: dict[str, Pane] = {}
        self._focus: dict[str, Widget | None] = {}
        self._up_to_date: set[str] = set()

    @property
    def pane(self) -> Pane | None:
        return self._panes.get(self.front)

    async def show(self, name: str) -> None:
        if name != self.front:
            await self._visit(name)
            self._on_switch()

    async def go(self, address: Address, arguments: dict[str, Any] | None = None) -> None:
        pane = await self._visit(_PANE_OF.get(address.kind, address.kind))
        if arguments is None:
            pane.open(address)
        else:
            pane.open_with(address, arguments)
        self._on_switch()

    action_registry = partialmethod(show, "registry")
    action_review = partialmethod(show, "review")
    action_sandbox = partialmethod(show, "sandbox")
    action_traces = partialmethod(show, "traces")
    action_strand = partialmethod(show, "strand")

    async def action_go_back(self) -> None:
        await self._step_history(self._back, self._forward)

    async def action_go_forward(self) -> None:
        await self._step_history(self._forward, self._back)

    def why_not(self, verb: str) -> str | None:
        places = {"go_back": self._back, "go_forward": self._forward}
        return "no place lies that way" if verb in places and not places[verb] else None

    def workspace_changed(self) -> None:
        """Reload the pane in front. The others reload when they are next shown."""
        self._up_to_date.clear()
        self._reload()

    def _reload(self) -> None:
        if self.pane and self.front not in self._up_to_date:
            self._up_to_date.add(self.front)
            self.pane.reload()

    async def _visit(self, name: str) -> Pane:
        if self.pane:
            self._back.append(_Visit(self.front, self.pane.state()))
            self._forward.clear()
        return await self._bring_to_front(name)

    async def _step_history(self, source: deque[_Visit], target: deque[_Visit]) -> None:
        if self.pane:
            target.append(_Visit(self.front, self.pane.state()))
        place = source.pop()
        (await self._bring_to_front(place.pane)).restore(place.state)
        self._on_switch()

    async def _bring_to_front(self, name: str) -> Pane:
        if name == self.front:
            return self._panes[name]
        built = None
        if name not in self._panes:
            built = getattr(import_module(f"rbforge_screens.{name}"), f"{name.title()}Pane")()
        if self.pane:
            self._focus[self.front] = self.screen.focused
            self.screen.set_focus(None)
            # An invisible pane cannot take the focus when one of its engine calls ends late.
            self.pane.display = self.pane.visible = False
            self.pane.hidden()
        if built is not None:
            await self.mount(built)
            self._panes[name] = built
        self.front, pane = name, self._panes[name]
        pane.display = pane.visible = True
        if (focus := self._focus.get(name)) and focus.is_attached:
            self.screen.set_focus(focus, scroll_visible=False)
        elif self.screen.focused is None:
            pane.enter()
        self._reload()
        pane.shown()
        return pane
