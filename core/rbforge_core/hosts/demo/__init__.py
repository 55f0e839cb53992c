"""A workspace to try the workbench on, built by really running the engine."""

from rbforge_core.hosts.demo.agents import FIRST_TOOL, HARMLESS_TOOL, MENDED_TOOL, LiveAgent
from rbforge_core.hosts.demo.story import build_demo, deny_held_call, tell_held_call

__all__ = [
    "FIRST_TOOL",
    "HARMLESS_TOOL",
    "MENDED_TOOL",
    "LiveAgent",
    "build_demo",
    "deny_held_call",
    "tell_held_call",
]
