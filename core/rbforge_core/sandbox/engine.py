"""Running a job or a command in a fresh, confined process."""

import atexit
import os
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rbforge_core.base.errors import InputError, RefusedError, os_cause
from rbforge_core.base.limits import Limit
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.wire import Call, Ceiling, Command, Policy, Setup
from rbforge_core.sandbox.broker import Broker
from rbforge_core.sandbox.launcher import Child, message
from rbforge_core.sandbox.output import Output
from rbforge_core.sandbox.policy import bare_policy, command_policy, server_setup, tool_policy
from rbforge_core.sandbox.pool import Pool
from rbforge_core.sandbox.records import CommandResult, Containment, Execution, Job, Outcome, Sections
from rbforge_core.sandbox.services import HostServices
from rbforge_core.sandbox.session import Caps, Session, Stop
from rbforge_core.sandbox.verdict import TIMEOUT_CODE, verdict, why_not_started, why_stopped

TOOL_TASKS, COMMAND_TASKS = 64, 1024
_LONGEST_RUN = 7 * 24 * 3600
_KILLED_CODE = 137
_THIS_MACHINE = Ceiling()


class Sandbox:
    """Owns a fork server. The functions that this package exports are those of one shared instance."""

    def __init__(self, ceiling: Ceiling = _THIS_MACHINE) -> None:
        self._ceiling = ceiling
        self._pool = Pool(fork=ceiling.fork)
        self._containment: Containment | None = None

    def execute(
        self,
        job: Job,
        *,
        on_output: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
        sections: Sections | None = None,
        services: HostServices | None = None,
    ) -> Execution:
        """Run a job. Thread-safe, and never raises for anything that the tool does.

        `sections=x` is short for `services=HostServices(x)`.
        """
        if services is not None and sections is not None:
            raise TypeError("give sections or services, not both")
        if cancel and cancel.is_set():
            return Execution(Outcome.CANCELLED, error="the run was cancelled", returncode=1)
        try:
            return self._execute(job, services or HostServices(sections), on_output, cancel)[0]
        except RefusedError as refusal:
            return Execution(Outcome.REFUSED, error=str(refusal), returncode=1)

    def run_command(
        self,
        argv: Sequence[str],
        *,
        workspace: Path,
        cwd: Path | None = None,
        timeout: float,
        allow_net: bool = False,
        uncontained: bool = False,
        cancel: threading.Event | None = None,
    ) -> CommandResult:
        """Run a program that may use the system's programs and change `workspace`, and nothing else.

        Raises RefusedError if the workspace is unsafe or this machine cannot contain the command.
        """
        if not argv or isinstance(argv, str) or any("\0" in word for word in argv):
            raise InputError("a command must be a list of words, none with a null character")
        policy = command_policy(workspace, allow_net=allow_net, uncontained=uncontained)
        command = Command(tuple(argv), os.path.realpath(workspace / (cwd or ".")))
        setup = server_setup(self._ceiling)
        share = Limit.OUTPUT.get() // 4
        caps = Caps(_seconds(timeout), 0, None, COMMAND_TASKS)

        def attempt() -> Session:
            stdout, stderr = Output(share, share), Output(share, share)
            session = Session(self._take(setup, policy), policy, caps, HostServices(), stdout, stderr)
            session.run([message(tuple(command))], cancel)
            return session

        return _command_result(_with_one_retry(attempt))

    def probe(self) -> Containment:
        """What this machine can contain, found by confining a child and watching it be refused."""
        if self._containment is None:
            from rbforge_core.sandbox import containment

            try:
                execution, session = self._execute(containment.probe_job(), HostServices())
            except RefusedError as refusal:
                return containment.none(str(refusal))
            self._containment = containment.describe(execution, session.ready)
        return self._containment

    def warm(self, *, spare: bool = True) -> None:
        """Start the fork server now, without waiting for it. A spare is not worth it for a single call."""
        if spare:
            self._pool.refill(server_setup(self._ceiling), bare_policy(), eager=True)
        else:
            self._pool.start(server_setup(self._ceiling))

    def close(self) -> None:
        self._pool.close()

    def _execute(
        self,
        job: Job,
        services: HostServices,
        on_output: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> tuple[Execution, Session]:
        setup, policy = server_setup(self._ceiling), tool_policy(job.grant, web=job.web)
        seconds = Limit.RUN_SECONDS.get() if job.timeout is None else _seconds(job.timeout)
        printed = Limit.OUTPUT.get()
        caps = Caps(seconds, Limit.RESULT.get(), printed, TOOL_TASKS)
        with services.new_paths() as new:
            try:
                new.prepare(job.grant.write)
            except OSError as error:
                raise RefusedError(f"a write grant cannot be used: {os_cause(error)}") from None
            policy = policy._replace(unborn=tuple(new.unborn))
            broker = Broker(job, setup, policy, services, new)
            opening = _opening(job, caps, new.folders)

            def attempt() -> Session:
                child = self._take(setup, policy, list(new.unborn.values()))
                stdout, stderr = Output(printed, 0, on_output), Output(printed, 0, on_output)
                session = Session(child, policy, caps, services, stdout, stderr)
                session.on_frame = partial(broker.take, session)
                session.run(opening, cancel)
                return session

            session = _with_one_retry(attempt)
        if session.ready:
            self._pool.refill(setup, bare_policy())
        return verdict(job, session, broker.effects()), session

    def _take(self, setup: Setup, policy: Policy, unborn: Sequence[int] = ()) -> Child:
        try:
            return self._pool.take(setup, policy, unborn)
        except OSError as error:
            raise RefusedError(f"the sandbox did not start: {os_cause(error)}") from None


def _with_one_retry(attempt: Callable[[], Session]) -> Session:
    """A server that has just died takes its next child with it, before that child has seen anything."""
    session = attempt()
    return attempt() if session.stop is Stop.EXITED and session.ready is None else session


def _seconds(timeout: float) -> float:
    if not timeout > 0:
        raise InputError(f"a timeout must be a positive number of seconds, not {timeout!r}")
    return min(timeout, _LONGEST_RUN)


def _opening(job: Job, caps: Caps, new_folders: Sequence[str]) -> list[bytes]:
    workspace = os.path.abspath(job.workspace) if job.workspace else ""
    in_workspace = bool(job.in_workspace or job.grant.read or job.grant.write) and os.path.isdir(workspace)
    call = Call(
        str(job.source),
        str(job.entry),
        workspace,
        in_workspace,
        job.observe,
        caps.seconds,
        caps.result,
        tuple(new_folders),
        os.path.expanduser("~"),
        # A trial must find the programs that a run would, so as to be refused them.
        os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) if job.in_workspace else "",
    )
    arguments = job.arguments.encode(errors="surrogatepass")
    return [message(tuple(call)) + wire.HEADER.pack(wire.MESSAGE, len(arguments)), arguments]


def _command_result(session: Session) -> CommandResult:
    if session.ready is None and session.stop is not Stop.CANCELLED:
        raise RefusedError(why_not_started(session))
    stdout, stderr, code = session.stdout.text(), session.stderr.text(), _KILLED_CODE
    if session.stop is Stop.RESULT and session.payload.isdigit() and len(session.payload) < 12:
        code = int(session.payload)
    elif session.stop is Stop.TIMEOUT:
        code = TIMEOUT_CODE
    elif session.stop in (Stop.TASKS, Stop.SCRATCH):
        stderr += f"\n[stopped: {why_stopped(session)}]"
    truncated = bool(session.stdout.dropped or session.stderr.dropped)
    backend = session.ready.backend if session.ready else ""
    return CommandResult(stdout, stderr, code, session.stop is Stop.TIMEOUT, truncated, backend)


_shared = Sandbox()
atexit.register(_shared.close)
execute, run_command, probe, warm = _shared.execute, _shared.run_command, _shared.probe, _shared.warm
