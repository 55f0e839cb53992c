"""The user's settings and keymap: two YAML files in the state folder."""

import re
from dataclasses import asdict, dataclass, fields
from difflib import get_close_matches
from typing import Any

from rbforge_core.base.atomic import write_atomic
from rbforge_core.base.data import read_data
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import read_text
from rbforge_core.base.state import private_folder, state_folder

THEMES = ("dark", "light", "terminal")
Keymap = dict[str, tuple[str, ...]]

_VERSION = 1
_SETTINGS = "settings.yaml"
_KEYMAP = "keymap.yaml"
_SHORT_NAMES = {"esc": "escape", "pgup": "pageup", "pgdn": "pagedown", "return": "enter"}
_NAMED_KEY = re.compile(
    r"(?:(?:ctrl|shift|alt)\+)+[a-z0-9]|(?:(?:ctrl|shift|alt)\+)*"
    r"(?:f[0-9]{1,2}|enter|escape|space|tab|backspace|delete|insert|home|end|pageup|pagedown|up|down|left|right)"
)


@dataclass(frozen=True)
class Settings:
    theme: str = "dark"
    ascii: bool = False
    bell: bool = False


def read_settings() -> Settings:
    values = _read(_SETTINGS)
    names = [field.name for field in fields(Settings)]
    for name, value in values.items():
        if name not in names:
            raise InputError(f"{_SETTINGS}: there is no setting {name!r}; there are {', '.join(names)}")
        if name == "theme" and value not in THEMES:
            raise InputError(f"{_SETTINGS}: theme must be one of {', '.join(THEMES)}")
        if name != "theme" and not isinstance(value, bool):
            raise InputError(f"{_SETTINGS}: {name} must be true or false")
    return Settings(**values)


def save_settings(settings: Settings) -> None:
    """Raises `InputError` if the present file cannot be read, so that it is not overwritten."""
    read_settings()
    values = {"version": _VERSION, **asdict(settings)}
    text = "".join(f"{name}: {str(value).lower()}\n" for name, value in values.items())
    write_atomic(private_folder() / _SETTINGS, text.encode(), mode=0o600, durable=False)


def read_keymap() -> Keymap:
    """Action names to keys. `check_keymap` checks the names later, because it is slow."""
    keymap = {}
    for name, value in _read(_KEYMAP).items():
        listed = value if isinstance(value, list) else [] if value is None else [value]
        keymap[name] = tuple(_key(name, word) for item in listed for word in str(item).split())
    return keymap


def check_keymap(keymap: Keymap) -> None:
    """Refuse an action that does not exist, and a key that two actions of one scope would share."""
    from rbforge_tui.actions import table

    actions = table()
    for name, keys in keymap.items():
        if name not in actions:
            hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, actions, 1))
            raise InputError(f"{_KEYMAP}: there is no action {name!r}{hint}")
        for other, action in actions.items():
            shared = set(keys) & set(keymap.get(other, action.keys.split()))
            # Panes give one key to actions that are never offered together.
            shared -= set(actions[name].keys.split()) & set(action.keys.split())
            if shared and other != name and other.split(".")[0] == name.split(".")[0]:
                raise InputError(f"{_KEYMAP}: {name} and {other} both have the key {min(shared)}")


def _key(name: str, word: str) -> str:
    key = word if len(word) == 1 else _SHORT_NAMES.get(word.lower(), word.lower())
    if len(key) > 1 and not _NAMED_KEY.fullmatch(key):
        raise InputError(f"{_KEYMAP}: {name}: {word!r} is not a key; write one such as x, ctrl+x or f5")
    return key


def _read(name: str) -> dict[str, Any]:
    path = state_folder() / name
    values = read_data(path) if path.exists() and read_text(path).strip() else None
    if values is None:
        return {}
    if not isinstance(values, dict):
        raise InputError(f"{name} must hold lines of the form `name: value`")
    if values.pop("version", _VERSION) != _VERSION:
        raise InputError(f"{name} is not version {_VERSION} of its format; it may be from a newer release")
    return values
