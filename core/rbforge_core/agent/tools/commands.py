"""`exec`: a program, run in the sandbox."""

import shlex
from threading import Event

from rbforge_core import sandbox
from rbforge_core.agent.settings import Powers
from rbforge_core.agent.tools.paths import WorkspacePaths
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit

_OPERATORS = frozenset({"|", "||", "&&", ";", "&", "<", ">", ">>", "2>&1"})


def run(paths: WorkspacePaths, arguments: Json, seconds: int, powers: Powers, cancel: Event) -> Json:
    argv = _argv(arguments["command"], arguments.get("args"))
    cwd = paths.inside(arguments.get("cwd", "."))
    if not cwd.is_dir():
        raise InputError(f"cwd {arguments['cwd']} is not a folder")
    result = sandbox.run_command(
        argv,
        workspace=paths.folder,
        cwd=cwd,
        timeout=seconds,
        allow_net=powers.allow_net,
        uncontained=powers.uncontained,
        cancel=cancel,
    )
    output: Json = {"stdout": result.stdout, "stderr": result.stderr, "code": result.code}
    if result.timed_out:
        output["timed_out"] = f"stopped after {seconds} seconds"
    if result.truncated:
        output["cut"] = f"the output was over {Limit.OUTPUT.describe()}"
    if "args" not in arguments and (found := _OPERATORS.intersection(argv)):
        output["note"] = f"there is no shell, so {min(found)} was passed as an argument; sh -c gives one"
    return output | {"containment": result.containment}


def _argv(command: str, args: list[str] | None) -> list[str]:
    try:
        # Models send an empty list where they mean none.
        argv = [command, *args] if args else shlex.split(command)
    except ValueError as error:
        raise InputError(f"the command cannot be split into words: {str(error).lower()}") from None
    if not argv or not argv[0]:
        raise InputError("the command is empty")
    if any("\0" in word for word in argv):
        raise InputError("a command cannot hold a NUL character")
    return argv
