"""Sockets for a tool that can make none: the host checks, and hands over one that leads to its gateway.

This only makes ordinary clients work. Code that bypasses it is stopped by seccomp.
"""

import _socket
import errno
import os
from typing import Any

from .channel import HostChannel

RealSocket = _socket.socket
_real_getaddrinfo, _real_gethostbyname = _socket.getaddrinfo, _socket.gethostbyname
_INTERNET = (-1, _socket.AF_INET, _socket.AF_INET6)
_channel: HostChannel | None = None
_TRUST_VARIABLES = "SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS"


def install() -> None:
    """Stand in for the C socket type. Must come before `socket` is imported, which subclasses it."""
    vars(_socket).update(socket=_Socket, getaddrinfo=_getaddrinfo, gethostbyname=_gethostbyname)


def route_through(channel: HostChannel) -> None:
    global _channel
    _channel = channel


def trust(certificates: str, scratch: str) -> None:
    """Make TLS clients, in this process and in the programs that it starts, trust these authorities."""
    path = os.path.join(scratch, ".certificates.pem")
    with open(path, "w") as file:
        file.write(certificates)
    os.environ.update(dict.fromkeys(_TRUST_VARIABLES.split(), path))


class _Socket(RealSocket):
    """Until it connects, this is one end of a socket pair whose other end is closed."""

    __slots__ = ("_options",)

    def __init__(self, family: int = -1, type: int = -1, proto: int = -1, fileno: Any = None) -> None:
        self._options: list[tuple[Any, ...]] | None = None
        if _channel and fileno is None and family in _INTERNET and type in (-1, _socket.SOCK_STREAM):
            end, other = _socket.socketpair()
            other.close()
            family, type, proto, fileno = max(family, _socket.AF_INET), _socket.SOCK_STREAM, 0, end.detach()
            self._options = []
        super().__init__(family, type, proto, fileno)

    def setsockopt(self, *option: Any) -> None:
        if self._options is None:
            super().setsockopt(*option)
        else:
            self._options.append(option)

    def bind(self, address: Any) -> None:
        if self._options is not None:
            raise PermissionError(errno.EPERM, "a tool cannot listen or choose its own address")
        super().bind(address)

    def connect(self, address: Any) -> None:
        if _channel is None or self._options is None:
            super().connect(address)
            return
        _, (connected,) = _channel.ask("connect", _text(address[0]), int(address[1]), self.gettimeout())
        os.dup2(connected, self.fileno(), inheritable=False)
        os.close(connected)
        os.set_blocking(self.fileno(), self.gettimeout() is None)
        options, self._options = self._options, None
        for option in options:
            try:
                super().setsockopt(*option)
            except PermissionError:
                # Tuning that seccomp does not allow is no reason to drop the connection.
                continue

    def connect_ex(self, address: Any) -> int:
        try:
            self.connect(address)
        except OSError as error:
            return error.errno or errno.EIO
        return 0


def _getaddrinfo(host: Any, port: Any, *hints: Any, **named: Any) -> Any:
    """The name stands in for its addresses, since only the host may resolve it."""
    if _channel is None:
        return _real_getaddrinfo(host, port, *hints, **named)
    number = {"http": 80, "https": 443}.get(_text(port)) or int(port or 0)
    name = _text(host or "localhost")
    _channel.ask("reach", name, number)
    return [(_socket.AF_INET, _socket.SOCK_STREAM, _socket.IPPROTO_TCP, "", (name, number))]


def _gethostbyname(host: str) -> str:
    return str(_getaddrinfo(host, 0)[0][4][0]) if _channel else _real_gethostbyname(host)


def _text(value: object) -> str:
    return value.decode("ascii", "replace") if isinstance(value, bytes) else str(value)
