"""A child's connection to the host."""

import _socket
import _thread
import json
import marshal
import os
from collections.abc import Callable, Sequence
from typing import Any

from . import wire

_ERRORS: dict[str, Callable[[str], Exception]] = {
    "invalid": ValueError,
    "unresolved": lambda text: _socket.gaierror(_socket.EAI_NONAME, text),
}


class HostChannel:
    """Frames over a socket, or over two pipes where there is no fork server."""

    def __init__(self, reader: int, writer: int, sock: _socket.socket | None = None) -> None:
        self._reader, self._writer, self._sock = reader, writer, sock
        self._lock = _thread.RLock()

    def send(self, kind: bytes, value: object, descriptors: Sequence[int] = ()) -> None:
        payload = json.dumps(value).encode()
        if self._sock and descriptors:
            wire.send_with(self._sock, wire.frame(kind, payload), descriptors)
        else:
            self.write(wire.frame(kind, payload))

    def write(self, data: bytes) -> None:
        with self._lock:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(self._writer, rest) :]

    def receive(self) -> tuple[bytes, list[int]]:
        """The next frame and any descriptors. When the host has gone, this process ends."""
        head, descriptors = wire.receive_with(self._sock, wire.HEADER.size) if self._sock else (b"", [])
        _, size = wire.HEADER.unpack(head + self._read(wire.HEADER.size - len(head)))
        return self._read(size), descriptors

    def is_quiet(self) -> bool:
        """Whether the host has sent nothing yet."""
        if self._sock is None:
            return False
        try:
            self._sock.recv(1, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
        except BlockingIOError:
            return True
        return False

    def message(self) -> Any:
        return marshal.loads(self.receive()[0])

    def ask(self, *request: object) -> tuple[Any, list[int]]:
        """Have the host do something. Its refusal or failure is raised here."""
        with self._lock:
            self.send(wire.REQUEST, request)
            payload, descriptors = self.receive()
        code, value = marshal.loads(payload)
        if code is None:
            return value, descriptors
        if isinstance(code, str):
            raise _ERRORS[code](value)
        raise OSError(code, value)

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            if not (part := os.read(self._reader, min(size, 1 << 18))):
                os._exit(0)
            parts.append(part)
            size -= len(part)
        return b"".join(parts)
