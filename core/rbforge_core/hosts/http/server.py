"""The process: listening, saying where, and stopping so that nothing is lost."""

import asyncio
import errno
import ipaddress
import logging
import os
import signal
import socket
from collections.abc import Callable

import h11
import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from rbforge_core import sandbox
from rbforge_core.base.errors import InputError, RBForgeError, os_cause
from rbforge_core.base.limits import Limit
from rbforge_core.hosts.http.app import build
from rbforge_core.hosts.http.middleware import choose_token
from rbforge_core.hosts.http.options import ServerOptions
from rbforge_core.hosts.http.responses import failure
from rbforge_core.hosts.http.routes import Routes
from rbforge_core.workspace import Workspace

Tell = Callable[[str], None]

# Longer than clients and proxies keep an idle connection, so that none is closed just as it is used again.
_IDLE_SECONDS = 75
_SHORT_TOKEN = 16


def serve(workspace: Workspace, options: ServerOptions, *, say: Tell, tell: Tell) -> None:
    """Serve until SIGINT or SIGTERM. `say` gets the address and any new token, and `tell` the messages."""

    def warn(text: str) -> None:
        tell(f"warning: {text}")

    token = choose_token(options.token)
    for limit in Limit:
        # A bad setting is this command's error, and not each request's.
        limit.get()
    with _listen(options.host, options.port) as listener:
        routes = Routes(workspace, options, warn)
        if options.max_goals:
            routes.runners.check_model()
        host, port = listener.getsockname()[:2]
        for warning in _startup_warnings(workspace, options, host, token):
            warn(warning)
        _log_to(tell, options.access_log)
        server = _HttpServer(routes, token, options.access_log, tell)
        # From here on a signal is a clean stop, and so it is when uvicorn raises it again at the end.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
        sandbox.warm()
        if token != options.token.strip():
            say(f"RBFORGE_TOKEN={token}")
        say(f"listening on http://{f'[{host}]' if ':' in host else host}:{port}")
        try:
            server.run([listener])
        finally:
            routes.cancel_calls()


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (OSError, UnicodeError):
        raise InputError(f"--host {host!r:.100} is neither an address nor a known name") from None
    # IPv4 first. With its protocol named, asyncio turns off Nagle's delay on each connection.
    family, kind, protocol, _, address = min(found, key=lambda entry: entry[0])
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
    except OSError as error:
        listener.close()
        hint = "; choose another with --port, or 0 for any" if error.errno == errno.EADDRINUSE else ""
        raise RBForgeError(f"cannot listen on {host} port {port}: {os_cause(error).lower()}{hint}") from None
    return listener


def _startup_warnings(workspace: Workspace, options: ServerOptions, host: str, token: str) -> list[str]:
    found = []
    if not ipaddress.ip_address(host).is_loopback:
        found.append(
            f"{host} is beyond loopback and this is plain HTTP, so the token and all data can be read on "
            "the network: put a TLS proxy or an SSH tunnel in front"
        )
        if len(token) < _SHORT_TOKEN:
            found.append(f"RBFORGE_TOKEN is under {_SHORT_TOKEN} characters; unset it to get a strong one")
    if options.powers.uncontained:
        found.append(
            "goals run uncontained: whoever has the token can do all that you can, and approve tools"
        )
    if workspace.exists() and (damage := workspace.damage()):
        found.append(f"{workspace.path} is damaged at {damage}; see `rbforge doctor`")
    return found


class _HttpServer(uvicorn.Server):
    def __init__(self, routes: Routes, token: str, access_log: bool, tell: Tell) -> None:
        config = uvicorn.Config(
            build(routes, token),
            http=_JsonErrorProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=access_log,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
        )
        super().__init__(config)
        self._routes = routes
        self._tell = tell

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Before uvicorn waits for its connections, which a stream would keep open for as long as its goal.
        for goal_id in await self._routes.stop():
            self._tell(f"stopped a goal; to carry on: rbforge agent --resume {goal_id}")
        closing = asyncio.create_task(super().shutdown(sockets))
        # Long enough for any run that has begun. A second Ctrl-C ends the wait.
        await asyncio.wait([closing], timeout=Limit.RUN_SECONDS.get() + 2)
        self._routes.cancel_calls()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await closing
        # The cancelled requests still have to record their runs.
        await asyncio.gather(*self.server_state.tasks)


class _JsonErrorProtocol(H11Protocol):
    def send_400_response(self, msg: str) -> None:
        """JSON, even for what is not HTTP."""
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            refusal = failure(400, "this is not a well-formed HTTP/1.1 request", {"Connection": "close"})
            head = b"".join(b"%s: %s\r\n" % header for header in refusal.raw_headers)
            self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%s\r\n%s" % (head, refusal.body))
        self.transport.close()


class _CallbackLogHandler(logging.Handler):
    def __init__(self, tell: Tell) -> None:
        super().__init__()
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(self.format(record))


def _log_to(tell: Tell, access_log: bool) -> None:
    # uvicorn's warnings are about clients' faults, so anyone could fill a log with them.
    levels = {"uvicorn.error": logging.ERROR} | ({"uvicorn.access": logging.INFO} if access_log else {})
    for name, level in levels.items():
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_CallbackLogHandler(tell)], False
        logger.setLevel(level)
