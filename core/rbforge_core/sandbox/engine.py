"""Running a job or a command in a fresh, confined process."""

import atexit
import json
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rbforge_core.base.errors import InputError, RefusedError, os_cause
from rbforge_core.base.limits import Limit
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox._inside.wire import PlatformFeatures, Policy, ServerSetup
from rbforge_core.sandbox.launcher import ChildProcess, message
from rbforge_core.sandbox.outcomes import TIMEOUT_CODE, build_execution, why_not_started, why_stopped
from rbforge_core.sandbox.policy import (
    bare_policy,
    command_policy,
    server_setup,
    tool_policy,
    with_packages,
    with_placeholders,
)
from rbforge_core.sandbox.pool import ChildPool
from rbforge_core.sandbox.records import CommandResult, Containment, Execution, Job, Outcome, Sections
from rbforge_core.sandbox.services import HostServices, StagedView
from rbforge_core.sandbox.session import ChildSession, RunLimits, StopReason
from rbforge_core.sandbox.tool_requests import ToolRequestHandler

if TYPE_CHECKING:
    from rbforge_core.sandbox.gateway.gateway import Gateway

TOOL_TASKS, COMMAND_TASKS = 64, 1024
_LONGEST_RUN = 7 * 24 * 3600
_KILLED_CODE = 137
_MOUNT_SECONDS = 60
_ALL_FEATURES = PlatformFeatures()


class Sandbox:
    """Owns a fork server. The functions that this package exports are those of one shared instance."""

    def __init__(self, features: PlatformFeatures = _ALL_FEATURES) -> None:
        self._features = features
        self._pool = ChildPool(fork=features.fork)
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
        command = wire.CommandMessage(tuple(argv), os.path.realpath(workspace / (cwd or ".")))
        setup = server_setup(self._features)
        limits = RunLimits(_seconds(timeout), 0, Limit.OUTPUT.get() // 4, COMMAND_TASKS)

        def attempt() -> ChildSession:
            session = ChildSession(self._take(setup, policy), policy, limits, HostServices())
            session.run([message(tuple(command))], cancel)
            return session

        return _command_result(_with_one_retry(attempt))

    def mount_overlays(self, overlays: Sequence[tuple[str, str]]) -> list[int]:
        """Have a child make overlay staging's namespaces, which last while its three descriptors are open."""
        child = self._take(server_setup(self._features), bare_policy()._replace(overlays=tuple(overlays)))
        try:
            child.channel.settimeout(_MOUNT_SECONDS)
            # Sending nothing would fail if the child has already answered and gone.
            if child.unsent:
                child.channel.sendall(child.unsent)
            answer, descriptors = wire.receive_with(child.channel, 1 << 16)
        finally:
            child.close()
        if not descriptors:
            raise RefusedError(json.loads(answer[wire.HEADER.size :] or '"the sandbox did not start"'))
        return descriptors

    def probe(self) -> Containment:
        """What this machine can contain, found by confining a child and watching it be refused."""
        if self._containment is None:
            from rbforge_core.sandbox import containment

            try:
                execution, session = self._execute(containment.PROBE, HostServices())
                granted = None
                if session.backend == wire.LANDLOCK:
                    granted = self._execute(containment.LISTENER_PROBE, HostServices())[1].ready
            except RefusedError as refusal:
                return containment.uncontained(str(refusal))
            self._containment = containment.describe(
                execution, session.ready, supervised=bool(granted and granted.supervised)
            )
        return self._containment

    def warm(self, *, spare: bool = True) -> None:
        """Start the fork server now, without waiting for it. For a single call, skip the spare child."""
        if spare:
            self._pool.refill(server_setup(self._features), bare_policy(), eager=True)
        else:
            self._pool.start(server_setup(self._features))

    def close(self) -> None:
        self._pool.close()

    def _execute(
        self,
        job: Job,
        services: HostServices,
        on_output: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> tuple[Execution, ChildSession]:
        setup, policy = (
            server_setup(self._features),
            tool_policy(job.grant, web=job.web, workspace=job.workspace),
        )
        seconds = Limit.RUN_SECONDS.get() if job.timeout is None else _seconds(job.timeout)
        limits = RunLimits(seconds, Limit.RESULT.get(), Limit.OUTPUT.get(), TOOL_TASKS)
        if job.memory:
            policy = policy._replace(memory=job.memory)
        view = services.staged or StagedView()
        if services.staged:
            policy = policy._replace(
                staged=True, in_namespaces=bool(view.namespaces), may_be_uncontained=False
            )
        policy = with_packages(policy, job.packages)
        policy = with_placeholders(policy, (*job.grant.secrets, *job.placeholders))
        if gateway := self._gateway(job, policy, services):
            policy = gateway.adjust(policy)
        with services.new_paths() as new, closing(gateway) if gateway else nullcontext():
            try:
                new.prepare(job.grant.write)
            except OSError as error:
                raise RefusedError(f"a write grant cannot be used: {os_cause(error)}") from None
            policy = policy._replace(unnamed=tuple(new.unnamed))
            if policy.read or policy.write:
                from rbforge_core.sandbox import hidden

                policy = hidden.apply(policy)
            requests = ToolRequestHandler(job, setup, policy, services, new)
            first_frames = _call_frames(job, limits, new.folders, view.home)

            def attempt() -> ChildSession:
                child = self._take(setup, policy, [*new.unnamed.values(), *view.namespaces])
                session = ChildSession(child, policy, limits, services)
                session.stdout.on_text = session.stderr.on_text = on_output
                session.gateway = gateway
                session.on_frame = partial(requests.take, session)
                session.run(first_frames, cancel)
                return session

            session = _with_one_retry(attempt)
        if session.ready:
            self._pool.refill(setup, policy if _suits_a_spare(policy) else bare_policy())
        execution = build_execution(job, session, requests.effects())
        if policy.hidden or policy.read_only:
            execution = hidden.with_skipped(execution, session.skipped, job.workspace)
        if gateway:
            execution = gateway.complete(execution)
        return replace(execution, programs=tuple(requests.programs)), session

    def _gateway(self, job: Job, policy: Policy, services: HostServices) -> "Gateway | None":
        if not job.grant.hosts:
            return None
        from rbforge_core.sandbox.gateway.gateway import Gateway

        gateway = Gateway(job.grant, services)
        may_go_round = policy.may_be_uncontained and self.probe().backend in (wire.UNCONTAINED, wire.SECCOMP)
        if gateway.intercepts_any and may_go_round:
            raise RefusedError(
                "this machine cannot contain the tool, so its requests cannot be kept back, "
                "checked against rules or given a secret; "
                "`rbforge doctor` says what it lacks"
            )
        return gateway

    def _take(self, setup: ServerSetup, policy: Policy, unnamed: Sequence[int] = ()) -> ChildProcess:
        try:
            return self._pool.take(setup, policy, unnamed)
        except OSError as error:
            raise RefusedError(
                f"the sandbox did not start: {os_cause(error)}; `rbforge doctor` says more"
            ) from None


def _suits_a_spare(policy: Policy) -> bool:
    """Whether the next call under the same grant may well have the same policy."""
    made_for_one_call = policy.unnamed or policy.in_namespaces or (policy.staged and policy.write)
    return not (made_for_one_call or policy.forks or policy.hosts)


def _with_one_retry(attempt: Callable[[], ChildSession]) -> ChildSession:
    """Retry if the fork server had just died. Its child never saw the job, so nothing runs twice."""
    session = attempt()
    return attempt() if session.stop is StopReason.EXITED and session.ready is None else session


def _seconds(timeout: float) -> float:
    if not timeout > 0:
        raise InputError(f"a timeout must be a positive number of seconds, not {timeout!r}")
    return min(timeout, _LONGEST_RUN)


def _call_frames(job: Job, limits: RunLimits, new_folders: Sequence[str], home: str) -> list[bytes]:
    workspace = os.path.abspath(job.workspace) if job.workspace else ""
    in_workspace = bool(job.in_workspace or job.grant.read or job.grant.write) and os.path.isdir(workspace)
    call = wire.CallMessage(
        str(job.source),
        str(job.entry),
        workspace,
        in_workspace,
        job.observe,
        limits.seconds,
        limits.result,
        tuple(new_folders),
        home or os.path.expanduser("~"),
        # A trial gets PATH so that it finds, and reports, the same programs as a real run.
        os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) if job.in_workspace else "",
        job.clock,
    )
    arguments = job.arguments.encode(errors="surrogatepass")
    return [message(tuple(call)) + wire.HEADER.pack(wire.MESSAGE, len(arguments)), arguments]


def _command_result(session: ChildSession) -> CommandResult:
    if session.ready is None and session.stop is not StopReason.CANCELLED:
        raise RefusedError(why_not_started(session))
    stdout, stderr, code = session.stdout.text(), session.stderr.text(), _KILLED_CODE
    if session.stop is StopReason.RESULT and session.payload.isdigit() and len(session.payload) < 12:
        code = int(session.payload)
    elif session.stop is StopReason.TIMEOUT:
        code = TIMEOUT_CODE
    elif session.stop in (StopReason.TASKS, StopReason.SCRATCH):
        stderr += f"\n[stopped: {why_stopped(session)}]"
    truncated = bool(session.stdout.dropped or session.stderr.dropped)
    return CommandResult(stdout, stderr, code, session.stop is StopReason.TIMEOUT, truncated, session.backend)


shared = Sandbox()
atexit.register(shared.close)
execute, run_command, probe, warm = shared.execute, shared.run_command, shared.probe, shared.warm
