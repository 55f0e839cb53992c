"""A workspace to try the workbench on, built by really running the engine."""

from rbforge_core.hosts.demo.build import build_demo, goal_in_background

__all__ = ["build_demo", "goal_in_background"]
