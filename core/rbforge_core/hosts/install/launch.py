"""How a host starts rbforge."""

import os
import sys
import sysconfig
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.state import state_folder
from rbforge_core.hosts.install.edits import exclude, mapping

# What release 0.1.0 installed, to be taken out. These also matched words, as in a commit message.
OUTDATED_DENIALS = tuple(
    f"*rbforge* {command}"
    for command in ("review *", "tools rollback *", "tools remove *", "doctor *--adopt*", "strand control *")
)

_MODULE = "rbforge_tui"


def program() -> list[str]:
    """This very installation, by absolute path: a host's PATH is seldom the shell's."""
    script = Path(sysconfig.get_path("scripts"), "rbforge.exe" if os.name == "nt" else "rbforge")
    # Without -P, a file in the host's working folder could stand in for one of our modules.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", _MODULE]


def add_server(settings: Json, table: str, name: str, memory: Path, environment: dict[str, str]) -> None:
    """What the user has added to an entry of ours stays. Any other entry of that name is replaced."""
    servers = mapping(settings, table)
    if not _is_ours(servers.get(name)):
        servers[name] = {}
    command, *arguments = program()
    servers[name] |= {"command": command, "args": [*arguments, "mcp", "--memory", str(memory)]}
    if environment:
        mapping(servers[name], "env").update(environment)


def strip_server(settings: Json, table: str, name: str) -> None:
    exclude(settings, (table, name), _is_ours)


def chosen_state_folder() -> dict[str, str]:
    """`RBFORGE_HOME`, if the user has set it: hook, server and workbench must agree on it."""
    return {"RBFORGE_HOME": str(state_folder())} if os.environ.get("RBFORGE_HOME") else {}


def _is_ours(server: Any) -> bool:
    arguments = server.get("args") if isinstance(server, dict) else None
    if not isinstance(arguments, list) or "mcp" not in arguments:
        return False
    return _MODULE in arguments or Path(str(server.get("command"))).stem == "rbforge"
