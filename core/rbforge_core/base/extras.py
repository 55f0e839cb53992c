"""Optional dependencies."""

from importlib.util import find_spec

from rbforge_core.base.errors import RBForgeError


def require_extra(extra: str, *modules: str) -> None:
    """Refuse, with an install hint, unless all of `modules` can be imported."""
    for module in modules:
        try:
            found = find_spec(module) is not None
        except ModuleNotFoundError:
            found = False
        if not found:
            raise RBForgeError(f"{module} is not installed: in the checkout, run pip install '.[{extra}]'")
