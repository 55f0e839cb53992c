"""What a child does: read a policy, confine itself, report that, and only then read the tool."""

import io
import marshal
import os
import sys
import time
from typing import Any

from . import imports, network, processes, runner, semaphores, started_programs, wire
from .audit import EffectReporter
from .channel import HostChannel
from .confiner import Confiner
from .wire import CallMessage, CommandMessage, Policy, ServerSetup

if sys.platform != "win32":
    import resource

_STACK = 8 << 20
_SPARE_TASKS = 2048


def run(channel: HostChannel, setup: ServerSetup, confiner: Confiner | None, scratch: str) -> None:
    sys.dont_write_bytecode = True
    payload, unnamed = channel.receive()
    policy = Policy(*marshal.loads(payload))
    try:
        if policy.overlays or policy.in_namespaces:
            from . import namespaces

            if policy.overlays:
                channel.send(wire.READY, None, namespaces.mount_overlays(policy.overlays))
                return
            namespaces.enter(*unnamed[-2:])
            del unnamed[-2:]
        _set_up_process(policy, scratch)
        backend, listener = _confine(confiner, policy, scratch, unnamed)
        if sys.platform == "linux":
            # Only now, because Landlock's handles are kept above this limit.
            _limit(resource.RLIMIT_NOFILE, policy.descriptors)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        channel.send(wire.REFUSED, cause)
        return
    ready = (backend, confiner.abi if confiner else 0, os.getpid(), scratch, listener is not None)
    channel.send(wire.READY, ready, () if listener is None else [listener])
    if listener is not None:
        os.close(listener)
    if policy.command:
        channel.send(wire.RESULT, _run_command(CommandMessage(*channel.message())))
    else:
        _run_tool(channel, setup, policy, scratch, backend)
    # Wait to be killed: tearing this process down now would compete with the host's reply.
    channel.receive()


def run_on_pipes(setup: ServerSetup, scratch: str) -> None:
    """Where there is no fork, the standard streams carry the frames, and printed text goes inside them."""
    channel = HostChannel(os.dup(0), os.dup(1))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    class Printer(io.TextIOBase):
        def write(self, text: str) -> int:
            channel.write(wire.frame(wire.PRINTED, text.encode(errors="replace")))
            return len(text)

    sys.stdout = Printer()
    run(channel, setup, None, scratch)


def _set_up_process(policy: Policy, scratch: str) -> None:
    os.chdir(scratch)
    os.environ.update(policy.environment, HOME=scratch, TMPDIR=scratch)
    if policy.git_config:
        with open(".gitconfig", "w") as file:
            file.write(policy.git_config)
    if policy.certificates:
        network.trust(policy.certificates, scratch)
    if sys.platform == "win32":
        return
    _limit(resource.RLIMIT_CORE, 0)
    if "TZ" in os.environ:
        time.tzset()
    if sys.platform != "linux":
        _limit(resource.RLIMIT_NOFILE, policy.descriptors)
    # This limit would cut a user's file as it is rewritten. The host measures the scratch folder either way.
    if not policy.write:
        _limit(resource.RLIMIT_FSIZE, policy.file_size)
    if sys.platform == "linux":
        # Programs map whole files and reserve far more than they use, so limit their data, not address space.
        _limit(resource.RLIMIT_DATA if policy.forks else resource.RLIMIT_AS, policy.memory)
        if policy.forks and not policy.command:
            _limit(resource.RLIMIT_STACK, _STACK)


def _limit(which: int, most: int, grace: int = 0) -> None:
    hard = resource.getrlimit(which)[1]
    ceiling = most + grace if hard == resource.RLIM_INFINITY else min(most + grace, hard)
    resource.setrlimit(which, (min(most, ceiling), ceiling))


def _confine(
    confiner: Confiner | None, policy: Policy, scratch: str, unnamed: list[int]
) -> tuple[str, int | None]:
    if confiner and confiner.backend in (wire.LANDLOCK, wire.SECCOMP):
        if policy.forks:
            from . import kernel

            kernel.adopt_orphans()
        if os.getuid():
            # A backstop for the host's own count. It covers all of the user's tasks, and does not bind root.
            _limit(resource.RLIMIT_NPROC, processes.task_totals()[0] + _SPARE_TASKS)
    if confiner is None or (confiner.backend == wire.SECCOMP and (policy.granted or policy.packages)):
        if policy.may_be_uncontained or policy.uncontained:
            return wire.UNCONTAINED, None
        if policy.staged:
            raise OSError("this machine cannot contain a tool, and a rehearsal never runs uncontained")
        what = "a tool that has a grant or packages (its kernel has no Landlock)" if confiner else "a tool"
        raise OSError(
            f"this machine cannot contain {what}. To run it anyway, with all of your own access, "
            "set RBFORGE_UNCONTAINED=1"
        )
    if policy.uncontained:
        return wire.UNCONTAINED, None
    return confiner.backend, confiner.confine(policy, scratch, unnamed)


def _run_tool(channel: HostChannel, setup: ServerSetup, policy: Policy, scratch: str, backend: str) -> None:
    if backend != wire.UNCONTAINED:
        network.route_through(channel)
    if policy.modules:
        sys.meta_path.append(imports.NamedModules(policy.modules))
    # Not through `site`, which would run the packages' .pth files.
    sys.path += policy.packages
    if backend == wire.SECCOMP:
        imports.FetchedFiles(channel).install()
    imports.install_memory_module(channel)
    if channel.is_quiet():
        runner.warm_up()
    call, pid = CallMessage(*channel.message()), os.getpid()
    if sys.platform != "win32":
        _limit(resource.RLIMIT_CPU, int(call.seconds) + 2, grace=1)
    if call.in_workspace:
        os.chdir(call.workspace)
    _set_home(call.home, policy, scratch)
    if policy.forks:
        started_programs.prepare(channel, policy, scratch)
    if backend != wire.UNCONTAINED and ("multiprocessing" in call.source or "ProcessPool" in call.source):
        semaphores.install()
    if call.search_path:
        os.environ.setdefault("PATH", call.search_path)
    reporter = EffectReporter(channel, setup, policy, call, scratch, backend)
    reporter.start()
    answer = runner.answer(channel, call, reporter)
    if os.getpid() != pid:
        os._exit(0)
    _flush(sys.stdout, sys.stderr)
    channel.write(wire.frame(wire.PEAK, b"%d" % _peak_memory()) + answer)


def _set_home(home: str, policy: Policy, scratch: str) -> None:
    """Make `~` the user's home, as it is in a grant, so that an access to it is refused and reported."""
    os.environ["HOME"] = home
    if policy.modules or policy.packages:
        os.environ["NETRC"] = f"{scratch}/.netrc"
    if policy.packages:
        os.environ.update(
            XDG_CONFIG_HOME=f"{scratch}/.config",
            XDG_CACHE_HOME=f"{scratch}/.cache",
            XDG_DATA_HOME=f"{scratch}/.local/share",
        )


def _flush(*streams: Any) -> None:
    for stream in streams:
        try:
            stream.flush()
        except (OSError, ValueError, AttributeError):
            # The tool closed it or put something else in its place.
            continue


def _peak_memory() -> int:
    if sys.platform == "win32":
        return 0
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _run_command(command: CommandMessage) -> int:
    """Run a command to its end and return its status as a shell would."""
    import subprocess

    try:
        on_pipes = sys.stdout is not sys.__stdout__
        process = subprocess.Popen(
            command.argv, cwd=command.cwd, stdout=subprocess.PIPE if on_pipes else None
        )
        for line in process.stdout or ():
            sys.stdout.write(line.decode(errors="replace"))
        code = process.wait()
    except OSError as error:
        print(f"{error.filename or command.argv[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    return code if code >= 0 else 128 - code
