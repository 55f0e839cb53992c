"""The built-in agent: a small kernel, append-only events, and goals that any transport can drive.

Names are imported on first use, so that reading a trace does not load what runs one.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rbforge_core.agent.config import configured_settings, read_config
    from rbforge_core.agent.events import EVENT_FORMAT, Event, Goal
    from rbforge_core.agent.goals import Goals
    from rbforge_core.agent.models.choosing import choose_model
    from rbforge_core.agent.models.scripted import ScriptedModel
    from rbforge_core.agent.observers.auto_commit import AutoCommit
    from rbforge_core.agent.observers.debug_log import DebugLog
    from rbforge_core.agent.parts import Model, Reply, Request
    from rbforge_core.agent.playback import trace_entries
    from rbforge_core.agent.settings import GoalSettings, Powers
    from rbforge_core.agent.stores import MemoryStore

_HOMES = {
    "config": ("configured_settings", "read_config"),
    "events": ("EVENT_FORMAT", "Event", "Goal"),
    "goals": ("Goals",),
    "models.choosing": ("choose_model",),
    "models.scripted": ("ScriptedModel",),
    "observers.auto_commit": ("AutoCommit",),
    "observers.debug_log": ("DebugLog",),
    "parts": ("Model", "Reply", "Request"),
    "playback": ("trace_entries",),
    "settings": ("GoalSettings", "Powers"),
    "stores": ("MemoryStore",),
}

__all__ = [
    "EVENT_FORMAT",
    "AutoCommit",
    "DebugLog",
    "Event",
    "Goal",
    "GoalSettings",
    "Goals",
    "MemoryStore",
    "Model",
    "Powers",
    "Reply",
    "Request",
    "ScriptedModel",
    "choose_model",
    "configured_settings",
    "read_config",
    "trace_entries",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
