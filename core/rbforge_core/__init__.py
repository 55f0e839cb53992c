"""The engine of RBForge Workbench. `docs/architecture.md` lists which of its names are public.

The names of RBForge's second API load the whole engine, so each is imported at its first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rbforge_core.forge import ForgeResult, forge_tool
    from rbforge_core.validation import ToolSpecError

__all__ = ["ForgeResult", "ToolSpecError", "__version__", "forge_tool"]
__version__ = "0.2.0"

_MODULE_OF = {"ForgeResult": "forge", "forge_tool": "forge", "ToolSpecError": "validation"}


def __getattr__(name: str) -> object:
    if name in ("harness", "validation"):
        return import_module(f"{__name__}.{name}")
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
