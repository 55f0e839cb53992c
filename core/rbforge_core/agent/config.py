"""`.rx/config.toml`. It lies in the workspace, where an agent can write, so it can add no power."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rbforge_core.agent.interfaces import Warn
from rbforge_core.agent.settings import GoalSettings
from rbforge_core.base.errors import InputError
from rbforge_core.base.files import read_text

CONFIG = ".rx/config.toml"
_KINDS: dict[str, dict[str, type]] = {
    "tools": {"enabled": list, "disabled": list},
    "cli_defaults": {
        "max_iterations": int,
        "model_name": str,
        "auto_commit": bool,
        "debug_log": str,
        "tool_verbose": bool,
    },
}
_WORDS = {list: "a list of names", int: "a whole number", str: "text", bool: "true or false"}


@dataclass(frozen=True)
class AgentConfig:
    """`debug_log` is as written: open it with `DebugLog(..., trusted=False)`."""

    settings: GoalSettings = field(default_factory=GoalSettings)
    auto_commit: bool = False
    debug_log: str | None = None
    tool_verbose: bool = False


def read_config(folder: Path, warn: Warn) -> AgentConfig:
    """The workspace's configuration. One that is missing or invalid gives the defaults."""
    path = folder / CONFIG
    if not os.path.lexists(path):
        return AgentConfig()
    try:
        if not path.is_file():
            raise InputError("it is not a regular file")
        values = _known(tomllib.loads(read_text(path)), warn)
        settings = GoalSettings(
            max_iterations=values.get("max_iterations", GoalSettings.max_iterations),
            model=values.get("model_name", "").strip() or None,
            tools=values.get("enabled"),
            disabled_tools=values.get("disabled", ()),
        )
    except (ValueError, RecursionError) as error:
        warn(f"{CONFIG} is invalid, so the defaults are used: {error}")
        return AgentConfig()
    debug_log = values.get("debug_log", "").strip() or None
    return AgentConfig(
        settings, values.get("auto_commit", False), debug_log, values.get("tool_verbose", False)
    )


def configured_settings(folder: Path, warn: Warn) -> GoalSettings:
    """The settings that the workspace's configuration gives a new goal."""
    return read_config(folder, warn).settings


def _known(document: dict[str, Any], warn: Warn) -> dict[str, Any]:
    values = {}
    for section, table in document.items():
        if section not in _KINDS:
            warn(f"{CONFIG}: {section:.80} is not a setting of this file, and is ignored")
            continue
        if not isinstance(table, dict):
            raise InputError(f"{section} must be a table")
        for key, value in table.items():
            if (kind := _KINDS[section].get(key)) is None:
                warn(f"{CONFIG}: {section}.{key:.80} is not a setting of this file, and is ignored")
            elif type(value) is kind:
                values[key] = value
            else:
                raise InputError(f"{section}.{key} must be {_WORDS[kind]}")
    return values
