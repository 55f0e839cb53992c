"""Recording a running tool's effects, and checking its requests against the grant before serving them."""

import errno
import json
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from rbforge_core.base.data import parse_json, to_json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.base.limits import Limit
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.wire import Policy, ServerSetup
from rbforge_core.sandbox.grant import (
    KEYS,
    covers_section,
    is_reserved_section,
    is_section_path,
)
from rbforge_core.sandbox.host_rules import join_host, parse_rules, split_host
from rbforge_core.sandbox.launcher import message
from rbforge_core.sandbox.newpaths import NewPaths
from rbforge_core.sandbox.records import Effect, Job, Sections
from rbforge_core.sandbox.services import HostServices
from rbforge_core.sandbox.session import ChildSession, StopReason

_MOST_EFFECTS, _MOST_COMPLAINTS = 300, 20
_PROGRAMS_SIZE = 1 << 19
_LONGEST_TARGET = 4096
_LARGEST_FETCH = 4 << 20


class ToolRequestHandler:
    """Serves one job. Each request is untrusted, whether or not it came through our own client."""

    def __init__(
        self, job: Job, setup: ServerSetup, policy: Policy, services: HostServices, new_paths: NewPaths
    ) -> None:
        self._job, self._setup, self._policy = job, setup, policy
        self._services, self._new_paths = services, new_paths
        # Allowed and refused effects have separate limits, so that many allowed ones cannot hide a refusal.
        self._effects: dict[bool, dict[Effect, int]] = {True: {}, False: {}}
        self._dialling = False
        self.programs: list[tuple[str, ...]] = []
        self._program_room = _PROGRAMS_SIZE

    def effects(self) -> tuple[Effect, ...]:
        order = self._effects[True] | self._effects[False]
        return tuple(sorted(order, key=order.__getitem__))

    def take(self, session: ChildSession, kind: bytes, payload: bytes) -> None:
        try:
            value = json.loads(payload)
        except (ValueError, RecursionError):
            value = None
        match kind, value:
            case wire.EFFECT, [str(key), str(target), bool(allowed), str(detail)] if key in (*KEYS, "native"):
                self._note(key, target, allowed, detail)
            case wire.PROGRAM, list(words):
                self._program_room -= len(payload)
                if self._program_room >= 0:
                    self.programs.append(tuple(_clipped(str(word)) for word in words))
            case wire.COMPLAINT, [str(folder), str(text)] if "\0" not in folder:
                if len(session.complaints) < _MOST_COMPLAINTS:
                    session.complaints.append((_clipped(folder), _clipped(text[-_LONGEST_TARGET:])))
            # A tool that asks again without reading the answer would fill the host's memory.
            case wire.REQUEST, list(request) if not (self._dialling or session.is_sending):
                if answer := _answer(lambda: self._serve(session, request)):
                    session.send(answer)
            case _:
                session.stop = StopReason.GARBLED

    def _note(self, key: str, target: str, allowed: bool, detail: str = "") -> None:
        kept = self._effects[allowed]
        if (self._job.observe or not allowed) and len(kept) < _MOST_EFFECTS:
            effect = Effect(key, _clipped(target), allowed, _clipped(detail))
            kept.setdefault(effect, sum(map(len, self._effects.values())))

    def _serve(self, session: ChildSession, request: list[object]) -> object:
        match request:
            case ["read", str(path)]:
                return to_json(self._memory(path).read(path), f"section {path}", Limit.RESULT)
            case ["update", str(path), str(text)]:
                self._memory(path).update(path, parse_json(text, f"the value for {path}"))
            case ["reach", str(name), int(port)]:
                self._granted_name(name, port)
            case ["connect", str(name), int(port), None | float() as seconds]:
                self._start_dialling(session, self._granted_name(name, port), port, seconds)
                return _LATER
            case ["create", str(path), bool(certain)]:
                self._new_paths.create(path, certain)
            case ["fetch", str(path)]:
                return self._fetch(path)
            case _:
                raise ValueError("the request's arguments are not of the right types")
        return None

    def _memory(self, path: str) -> Sections:
        if len(path) > _LONGEST_TARGET or not is_section_path(path):
            raise ValueError(f"{path[:60]!r} is not a dotted section path such as notes.today")
        allowed = covers_section(self._job.grant.sections, path)
        self._note("sections", path, allowed)
        if not allowed:
            cause = "can never be granted" if is_reserved_section(path) else "is not granted"
            raise PermissionError(errno.EACCES, f"the section {path} {cause}")
        if self._services.sections is None:
            raise ValueError("there is no memory file where this tool is running")
        return self._services.sections

    def _granted_name(self, name: str, port: int) -> str:
        """The canonical name, if it is granted. A name that is not granted is never looked up."""
        target = join_host(name, port or None)
        if host := split_host(target):
            target = join_host(*host)
        if host == wire.PROXY_ADDRESS and self._job.grant.hosts:
            return host[0]
        # Port 0 is a bare look-up, which any port of that name allows.
        allowed = host is not None and any(
            rule.reaches(host[0], port or rule.port) for rule in parse_rules(self._job.grant.hosts)
        )
        self._note("hosts", target, allowed)
        if not (host and allowed):
            raise PermissionError(errno.EACCES, f"the host {target[:300]} is not granted")
        return host[0]

    def _start_dialling(self, session: ChildSession, name: str, port: int, seconds: float | None) -> None:
        """Connect in a thread, so that a slow resolver cannot delay a timeout or a cancel."""
        if not port:
            raise ValueError("a connection needs a port")
        deadline = min(session.deadline, time.monotonic() + (seconds or session.limits.seconds))
        channel = session.child.channel.dup()

        def work() -> None:
            made: list[socket.socket] = []
            answer = _answer(lambda: made.append(self._dial(session, name, port, deadline)))
            self._dialling = False
            with channel, suppress(OSError):
                wire.send_with(channel, answer, [connection.fileno() for connection in made])
            for connection in made:
                connection.close()

        self._dialling = True
        threading.Thread(target=work, name="rbforge-sandbox-dial", daemon=True).start()

    def _dial(self, session: ChildSession, name: str, port: int, deadline: float) -> socket.socket:
        from rbforge_core.sandbox.gateway.errors import BlockedError

        assert session.gateway, "a run that may reach a host has a gateway"
        try:
            return session.gateway.connect(name, port, deadline - time.monotonic())
        except BlockedError as error:
            self._note("hosts", str(error.needs), False, f"the private address of {name}")
            raise PermissionError(errno.EACCES, str(error)) from None

    def _fetch(self, path: str) -> bytes:
        """A file that the tool could open for itself if this kernel had Landlock."""
        real = os.path.realpath(path)
        allowed = self._setup.lets_read(real, self._policy.support, self._policy.secret)
        if not (allowed and os.path.isfile(real) and os.path.getsize(real) <= _LARGEST_FETCH):
            raise PermissionError(errno.EACCES, "Permission denied")
        with open(real, "rb") as file:
            return file.read()


_LATER = object()


def _answer(work: Callable[[], object]) -> bytes:
    """The frame that carries a request's value or its error; empty if a thread will send it."""
    try:
        value = work()
    except socket.gaierror as error:
        return message(("unresolved", error.strerror or str(error)))
    except OSError as error:
        return message((error.errno or errno.EIO, error.strerror or str(error)))
    except (RBForgeError, ValueError) as error:
        return message(("invalid", str(error)))
    return b"" if value is _LATER else message((None, value))


def _clipped(text: str) -> str:
    """Clipped, and without lone surrogates, which cannot be stored or printed."""
    return text[:_LONGEST_TARGET].encode(errors="backslashreplace").decode()
