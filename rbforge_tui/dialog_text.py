"""What the app's reading dialogs hold: help, the rbmem calls and the recent messages."""

import shlex
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from textual.content import Content

from rbforge_core.base.clock import age
from rbforge_widgets import tones
from rbforge_widgets.actions import BoundAction, key_label
from rbforge_widgets.code import text_view
from rbforge_widgets.lines import Line, heading, labelled, line
from rbforge_widgets.text import dotted, fit, safe, styled

if TYPE_CHECKING:
    from rbforge_core.rbmem import Call

_KEYS_WIDTH = 17
_LISTED_FIRST = ("app.go_back", "app.palette", "app.jump", "app.quit")


def help_lines(offers: Sequence[BoundAction]) -> list[Line]:
    """The pane's or dialog's own keys first, then the shared ones."""
    shared = ("pane", "dialog", "move", "app")
    ordered = sorted(offers, key=lambda one: shared.index(s) if (s := one.actions.scope) in shared else -1)
    # The way out would otherwise be the last row of a long list.
    first = [offer for offer in offers if offer.name in _LISTED_FIRST and offer.keys]
    hints = [styled((key_label(_key_for_any_focus(offer)), tones.KEY), f" {offer.label}") for offer in first]
    lines = [line(("In every pane: ", tones.QUIET), dotted(*hints))] if hints else []
    if any(offer.actions.terms for offer in offers):
        lines.append(line(("Further down, WORDS explains the terms and signs on this screen.", tones.QUIET)))
    for title, group in groupby(ordered, lambda offer: offer.actions.title):
        own = list(group)
        lines += [heading(title), *(_help_row(offer) for offer in own if offer.keys), Line()]
        if terms := own[0].actions.terms:
            rows = (
                labelled(safe(f" {word}", tones.STRONG), terms[word], width=_KEYS_WIDTH + 1) for word in terms
            )
            lines += [heading("Words"), *rows, Line()]
    return [
        *lines,
        line(("The palette finds these actions and more. keymap.yaml changes the keys.", tones.QUIET)),
    ]


def call_lines(calls: Sequence["Call"]) -> list[Line]:
    lines = [line((f"{'AGO':>4}  {'EXIT':<6}{'TIME':>9}  COMMAND", tones.QUIET))]
    for call in reversed(calls):
        code = "none" if call.exit_code is None else str(call.exit_code)
        columns = styled(
            (f"{age(call.at):>4}  ", tones.QUIET),
            (f"{code:<6}", tones.GOOD if call.exit_code == 0 else tones.ALARM),
            f"{call.duration_ms:>6,.0f} ms  ",
        )
        lines.append(Line(safe(shlex.join(map(str, call.argv)), limit=600), columns))
        if call.error:
            lines += text_view(call.error, limit=2000)
    about = line("rbmem is the program that searches and checks the memory file.")
    return [about, *lines] if calls else [about, line("No rbmem call has been made yet.")]


def message_lines(messages: Iterable[tuple[str, Content]]) -> list[Line]:
    lines = [labelled(f"{age(at):>4}", text, width=6) for at, text in messages]
    return lines or [line("No messages yet.")]


def _key_for_any_focus(offer: BoundAction) -> str:
    """A field takes plain characters as text, so a longer key such as ctrl+q is preferred."""
    return next((key for key in offer.keys if key.startswith("ctrl+")), offer.keys[0])


def _help_row(offer: BoundAction) -> Line:
    why_not = offer.why_not()
    keys = safe(" ".join(map(key_label, offer.keys)), tones.QUIET if why_not else tones.KEY)
    text = (
        safe(f"{offer.action.help} (not now: {why_not})", tones.QUIET) if why_not else safe(offer.action.help)
    )
    return Line(text, fit(keys.pad_left(1), _KEYS_WIDTH) + " ")
