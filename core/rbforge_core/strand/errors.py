"""What can go wrong with a persona, an event or a strand, each with the code that programs see."""

from typing import Any

from rbforge_core.base.errors import InputError, RBForgeError, RefusedError


class StrandError(RBForgeError):
    """A failure with a `code`, and the `path` of the field at fault where there is one."""

    code = "strand"

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(f"{path}: {message}" if path else message)
        self.message = message
        self.path = path


class PersonaError(StrandError, InputError):
    """The persona cannot be used."""

    code = "persona"


class UnsupportedError(PersonaError):
    """The persona may be valid, but needs more than this engine implements."""


class EventError(StrandError, InputError):
    """The event was refused whole; nothing was written."""

    code = "event"


class StateError(StrandError, InputError):
    """The state is damaged, or belongs to another persona or seed."""

    code = "state"


class LogError(StrandError, InputError):
    """The strand cannot be read or continued."""


class LockedError(StrandError, RefusedError):
    """Another writer holds the strand."""

    code = "locked"
    exit_code = 4


class HaltedError(StrandError, RefusedError):
    """The strand is paused or retired; `code` says which."""

    exit_code = 4

    def __init__(self, message: str, status: str = "paused") -> None:
        super().__init__(message)
        self.code = status


class DivergenceError(StrandError):
    """A line does not follow from the lines before it."""


def error_object(error: RBForgeError) -> dict[str, Any]:
    """`error` as programs get it: `{"error": {"code", "path", "message"}}`."""
    if isinstance(error, StrandError):
        return {"error": {"code": error.code, "path": error.path, "message": error.message}}
    return {"error": {"code": "input", "path": "", "message": str(error)}}
