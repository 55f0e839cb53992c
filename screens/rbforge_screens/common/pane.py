"""The base of the five panes."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from textual.widget import Widget

from rbforge_core.base.addresses import Address, Link
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.copying import Copyable, copy, export
from rbforge_screens.common.dialogs import Choice, Pick
from rbforge_screens.common.engine_client import EngineClient
from rbforge_widgets import tones
from rbforge_widgets.field import Field, FilterField
from rbforge_widgets.split import Side, Split
from rbforge_widgets.tabs import Tabs

W = TypeVar("W", bound=Widget)

_AFTER_FILTER = 22
_LONGEST_TARGET = 32


class Pane(EngineClient, Side):
    """A pane composes its widgets and overrides the hooks below.

    The keys of `PANE` find its `Split`, `Tabs` and `FilterField` by themselves.
    """

    ACTIONS = PANE
    DEFAULT_CSS = "Pane { width: 1fr; height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self._known_parts: dict[type, list[Any]] = {}

    def reload(self) -> None:
        """Hook: read the pane's data. Called when it is first shown, when the workspace changes, on retry."""

    def shown(self) -> None:
        """Hook: the pane has come to the front."""

    def hidden(self) -> None:
        """Hook: another pane has."""

    def open(self, address: Address) -> None:
        """Hook: show `address`. The first `reload` may not have finished."""

    def open_with(self, address: Address, arguments: dict[str, Any]) -> None:
        """Hook: as `open`, with arguments for a tool."""
        self.open(address)

    @property
    def address(self) -> Address | None:
        """Hook: the address of the selection."""
        return None

    def state(self) -> Any:
        """Hook: what `restore` needs to bring back the selection, filter and scroll."""

    def restore(self, state: Any) -> None:
        """Hook: return to what `state` gave."""

    def copyables(self) -> Sequence[Copyable]:
        """Hook: what can be copied or saved, the one on screen first."""
        return ()

    def filter_changed(self, text: str) -> None:
        """Hook: the user changed the filter."""

    def offers(self, verb: str) -> bool:
        """Hook: whether an action has any meaning just now. Overrides end with `super()`."""
        split = self._part(Split)
        match verb:
            case "open":
                return split is not None and not split.in_detail
            case "leave":
                return self._leave_action() is not None
            case "zoom":
                return split is not None and (split.zoomed or not split.single)
            case "next_tab" | "previous_tab":
                return self._tabs() is not None
            case "filter":
                return self._part(FilterField) is not None
        return True

    def why_not(self, verb: str) -> str | None:
        """Hook: why an action is disabled. Overrides end with `super()`."""
        return "nothing is selected" if verb == "links" and self.address is None else None

    def footer_rank(self, verb: str) -> int | None:
        """Hook: another rank in the footer for now; 0 for none. Overrides end with `super()`."""
        # From the list, the tabs matter less than the links and the filter.
        return _AFTER_FILTER if verb == "next_tab" and self.offers("open") else None

    def action_open(self) -> None:
        if split := self._part(Split):
            split.show_detail()

    def action_leave(self) -> None:
        if leave := self._leave_action():
            leave()

    def action_next_tab(self) -> None:
        if tabs := self._tabs():
            tabs.step(1)

    def action_previous_tab(self) -> None:
        if tabs := self._tabs():
            tabs.step(-1)

    def action_zoom(self) -> None:
        if split := self._part(Split):
            split.toggle_zoom()

    def action_filter(self) -> None:
        if field := self._part(FilterField):
            if (split := self._part(Split)) and split.first in field.ancestors:
                split.show_list()
            field.focus()

    def action_links(self) -> None:
        if address := self.address:
            self.fetch(lambda: self.workspace.links(address), lambda links: self.choose_link(address, links))

    def choose_link(self, address: Address, links: Sequence[Link]) -> None:
        choices = [
            Choice(label, to, _brief(to) if to else "", "" if to else "not recorded")
            for label, to in links
            if to != address
        ]
        if not choices:
            self.say(f"Nothing is tied to {address}.")
        elif self.display and self.screen.is_active:
            pick = Pick(f"Go from {_brief(address)} to", choices)
            self.ask(pick, lambda to: self.services.go(to) if to else None)

    def action_copy(self) -> None:
        if items := self._items_to_copy():
            copy(self, items[0])

    def action_export(self) -> None:
        if items := self._items_to_copy():
            export(self, items)

    def action_retry(self) -> None:
        self.retry_failed()
        self.reload()
        self.services.check_now()

    def on_field_changed(self, event: Field.Changed) -> None:
        if isinstance(event.field, FilterField):
            self.filter_changed(event.field.value)

    def on_filter_field_left(self) -> None:
        self.enter()

    def _items_to_copy(self) -> Sequence[Copyable]:
        if not (items := self.copyables()):
            self.say("There is nothing here to copy or save.", tones.WARN)
        return items

    def _leave_action(self) -> Callable[[], None] | None:
        split, field = self._part(Split), self._part(FilterField)
        if split and split.zoomed:
            return split.toggle_zoom
        if split and split.in_detail:
            return split.show_list
        return field.action_clear if field and field.value else None

    def _tabs(self) -> Tabs | None:
        """The tabs on screen; of several, those on the side that has the focus."""
        shown = [tabs for tabs in self._all_parts(Tabs) if all(n.display for n in tabs.ancestors_with_self)]
        focus = self.screen.focused.ancestors if self.screen.focused else []
        return next((tabs for tabs in shown if tabs.parent in focus), shown[-1] if shown else None)

    def _part(self, kind: type[W]) -> W | None:
        return next((part for part in self._all_parts(kind) if part.display), None)

    def _all_parts(self, kind: type[W]) -> list[W]:
        # Every key asks for these many times over.
        if not self._known_parts.get(kind) or not all(part.is_attached for part in self._known_parts[kind]):
            self._known_parts[kind] = self.walk_children(kind, method="breadth")
        return self._known_parts[kind]


def _brief(address: Address) -> str:
    """Cut the start of a long path or goal id, so that the file name and the number stay on screen."""
    target = address.target
    if address.kind in ("trace", "strand", "conversation") and len(target) > _LONGEST_TARGET:
        target = "…" + target[1 - _LONGEST_TARGET :]
    return str(address._replace(target=target))
