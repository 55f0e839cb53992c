"""The palette: actions, tools, runs, traces and addresses, from one field."""

from collections.abc import Sequence

from rbforge_core.base.addresses import Address, Link, parse_address
from rbforge_screens.common.dialogs import Choice, Pick
from rbforge_widgets.actions import Offer, key_label
from rbforge_widgets.rows import Column

_ROWS = 12


class Palette(Pick[Offer | Address]):
    def __init__(self, offers: Sequence[Offer]) -> None:
        choices = [_choice(offer) for offer in offers if offer.action.palette]
        hint = "an action, a tool, a run, a trace, or an address such as tool:NAME@2"
        super().__init__("Palette", choices, placeholder=hint, rows=_ROWS)
        self.list.columns = [Column(), Column(width=28)]
        self._searched = ""
        self._accepted = False

    def narrowed(self, text: str) -> list[Choice[Offer | Address]]:
        if address := parse_address(text):
            self._searched = text
            return [Choice(f"Go to {address}", address)]
        self.load(
            "find",
            lambda: self.workspace.find(text.strip()) if text.strip() else [],
            lambda links: self._found(text, links),
            lambda _cause: self._found(text, []),
        )
        return super().narrowed(text)

    def action_accept(self) -> None:
        # Typed ahead, `enter` comes before the names do.
        self._accepted = self._searched != self.field.value
        if not self._accepted:
            super().action_accept()

    def _found(self, text: str, links: Sequence[Link]) -> None:
        if text != self.field.value or not self.is_active:
            return
        self._searched = text
        places = [Choice[Offer | Address](label, to, str(to)) for label, to in links if to]
        exact = [one for one in places if isinstance(one.value, Address) and one.value.target == text.strip()]
        moved = self.list.index
        self.offer([*exact, *super().narrowed(text), *(one for one in places if one not in exact)])
        if not moved:
            self.list.select_index(0)
        if self._accepted:
            self.action_accept()


def _choice(offer: Offer) -> Choice[Offer | Address]:
    return Choice(offer.action.help, offer, " ".join(map(key_label, offer.keys[:2])), offer.why_not() or "")
