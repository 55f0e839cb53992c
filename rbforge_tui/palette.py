"""The palette: actions, tools, runs, traces and addresses, from one field."""

from collections.abc import Sequence
from heapq import nsmallest
from typing import TYPE_CHECKING

from rbforge_core.base.addresses import Address, Link, parse_address
from rbforge_screens.common.dialogs import Choice, Pick
from rbforge_widgets.actions import BoundAction, key_label

if TYPE_CHECKING:
    from rbforge_core.workspace import Workspace

PaletteChoice = Choice[BoundAction | Address]

_ROWS = 12
_MOST_FOUND = 50
_RECENT = 200


class Palette(Pick[BoundAction | Address]):
    def __init__(self, offers: Sequence[BoundAction]) -> None:
        choices = [_choice(offer) for offer in offers if offer.action.palette]
        choices.sort(key=lambda choice: bool(choice.why_not))
        hint = "an action, a tool, a run, a trace, or an address such as tool:NAME@2"
        super().__init__("Palette", choices, placeholder=hint, rows=_ROWS)
        self._places: Sequence[Link] | None = None

    def on_mount(self) -> None:
        self.load("places", lambda: _places(self.workspace), self._found, self._not_found)

    def narrowed(self, text: str) -> list[PaletteChoice]:
        text = text.strip()
        if address := parse_address(text):
            return [Choice(f"Go to {address}", address)]
        words = text.casefold().split()
        links = self._places if words and self._places else ()
        for word in words:
            links = [link for link in links if word in f"{link.label} {link.address}".casefold()]
        best = nsmallest(_MOST_FOUND, links, key=lambda link: not link.label.startswith(text))
        places = [(to.target == text, PaletteChoice(label, to, str(to))) for label, to in best if to]
        # A whole name or id comes first, then actions, then the other places.
        exact = [entry for whole, entry in places if whole]
        return [*exact, *super().narrowed(text), *(entry for whole, entry in places if not whole)]

    def ready_for(self, verb: str) -> bool:
        return verb != "accept" or self._places is not None or bool(parse_address(self.field.value))

    def _found(self, places: Sequence[Link]) -> None:
        self._places = places
        untouched = self.list.index == 0
        self.offer(self.narrowed(self.field.value))
        if untouched:
            self.list.select_index(0)

    def _not_found(self, cause: str) -> None:
        self.say(f"Only actions are listed: {cause}")
        self._found(())


def _choice(offer: BoundAction) -> PaletteChoice:
    return Choice(offer.action.help, offer, " ".join(map(key_label, offer.bound[:2])), offer.why_not() or "")


def _places(workspace: "Workspace") -> list[Link]:
    tools = [Link(tool.name, Address("tool", tool.name)) for tool in workspace.tools()]
    runs = [
        Link(f"run {run.id} of {run.name}, {run.outcome}", Address("run", str(run.id)))
        for run in workspace.runs(limit=_RECENT)
    ]
    goals = [
        Link(f"trace of {goal.goal[:200]}", Address("trace", goal.goal_id))
        for goal in workspace.goals.recent(_RECENT)
    ]
    files = [Link(name, Address("trace", name)) for name in workspace.traces.file_names()]
    return tools + runs + goals + files
