"""The errors that users are meant to read. Any other exception is a bug."""


class RBForgeError(Exception):
    """An operation failed or was refused. The message names the cause and, where there is one, the remedy."""

    exit_code = 1


class InputError(RBForgeError, ValueError):
    """What the caller gave cannot be used."""

    exit_code = 2


class LimitError(InputError):
    """Input is past a stated limit."""


class RefusedError(RBForgeError):
    """The request is well formed, but the rules do not allow it."""


class NotFoundError(RBForgeError, KeyError):
    """Nothing has that name or id."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return str(self.args[0])


def os_cause(error: OSError) -> str:
    """An operating-system error in plain words, with the path that it is about."""
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


def error_text(error: Exception) -> str:
    """Any error in words for a person or a model. One that we did not expect keeps its type's name."""
    if isinstance(error, OSError):
        return os_cause(error)
    return str(error) if isinstance(error, RBForgeError) else f"{type(error).__name__}: {error}"
