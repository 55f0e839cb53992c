"""The gateway's own connections to servers: through the user's proxy, and always with verified TLS."""

import base64
import errno
import os
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import h11

from rbforge_core.base.limits import Limit
from rbforge_core.sandbox import hosts
from rbforge_core.sandbox.gateway.errors import BlockedError, RequestError
from rbforge_core.sandbox.gateway.peer import HttpPeer
from rbforge_core.sandbox.gateway.request import Destination
from rbforge_core.sandbox.host_rules import HostRule

if TYPE_CHECKING:
    from rbforge_core.sandbox.services import HostServices

RUN_ENDED = "the run ended first"


class Dialler:
    """Makes one run's onward connections, and none once `ended` is set."""

    def __init__(self, services: "HostServices", granted: Sequence[str], ended: threading.Event) -> None:
        self._services, self._granted, self._ended = services, granted, ended
        self.patience = Limit.SERVER_SECONDS.get()

    def proxy_for(self, destination: Destination) -> str:
        """The URL of the proxy through which the user's HTTPS goes to this host, if any."""
        proxy = os.environ.get("https_proxy", os.environ.get("HTTPS_PROXY", ""))
        if not proxy:
            return ""
        from urllib.request import proxy_bypass

        return "" if proxy_bypass(destination.host) else proxy

    def dial(self, destination: Destination, seconds: float | None = None) -> socket.socket:
        """A TCP connection to the host. Raises OSError as a direct attempt would, or RequestError."""
        name, port, scheme = destination
        deadline = time.monotonic() + (seconds or self.patience)
        try:
            if scheme == "https" and (proxy := self.proxy_for(destination)):
                sock = self._dial_through(proxy, destination, deadline)
            else:
                sock = self._services.connect(name, port, self._granted, deadline, self._ended.is_set)
        except hosts.PrivateAddressError as error:
            cause = f"{name} resolves to the private address {error}, which is not granted"
            raise BlockedError(cause, HostRule.parse(str(error))) from None
        sock.settimeout(self.patience)
        with suppress(OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return sock

    def secure(self, sock: socket.socket, destination: Destination) -> ssl.SSLSocket:
        return _client_context(trusted_files()).wrap_socket(sock, server_hostname=destination.name)

    def explain(self, error: Exception, destination: Destination) -> RequestError:
        """A failure on the server's side, in words that quote nothing that the server sent."""
        host = destination.host
        if self._ended.is_set():
            return RequestError(RUN_ENDED)
        if isinstance(error, TimeoutError):
            return RequestError(f"{host} was silent for longer than {Limit.SERVER_SECONDS.describe()}", 504)
        if isinstance(error, ssl.SSLCertVerificationError):
            return RequestError(
                f"the certificate of {host} is not valid: {error.verify_message} "
                "(for a private authority, set SSL_CERT_FILE where RBForge runs)"
            )
        if isinstance(error, OSError):
            return RequestError(f"the connection to {host} failed: {error.strerror or error}")
        return RequestError(f"the reply from {host} was cut off, or is not valid HTTP")

    def _dial_through(self, proxy: str, destination: Destination, deadline: float) -> socket.socket:
        try:
            url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
            name, port = url.hostname, url.port or 80
        except ValueError:
            name = None
        if not name or url.scheme != "http":
            raise RequestError("HTTPS_PROXY must look like http://proxy.example.com:3128")
        # Behind a proxy, outside names often do not resolve. One that does must not be a private address.
        with suppress(socket.gaierror):
            hosts.allowed_addresses(destination.name, destination.port, self._granted, self._services.resolve)
        headers = [("Host", destination.host)]
        if url.username:
            credentials = unquote(f"{url.username}:{url.password or ''}").encode()
            headers.append(("Proxy-Authorization", f"Basic {base64.b64encode(credentials).decode()}"))
        try:
            with hosts.dial(self._services.resolve(name, port), port, deadline) as sock:
                sock.settimeout(self.patience)
                peer = HttpPeer(sock, h11.CLIENT)
                peer.send(h11.Request(method="CONNECT", target=destination.host, headers=headers))
                peer.send(h11.EndOfMessage())
                if not isinstance(reply := peer.next_event(), h11.Response) or reply.status_code >= 300:
                    raise OSError(errno.EPROTO, f"it answered {getattr(reply, 'status_code', 'nothing')}")
                return sock.dup()
        except (OSError, h11.RemoteProtocolError) as error:
            cause = getattr(error, "strerror", None) or "it gave no valid answer"
            raise RequestError(
                f"the proxy in HTTPS_PROXY did not connect to {destination.host}: {cause}"
            ) from None


def trusted_files() -> tuple[tuple[str, int], ...]:
    """The files and folders of authorities that the user trusts, each with the time that it last changed."""
    paths = ssl.get_default_verify_paths()
    named = (paths.cafile, paths.capath, os.environ.get("REQUESTS_CA_BUNDLE"))
    found = dict.fromkeys(path for path in named if path and os.path.exists(path))
    return tuple((path, os.stat(path).st_mtime_ns) for path in found)


@lru_cache(maxsize=2)
def _client_context(trusted: tuple[tuple[str, int], ...]) -> ssl.SSLContext:
    """Cached, because loading the system's authorities takes longer than most requests."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path, _ in trusted:
        if os.path.isdir(path):
            context.load_verify_locations(capath=path)
        else:
            context.load_verify_locations(cafile=path)
    context.set_alpn_protocols(["http/1.1"])
    return context
