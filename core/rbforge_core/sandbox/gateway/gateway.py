"""One run's gateway: it accepts the run's connections, and adds what they did to the run's record."""

import errno
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.wire import Policy
from rbforge_core.sandbox.gateway.connection import ToolConnection
from rbforge_core.sandbox.gateway.errors import BlockedError, RequestError
from rbforge_core.sandbox.gateway.judging import RequestJudge
from rbforge_core.sandbox.gateway.loopback import loopback_pair
from rbforge_core.sandbox.gateway.onward import RUN_ENDED, Dialler, trusted_files
from rbforge_core.sandbox.gateway.programs import ProgramSockets
from rbforge_core.sandbox.gateway.recording import Exchange, RequestLog
from rbforge_core.sandbox.gateway.request import Destination
from rbforge_core.sandbox.gateway.secrets import RunSecrets
from rbforge_core.sandbox.gateway.stand_in import StandIn
from rbforge_core.sandbox.grant import Grant
from rbforge_core.sandbox.host_rules import join_host
from rbforge_core.sandbox.records import Effect, Execution, Outcome
from rbforge_core.sandbox.refusals import missing_grant

if TYPE_CHECKING:
    from rbforge_core.sandbox.gateway.authority import Authority
    from rbforge_core.sandbox.services import HostServices

_MOST_CONNECTIONS = 128
_MOST_ERRORS = 100
_ITEMS_NAMED = 5
# How long the end of a run waits for its connections to deliver and record what they had already read.
_GRACE_SECONDS = 1


class Gateway:
    """Raises RefusedError if the run needs a secret that has no value."""

    def __init__(self, grant: Grant, services: "HostServices") -> None:
        network = services.network
        self.settings = replace(network, stand_in=True) if services.staged and not network.hold else network
        self.ended = threading.Event()
        self.secrets = RunSecrets(grant.secrets, required=not self.settings.stand_in)
        self.judge = RequestJudge(grant.hosts, self.secrets.hosts)
        self.dialler = Dialler(services, grant.hosts, self.ended)
        self.stand_in = StandIn(self.settings.replies)
        self.log = RequestLog()
        self.program_sockets = ProgramSockets(self)
        self._intercepts_all = self.settings.stand_in or self.settings.hold is not None
        self._lock = threading.Lock()
        self._threads: list[threading.Thread] = []
        self._sockets: set[socket.socket] = set()
        self._errors: list[RequestError] = []
        self._held: list[Exchange] = []

    @cached_property
    def authority(self) -> "Authority":
        from rbforge_core.sandbox.gateway.authority import Authority

        return Authority()

    @property
    def intercepts_any(self) -> bool:
        return self._intercepts_all or self.judge.inspects_any

    def intercepts(self, destination: Destination) -> bool:
        """Whether the gateway ends TLS and reads each request, in place of tunnelling."""
        return self._intercepts_all or self.judge.inspects(destination)

    def dials_at_once(self, destination: Destination) -> bool:
        """A plain tunnel is dialled first, so that the tool gets a failure to connect as its own."""
        return not self.intercepts(destination) and not self.dialler.proxy_for(destination)

    def is_holding(self) -> bool:
        return bool(self._held)

    def adjust(self, policy: Policy) -> Policy:
        """The policy with what steers clients here, and makes them trust the gateway's certificates."""
        if policy.forks:
            proxy = f"http://{join_host(*wire.PROXY_ADDRESS)}"
            variables = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
            policy = policy._replace(
                environment=(*policy.environment, *((name, proxy) for name in variables))
            )
        if not self.intercepts_any:
            return policy
        certificates = [self.authority.certificate]
        if self.judge.tunnels_any and not self._intercepts_all:
            files = [Path(path) for path, _ in trusted_files() if os.path.isfile(path)]
            certificates += [file.read_text("ascii", "ignore") for file in files]
        return policy._replace(certificates="\n".join(certificates))

    def connect(self, name: str, port: int, seconds: float | None = None) -> socket.socket:
        """A connection for the tool's Python, to a host that it may reach. Raises OSError or BlockedError."""
        destination = None if (name, port) == wire.PROXY_ADDRESS else Destination(name, port)
        server = None
        if destination and self.dials_at_once(destination):
            server = self.dial(destination, seconds)
        try:
            ours, theirs = loopback_pair()
            with ours, theirs:
                self.serve(ours.dup(), destination, server)
                return theirs.dup()
        except OSError:
            if server:
                server.close()
            raise

    def serve(
        self, sock: socket.socket, destination: Destination | None, server: socket.socket | None = None
    ) -> None:
        """Take over the gateway's end of a connection. With no destination, it is spoken to as a proxy."""

        def work() -> None:
            # The tool's own end closes when the tool ends, after all that it wrote.
            with sock:
                ToolConnection(self, sock).serve(destination, server)

        with self._lock:
            self._threads = [thread for thread in self._threads if thread.is_alive()]
            if self.ended.is_set() or len(self._threads) >= _MOST_CONNECTIONS:
                sock.close()
                raise OSError(errno.EMFILE, f"a run may have {_MOST_CONNECTIONS} connections open at once")
            thread = threading.Thread(target=work, name="rbforge-gateway", daemon=True)
            thread.start()
            self._threads.append(thread)

    def check_connection(self, destination: Destination) -> None:
        with self._recording_failure(destination):
            self.judge.check_connection(destination)

    def dial(self, destination: Destination, seconds: float | None = None) -> socket.socket:
        """An onward connection for a tunnel."""
        with self._recording_failure(destination):
            return self.dialler.dial(destination, seconds)

    def hold(self, exchange: Exchange, is_wanted: Callable[[], bool]) -> None:
        """Wait for a person's decision on a request. Raises RequestError unless it may be sent."""
        if self.settings.hold is None:
            return
        exchange.error = "the run ended while this was held"
        self._held.append(exchange)
        try:
            refusal = self.settings.hold(exchange.record(), lambda: not self.ended.is_set() and is_wanted())
        finally:
            self._held.remove(exchange)
        if refusal:
            raise BlockedError(f"{exchange.method} {exchange.url[:200]} was not sent: {refusal}")
        if self.ended.is_set() or not is_wanted():
            raise RequestError("the tool stopped waiting while the request was held")
        exchange.error = ""

    def note(self, error: RequestError) -> None:
        """Keep an error for the run's own. Refusals are counted apart, so that failures cannot hide one."""
        alike = [own for own in self._errors if type(own) is type(error)]
        if len(alike) < _MOST_ERRORS and str(error) not in (RUN_ENDED, *map(str, alike)):
            self._errors.append(error.with_traceback(None))

    @contextmanager
    def watching(self, sock: socket.socket) -> Iterator[socket.socket]:
        """Close an onward connection afterwards. Meanwhile, the end of the run wakes whoever reads it."""
        # A copy, because TLS takes the descriptor away from the socket that it wraps.
        with sock, sock.dup() as copy:
            with self._lock:
                self._sockets.add(copy)
            try:
                if self.ended.is_set():
                    self._shut_down(socket.SHUT_RD)
                yield sock
            finally:
                with self._lock:
                    self._sockets.remove(copy)

    def close(self) -> None:
        """Called once the tool has gone. No further request is sent."""
        self.ended.set()
        self.program_sockets.close()
        self._shut_down(socket.SHUT_RD)
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._shut_down(socket.SHUT_RDWR)

    def complete(self, execution: Execution) -> Execution:
        """The execution with its requests. It is blocked if one was, since a tool can ignore a 403."""
        requests = self.log.records()
        caveats = [
            f"only the start of the saved reply for {url[:200]} had been kept"
            for url in dict.fromkeys(self.stand_in.clipped)
        ]
        used = [Effect("secrets", name, True) for name in sorted(self.secrets.used)]
        execution = replace(
            execution,
            requests=requests,
            effects=(*execution.effects, *used),
            caveats=(*execution.caveats, *caveats),
        )
        if blocked := [error for error in self._errors if isinstance(error, BlockedError)]:
            return _blocked(execution, blocked)
        causes = [str(error) for error in self._errors[-1:] if str(error) not in execution.error]
        causes += [
            f"{request.method} {request.url[:200]} had no reply yet"
            for request in requests[-1:]
            if request.error == RUN_ENDED
        ]
        if execution.error and causes:
            return replace(execution, error=f"{execution.error} ({'; '.join(causes)})")
        return execution

    @contextmanager
    def _recording_failure(self, destination: Destination) -> Iterator[None]:
        try:
            yield
        except (OSError, RequestError) as error:
            cause = self.dialler.explain(error, destination) if isinstance(error, OSError) else error
            with suppress(BlockedError):
                self.log.add_connection(destination, keep_bytes=False).error = str(cause)
            raise

    def _shut_down(self, how: int) -> None:
        with self._lock:
            for sock in self._sockets:
                with suppress(OSError):
                    sock.shutdown(how)


def _blocked(execution: Execution, errors: list[BlockedError]) -> Execution:
    refused = tuple(Effect("hosts", str(error.needs), False, str(error)) for error in errors if error.needs)
    needs = missing_grant(refused)
    named = f", needs grant: {Grant.of(needs.items()[:_ITEMS_NAMED])}" if needs else ""
    own = f"; {execution.error}" if execution.error and str(errors[0]) not in execution.error else ""
    ran_to_its_end = execution.outcome in (Outcome.OK, Outcome.EXCEPTION, Outcome.NOT_JSON)
    return replace(
        execution,
        outcome=Outcome.BLOCKED if ran_to_its_end else execution.outcome,
        error=f"blocked by the sandbox{named} ({errors[0]}){own}",
        effects=execution.effects + refused,
        missing=execution.missing | needs,
        returncode=execution.returncode or 1,
    )
