"""`forge_tool` and `run_forged_tool`, as programs written for RBForge call them."""

from RBForge._api import forge_tool, run_forged_tool
from rbforge_core import __version__

__all__ = ["__version__", "forge_tool", "run_forged_tool"]
