"""The error of RBForge's second API, in the module that its programs import it from."""

from rbforge_core.base.errors import InputError


class ToolSpecError(InputError):
    """A proposal failed its checks, and nothing was stored."""
