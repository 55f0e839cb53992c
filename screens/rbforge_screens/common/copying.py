"""Copying and saving. A copy spells hidden characters out unless raw is asked for; a file is always raw."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.limits import KB, size_text
from rbforge_core.base.visible import count_hidden, visible
from rbforge_screens.common.actions import PANE
from rbforge_screens.common.dialogs import Choice, Pick, Prompt
from rbforge_screens.common.engine_client import EngineClient
from rbforge_widgets import tones
from rbforge_widgets.text import counted

# Terminals drop longer OSC 52 requests silently.
_MOST_COPIED = 512 * KB


class Copyable(NamedTuple):
    """Something to copy or save: what it is, its raw text, and a file name to suggest."""

    label: str
    text: str
    file_name: str
    data: bytes | None = None
    """A file that is not text, which can only be saved."""


def copy(owner: EngineClient, item: Copyable, *, raw: bool = False) -> None:
    other = owner.key_for(PANE, "export")
    if len(item.text) > _MOST_COPIED:
        owner.say(
            f"Over {size_text(_MOST_COPIED)}, too much to copy. {other} saves it to a file.", tones.WARN
        )
        return
    text = item.text if raw else visible(item.text.replace("\r\n", "\n"), multiline=True)
    owner.app.copy_to_clipboard(_encoded(text).decode())
    if not raw and (hidden := count_hidden(item.text)):
        spelled = counted(hidden, "hidden character")
        owner.say(f"Copied {item.label} with {spelled} spelled out. {other} for raw.", tones.WARN)
    else:
        owner.say(f"Copied {item.label}. {other} saves to a file.")


def export(owner: EngineClient, items: Sequence[Copyable]) -> None:
    """Offer each way to take each item."""
    choices: list[Choice[Callable[[], None]]] = []
    for item in items:
        choices.append(
            Choice(f"Save {item.label} to a file", partial(_ask_where, owner, item), item.file_name)
        )
        if item.data is None:
            choices.append(Choice(f"Copy {item.label}", partial(copy, owner, item)))
        if hidden := count_hidden(item.text[:_MOST_COPIED]):
            detail = f"with {counted(hidden, 'hidden character')}"
            choices.append(Choice(f"Copy {item.label} raw", partial(copy, owner, item, raw=True), detail))
    owner.ask(Pick("Save or copy", choices), lambda take: take())


def _ask_where(owner: EngineClient, item: Copyable) -> None:
    def save(name: str) -> None:
        data = _encoded(item.text) if item.data is None else item.data
        owner.act(lambda: _write_new(name, data), lambda path: owner.say(f"Saved {path}", tones.GOOD))

    suggested = "".join(c if c.isalnum() or c in "._-" else "_" for c in item.file_name).lstrip(".")
    owner.ask(Prompt(f"Save {item.label} as", suggested), save)


def _write_new(name: str, data: bytes) -> Path:
    try:
        path = Path(name).expanduser().absolute()
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        raise RefusedError(f"{name or '.'} exists and was left as it is; choose another name") from None
    except (ValueError, RuntimeError) as error:
        raise InputError(f"cannot save as {name}: {error}") from None
    return path


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
