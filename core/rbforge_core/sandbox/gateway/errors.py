"""Why the gateway answered a request itself."""

from rbforge_core.sandbox.host_rules import HostRule


class RequestError(Exception):
    """A request could not be carried out. The tool gets `status` and the message."""

    def __init__(self, message: str, status: int = 502) -> None:
        super().__init__(message)
        self.status = status


class BlockedError(RequestError):
    """The request is not allowed. `needs` is the `hosts` item that would allow it, if any would."""

    def __init__(self, message: str, needs: HostRule | None = None) -> None:
        super().__init__(message, 403)
        self.needs = needs
