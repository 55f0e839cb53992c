"""Named actions. One table for each widget defines its keys, footer, help and palette entries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textual.dom import DOMNode


@dataclass(frozen=True)
class Action:
    """It runs the method `action_VERB` of the widget that lists it."""

    verb: str
    keys: str
    """Separated by spaces: a character as it is typed, or a name such as `ctrl+r`, `enter`, `space`."""
    label: str
    """A word or two, for the footer."""
    help: str
    """What it does, for help and the palette."""
    footer: int = 0
    """Its rank in the footer, lowest first; 0 keeps it out. Ranks under 10 are for a pane's own verbs."""
    palette: bool = True


class Actions:
    """The actions of one widget, pane or dialog, which holds them as its `ACTIONS`."""

    def __init__(self, scope: str, title: str, *rows: Action, terms: Mapping[str, str] | None = None) -> None:
        """`terms` are the words on its screen that help explains."""
        self.terms = terms or {}
        self.scope = scope
        self.title = title
        self.rows = rows

    def name(self, action: Action) -> str:
        """What the keymap calls `action`."""
        return f"{self.scope}.{action.verb}"


@dataclass(frozen=True)
class BoundAction:
    """An action, the widget that would run it, and the keys that reach it from the current focus."""

    owner: DOMNode
    actions: Actions
    action: Action
    keys: tuple[str, ...]
    bound: tuple[str, ...]
    """`keys`, plus those that the focused field takes as text."""

    @property
    def name(self) -> str:
        return self.actions.name(self.action)

    @property
    def label(self) -> str:
        """The action's label, unless the owner's `label_of(verb)` has a better one."""
        return self._call_hook("label_of") or self.action.label

    @property
    def rank(self) -> int:
        """Its rank in the footer, unless the owner's `footer_rank(verb)` has another for now."""
        rank = self._call_hook("footer_rank")
        return self.action.footer if rank is None else int(rank)

    def why_not(self) -> str | None:
        """Why it is disabled, from the owner's `why_not(verb)`."""
        return self._call_hook("why_not") or None

    def run(self) -> Any:
        return getattr(self.owner, f"action_{self.action.verb}")()

    def _call_hook(self, hook: str) -> Any:
        return getattr(self.owner, hook, lambda _verb: None)(self.action.verb)


def bound_actions(chain: Sequence[DOMNode], keymap: Mapping[str, tuple[str, ...]]) -> Iterator[BoundAction]:
    """The actions of `chain`, which runs outwards from the focus. The first to claim a key has it.

    An owner's `offers(verb)` can withdraw an action that has no meaning at present, which frees its keys.
    """
    takes = getattr(chain[0], "takes_key", lambda _key: False)
    claimed: set[str] = set()
    for owner in chain:
        applies = getattr(owner, "offers", lambda _verb: True)
        for actions in _declared(type(owner)):
            for action in actions.rows:
                if applies(action.verb):
                    wanted = keymap.get(actions.name(action), action.keys.split())
                    bound = tuple(key for key in wanted if key not in claimed)
                    claimed.update(bound)
                    keys = tuple(key for key in bound if not takes(key))
                    yield BoundAction(owner, actions, action, keys, bound)


def key_label(key: str) -> str:
    """A key as the screen names it."""
    return {"escape": "esc", "pageup": "pgup", "pagedown": "pgdn"}.get(key, key)


def _declared(kind: type) -> list[Actions]:
    return [vars(base)["ACTIONS"] for base in kind.__mro__ if "ACTIONS" in vars(base)]


MOVE = Actions(
    "move",
    "Moving",
    Action("down", "down j", "down", "Down a row", palette=False),
    Action("up", "up k", "up", "Up a row", palette=False),
    Action("page_down", "pagedown ctrl+d", "page down", "Down a page", palette=False),
    Action("page_up", "pageup ctrl+u", "page up", "Up a page", palette=False),
    Action("first", "home", "first", "To the start", palette=False),
    Action("last", "end G", "last", "To the end", palette=False),
)

FILTER = Actions(
    "filter",
    "Filter",
    Action("keep", "enter down", "keep", "Keep the filter and return to the list", footer=1, palette=False),
    Action("clear", "escape", "clear", "Clear the filter and return to the list", footer=2, palette=False),
)
