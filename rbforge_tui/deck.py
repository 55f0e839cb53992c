"""The five panes, each built at its first visit, and the history of places visited."""

from collections import deque
from importlib import import_module
from typing import Any, NamedTuple

from textual.widget import Widget

from rbforge_core.base.addresses import Address
from rbforge_screens.common.pane import Pane

_PANE_OF = {"tool": "registry", "run": "sandbox", "trace": "traces"}
_REMEMBERED = 100


class _Place(NamedTuple):
    pane: str
    state: Any


def pane_for(address: Address) -> str:
    return _PANE_OF.get(address.kind, address.kind)


class Deck(Widget):
    DEFAULT_CSS = "Deck { height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self.front = ""
        self.behind: deque[_Place] = deque(maxlen=_REMEMBERED)
        self.ahead: deque[_Place] = deque(maxlen=_REMEMBERED)
        self._panes: dict[str, Pane] = {}
        self._focus: dict[str, Widget | None] = {}
        self._current: set[str] = set()

    @property
    def pane(self) -> Pane | None:
        return self._panes.get(self.front)

    async def visit(self, name: str) -> Pane:
        """Bring a pane to the front, remembering the place that is left."""
        if self.pane:
            self.behind.append(_Place(self.front, self.pane.state()))
            self.ahead.clear()
        return await self._bring(name)

    async def travel(self, source: deque[_Place], target: deque[_Place]) -> None:
        """Go to the newest place in `source`, which is `behind` or `ahead`."""
        if source and self.pane:
            target.append(_Place(self.front, self.pane.state()))
            place = source.pop()
            (await self._bring(place.pane)).restore(place.state)

    def workspace_changed(self) -> None:
        """Reload the pane in front. The others reload when they are next shown."""
        self._current.clear()
        self._reload()

    def _reload(self) -> None:
        if self.pane and self.front not in self._current:
            self._current.add(self.front)
            self.pane.reload()

    async def _bring(self, name: str) -> Pane:
        if name == self.front:
            return self._panes[name]
        if self.pane:
            self._focus[self.front] = self.screen.focused
            self.screen.set_focus(None)
            self.pane.display = False
            self.pane.hidden()
        if name not in self._panes:
            built: Pane = getattr(import_module(f"rbforge_screens.{name}"), f"{name.title()}Pane")()
            await self.mount(built)
            self._panes[name] = built
        self.front, pane = name, self._panes[name]
        pane.display = True
        if (focus := self._focus.get(name)) and focus.is_attached:
            self.screen.set_focus(focus, scroll_visible=False)
        elif self.screen.focused is None:
            pane.enter()
        self._reload()
        pane.shown()
        return pane
