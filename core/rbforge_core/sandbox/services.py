"""What the host does on a tool's behalf, outside the sandbox."""

import socket
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from rbforge_core.sandbox.newpaths import NewPaths
from rbforge_core.sandbox.records import Sections

if TYPE_CHECKING:
    from rbforge_core.sandbox.supervisor import Supervisor


class HostServices:
    """Acts on the real files, network and memory. A subclass can send those effects somewhere else.

    The sandbox checks a section or a host name against the grant before it calls this object.
    """

    def __init__(self, sections: Sections | None = None) -> None:
        self.sections = sections

    def new_paths(self) -> NewPaths:
        """What creates the granted paths that do not exist yet. It is closed when the run ends."""
        return NewPaths()

    def supervisor(self, listener: int, pid: int, writable: Sequence[str]) -> "Supervisor":
        """What answers the system calls that seccomp passes to the host, such as chmod."""
        from rbforge_core.sandbox.supervisor import Supervisor

        return Supervisor(listener, pid, writable)

    def resolve(self, name: str, port: int) -> Sequence[str]:
        return [str(info[4][0]) for info in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)]

    def connect(
        self, name: str, port: int, granted: Sequence[str], deadline: float, has_ended: Callable[[], bool]
    ) -> socket.socket:
        """The connection to hand to the tool. It is made in a thread, so the run may end meanwhile."""
        from rbforge_core.sandbox import hosts

        addresses = hosts.allowed_addresses(name, port, granted, self.resolve)
        return hosts.dial([] if has_ended() else addresses, port, deadline)
