"""Carrying the user's pip settings over to uv, which does not read them."""

import configparser
import os
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from platformdirs import site_config_dir, user_config_dir

_UV_CHOICES = (
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_CONFIG_FILE",
)
_UV_KEYS = {"index", "index-url", "extra-index-url", "find-links", "no-index"}


def from_pip() -> tuple[list[str], dict[str, str]]:
    """uv's options and variables for the index that pip would use, unless uv has been given one itself.

    Addresses go in variables, because they may hold passwords and anyone can read a command line.
    """
    settings = _pip_settings()
    variables = {"SSL_CERT_FILE": settings.get("cert", "")}
    options = []
    if not _uv_has_an_index():
        variables |= {
            "UV_INDEX_URL": " ".join(_places(settings.get("index-url", ""))),
            "UV_EXTRA_INDEX_URL": " ".join(_places(settings.get("extra-index-url", ""))),
            "UV_FIND_LINKS": ",".join(_places(settings.get("find-links", ""))),
            # Like pip, look in the next index when one has no release that fits.
            "UV_INDEX_STRATEGY": "unsafe-first-match" if "extra-index-url" in settings else "",
            "UV_INSECURE_HOST": " ".join(settings.get("trusted-host", "").split()),
        }
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on") and "UV_FIND_LINKS" in (
        variables.keys() | os.environ.keys()
    ):
        options.append("--no-index")
    return options, {name: value for name, value in variables.items() if value}


def _uv_has_an_index() -> bool:
    import tomllib

    if any(map(os.environ.get, _UV_CHOICES)):
        return True
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    for folder in (home, "/etc/xdg", "/etc"):
        # uv itself reports a file that it cannot read.
        with suppress(OSError, ValueError), open(os.path.join(folder, "uv", "uv.toml"), "rb") as file:
            settings = tomllib.load(file)
            if _UV_KEYS & {*settings, *settings.get("pip", ())}:
                return True
    return False


def _pip_settings() -> dict[str, str]:
    # Not a virtual environment's pip.conf, which may lie in the workspace.
    folders = [
        *site_config_dir("pip", multipath=True).split(os.pathsep),
        "/etc",
        os.path.expanduser("~/.pip"),
        user_config_dir("pip"),
    ]
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    files = [] if chosen == os.devnull else [*(os.path.join(one, "pip.conf") for one in folders), chosen]
    parser = configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        parser.read(filter(os.path.isabs, files), encoding="utf-8-sig")
    items = [item for part in ("global", "install") if part in parser for item in parser.items(part)]
    items += [(name[4:].lower(), value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.replace("_", "-"): value for key, value in items}


def _places(setting: str) -> list[str]:
    """Leaves out a missing folder, as pip does, and a relative one, which could be in the workspace."""
    kept = []
    for place in map(os.path.expanduser, setting.split()):
        parts = urlsplit(place)
        path = unquote(parts.path) if parts.scheme == "file" else place
        if parts.scheme in ("http", "https") or (os.path.isabs(path) and os.path.exists(path)):
            kept.append(place)
    return kept
