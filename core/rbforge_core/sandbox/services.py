"""What the host does on a tool's behalf, outside the sandbox."""

import errno
import socket
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import usage
from rbforge_core.sandbox.newpaths import NewPaths
from rbforge_core.sandbox.records import Sections

if TYPE_CHECKING:
    from rbforge_core.sandbox.supervisor import Supervisor


class StagedView(NamedTuple):
    """How a rehearsal sees the files. `folders` take its writes, and each may grow to `most` bytes.

    An overlay has `namespaces` for the child to enter and a handle on their `root`. A copy may have a `home`.
    """

    folders: tuple[str, ...] = ()
    most: int = 0
    namespaces: tuple[int, ...] = ()
    root: int | None = None
    home: str = ""


class HostServices:
    """Acts on the real files, network and memory. A subclass can send those effects somewhere else.

    The sandbox checks a section or a host name against the grant before it calls this object.
    """

    def __init__(self, sections: Sections | None = None) -> None:
        self.sections = sections
        #: Set for a rehearsal, which is never uncontained and reaches no real network.
        self.staged: StagedView | None = None

    def over_limit(self) -> str:
        """The limit that the run's writes have passed, if any. It is asked often while the tool runs."""
        if self.staged and any(usage.folder_exceeds(path, self.staged.most) for path in self.staged.folders):
            return f"{Limit.STAGING.describe()}, or made a folder that cannot be measured"
        return ""

    def new_paths(self) -> NewPaths:
        """What creates the granted paths that do not exist yet. It is closed when the run ends."""
        return NewPaths(self.staged.root if self.staged else None)

    def supervisor(self, listener: int, pid: int, writable: Sequence[str]) -> "Supervisor":
        """What answers the system calls that seccomp passes to the host, such as chmod."""
        from rbforge_core.sandbox.supervisor import Supervisor

        return Supervisor(listener, pid, writable, self.staged.root if self.staged else None)

    def resolve(self, name: str, port: int) -> Sequence[str]:
        return [str(info[4][0]) for info in socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)]

    def connect(
        self, name: str, port: int, granted: Sequence[str], deadline: float, has_ended: Callable[[], bool]
    ) -> socket.socket:
        """The connection to hand to the tool. It is made in a thread, so the run may end meanwhile."""
        from rbforge_core.sandbox import hosts

        if self.staged:
            raise ConnectionRefusedError(errno.ECONNREFUSED, "a rehearsal does not reach the network")
        addresses = hosts.allowed_addresses(name, port, granted, self.resolve)
        return hosts.dial([] if has_ended() else addresses, port, deadline)
