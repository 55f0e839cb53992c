"""The engine of RBForge Workbench. `docs/architecture.md` lists which of its names are public."""

__version__ = "0.1.0"
