"""Where a request is going, and what it asks for."""

import re
from typing import NamedTuple
from urllib.parse import unquote

import h11

from rbforge_core.sandbox.gateway.errors import RequestError
from rbforge_core.sandbox.host_rules import DEFAULT_PORTS, READING_METHODS, join_host, split_host

Headers = list[tuple[bytes, bytes]]

# Many servers act on the method that one of these names, in place of the real one.
_METHOD_OVERRIDES = (b"x-http-method-override", b"x-http-method", b"x-method-override")


class Destination(NamedTuple):
    """A host and port, and what is spoken to it: `http`, `https`, or `tcp` if that is not known."""

    name: str
    port: int
    scheme: str = "tcp"

    @classmethod
    def parse(cls, authority: str, scheme: str = "tcp") -> "Destination":
        host = split_host(authority)
        if not (host and (port := host[1] or DEFAULT_PORTS.get(scheme))):
            raise RequestError(f"{authority[:80]!r} is not a host and port", 400)
        return cls(host[0], port, scheme)

    @property
    def host(self) -> str:
        return join_host(self.name, self.port)

    @property
    def short_host(self) -> str:
        """Without the port if it is the scheme's usual one."""
        return join_host(self.name, None if DEFAULT_PORTS.get(self.scheme) == self.port else self.port)


class ToolRequest(NamedTuple):
    """A request's head. `claimed_hosts` holds each host that it names, which need not be its destination."""

    destination: Destination
    method: str
    target: str
    headers: Headers
    claimed_hosts: tuple[str, ...]

    @classmethod
    def parse(cls, head: h11.Request, destination: Destination | None) -> "ToolRequest":
        """`destination` is None if the client spoke to the gateway as to a proxy, with a whole URL."""
        target = head.target.decode("latin-1")
        claimed = [value.decode("latin-1") for name, value in head.headers if name == b"host"]
        if url := re.fullmatch(r"(?i)(https?)://([^/?#]*)/?(.*)", target):
            destination = destination or Destination.parse(url[2], url[1].lower())
            target = f"/{url[3]}"
            claimed.append(url[2])
        if destination is None or not target.startswith("/"):
            raise RequestError(f"the request is malformed: {target[:80]!r} is not a path or a URL", 400)
        return cls(destination, head.method.decode(), target, head.headers.raw_items(), tuple(claimed))

    @property
    def url(self) -> str:
        return f"{self.destination.scheme}://{self.destination.short_host}{self.target}"

    @property
    def methods(self) -> list[str]:
        """Each method that a server might take this request to have."""
        named = [
            value.decode("latin-1")
            for name, value in self.headers
            if name.lower().replace(b"_", b"-") in _METHOD_OVERRIDES
        ]
        named += re.findall(r"[?&;]_method=([^&;]+)", unquote(self.target))
        return [self.method, *(method.upper() for method in named)]

    @property
    def only_reads(self) -> bool:
        return all(method in READING_METHODS for method in self.methods)


def header(headers: Headers, name: bytes) -> bytes:
    """A header's values, joined; empty if there is none. `name` is in lower case."""
    return b", ".join([value for own, value in headers if own.lower() == name])


def without(headers: Headers, *names: bytes) -> Headers:
    return [item for item in headers if item[0].lower() not in names]
