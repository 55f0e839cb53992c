"""A workspace to try the workbench on, built by really running the engine."""

from rbforge_core.hosts.demo.build import build_demo, playing_slowly

__all__ = ["build_demo", "playing_slowly"]
