"""What a hook or an adapter says of a failure that it will not pass on to its host."""

from rbforge_core.base.errors import RBForgeError, os_cause


def cause(error: Exception) -> str:
    if isinstance(error, OSError):
        return os_cause(error)
    return str(error) if isinstance(error, RBForgeError) else f"{type(error).__name__}: {error}"
