"""What the host does on a tool's behalf, outside the sandbox."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import usage
from rbforge_core.sandbox.newpaths import NewPaths
from rbforge_core.sandbox.records import RecordedRequest, Sections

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


HoldRequest = Callable[[RecordedRequest, Callable[[], bool]], str]
"""Asked before a request other than GET or HEAD is sent. It returns why not to send it, or "" to send it.

It may wait for a person, and the run's clock stops meanwhile. It must call its second argument several times
a second, which keeps the tool's client from timing out, and give up once that returns False.
"""


@dataclass(frozen=True)
class NetworkSettings:
    """What the gateway does with a request that the grant allows. By default it sends it."""

    stand_in: bool = False
    """Send nothing, and answer with the reply that one of `replies` got, else with 200 and `{}`."""
    live_reads: bool = False
    """Send GET and HEAD in spite of `stand_in`."""
    replies: Sequence[RecordedRequest] = ()
    hold: HoldRequest | None = None
    """With this, a staged run's requests are real too: those that it lets through."""
    hold_reads: bool = False
    """Ask `hold` about GET and HEAD as well."""


class HostServices:
    """Acts on the real files, network and memory. A subclass can send those effects somewhere else.

    The sandbox checks a section or a host name against the grant before it calls this object.
    """

    def __init__(self, sections: Sections | None = None, network: NetworkSettings | None = None) -> None:
        self.sections = sections
        self.network = network or NetworkSettings()
        #: Set for a rehearsal, which is never uncontained, and has the stand-in unless requests are held.
        self.staged: StagedView | None = None
        #: Set while a real run is recorded. It answers as `over_limit` does.
        self.write_check: Callable[[], str] | None = None

    def over_limit(self) -> str:
        """The limit that the run's writes have passed, if any. It is asked often while the tool runs."""
        if self.staged and any(usage.folder_exceeds(path, self.staged.most) for path in self.staged.folders):
            return f"{Limit.WRITE.describe()}, or made a folder that cannot be measured"
        return self.write_check() if self.write_check else ""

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
        """The gateway's onward connection. It is made in a thread, so the run may end meanwhile."""
        from rbforge_core.sandbox import hosts

        addresses = hosts.allowed_addresses(name, port, granted, self.resolve)
        return hosts.dial([] if has_ended() else addresses, port, deadline)
