"""Sockets for the programs that a tool starts. They are made here, already connected to the gateway."""

import errno
import os
import socket
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox.gateway.errors import BlockedError
from rbforge_core.sandbox.gateway.loopback import loopback_pair
from rbforge_core.sandbox.gateway.request import Destination

if TYPE_CHECKING:
    from rbforge_core.sandbox.gateway.gateway import Gateway

_MOST_UNCONNECTED = 64


class ProgramSockets:
    """Answers `socket` and `connect`. The kernel never runs that `connect`, so it cannot aim a socket."""

    def __init__(self, gateway: "Gateway") -> None:
        self._gateway = gateway
        # The gateway's end of each socket that is not connected yet, by the inode of the program's end.
        self._unconnected: dict[int, socket.socket] = {}

    def create(self, blocking: bool, hand_over: Callable[[int], int]) -> int:
        """`hand_over` copies a descriptor into the program, and returns its number there."""
        if len(self._unconnected) >= _MOST_UNCONNECTED:
            self._unconnected.pop(next(iter(self._unconnected))).close()
        ours, theirs = loopback_pair()
        with theirs:
            self._unconnected[os.fstat(theirs.fileno()).st_ino] = ours
            theirs.setblocking(blocking)
            return hand_over(theirs.fileno())

    def connect(self, inode: int, address: bytes) -> None:
        """`address` is a `sockaddr`: the proxy's or, from a program that ignores proxies, a server's."""
        if inode not in self._unconnected:
            raise OSError(errno.EPERM, "")
        destination = _destination(address)
        if (destination.name, destination.port) == wire.PROXY_ADDRESS:
            self._gateway.serve(self._unconnected.pop(inode), None)
            return
        try:
            self._gateway.check_connection(destination)
        except BlockedError as error:
            self._gateway.note(error)
            raise OSError(errno.EACCES, "") from None
        self._gateway.serve(self._unconnected.pop(inode), destination)

    def close(self) -> None:
        while self._unconnected:
            self._unconnected.popitem()[1].close()


def _destination(address: bytes) -> Destination:
    (family,), (port,) = struct.unpack_from("H", address), struct.unpack_from("!H", address, 2)
    if family not in (socket.AF_INET, socket.AF_INET6) or not port:
        raise OSError(errno.EPERM, "")
    if family == socket.AF_INET:
        return Destination(socket.inet_ntop(family, address[4:8]), port)
    return Destination.parse(f"[{socket.inet_ntop(family, address[8:24])}]:{port}")
