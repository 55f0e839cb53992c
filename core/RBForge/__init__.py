"""`forge_tool` and `run_forged_tool`, as programs written for RBForge call them."""

from rbforge_core import __version__
from rbforge_core.hosts.python_api import forge_tool, run_forged_tool

__all__ = ["__version__", "forge_tool", "run_forged_tool"]
