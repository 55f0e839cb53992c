"""The built-in agent: a small kernel, append-only events, and goals that any transport can drive."""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports

if TYPE_CHECKING:
    from rbforge_core.agent.config import configured_settings, read_config
    from rbforge_core.agent.events import EVENT_FORMAT, Event, Goal
    from rbforge_core.agent.goals import Goals
    from rbforge_core.agent.interfaces import Model, Observer, Reply, Request
    from rbforge_core.agent.models.choosing import choose_model
    from rbforge_core.agent.models.scripted import ScriptedModel
    from rbforge_core.agent.narration import narrate
    from rbforge_core.agent.observers.auto_commit import AutoCommit
    from rbforge_core.agent.observers.debug_log import DebugLog
    from rbforge_core.agent.replay_entries import trace_entries
    from rbforge_core.agent.settings import GoalSettings, Powers
    from rbforge_core.agent.stores import MemoryStore
else:
    # Reading a trace should not load what runs one.
    __getattr__ = late_exports(
        __name__,
        {
            "config": ["configured_settings", "read_config"],
            "events": ["EVENT_FORMAT", "Event", "Goal"],
            "goals": ["Goals"],
            "models.choosing": ["choose_model"],
            "models.scripted": ["ScriptedModel"],
            "narration": ["narrate"],
            "observers.auto_commit": ["AutoCommit"],
            "observers.debug_log": ["DebugLog"],
            "interfaces": ["Model", "Observer", "Reply", "Request"],
            "replay_entries": ["trace_entries"],
            "settings": ["GoalSettings", "Powers"],
            "stores": ["MemoryStore"],
        },
    )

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
    "Observer",
    "Powers",
    "Reply",
    "Request",
    "ScriptedModel",
    "choose_model",
    "configured_settings",
    "narrate",
    "read_config",
    "trace_entries",
]
