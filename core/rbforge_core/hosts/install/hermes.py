"""`rbforge install hermes`: the server and deny rules in `config.yaml`, the skill and the memory sections."""

import os
import shlex
from pathlib import Path

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.extras import require_extra
from rbforge_core.base.state import state_folder
from rbforge_core.hosts.deciding_commands import DECIDING
from rbforge_core.hosts.install import hermes_memory, launch
from rbforge_core.hosts.install.config import ExpectedTypes, HostConfig
from rbforge_core.hosts.install.edits import ConfigEdit, exclude, include, mapping
from rbforge_core.hosts.install.plan import InstallPlan, PlannedChange, read_bytes
from rbforge_core.hosts.install.receipts import InstallReceipt
from rbforge_core.rbmem import RbmemClient

# Hermes matches a whole command line, so anything may come before the program's name.
_PROGRAMS = ("*rbforge", "*rbforge['\"]", "*-m rbforge_tui")
_DENIED = tuple(f"{program} {command}" for command in DECIDING for program in _PROGRAMS)
_NAME = "RBForge"
_CONFIG_TYPES: ExpectedTypes = {
    **dict.fromkeys(("mcp_servers", f"mcp_servers.{_NAME}", f"mcp_servers.{_NAME}.env"), dict),
    **dict.fromkeys(("approvals", "platform_toolsets"), dict),
    "approvals.deny": list,
}
_SKILL_MARK = "<!-- Written by `rbforge install hermes`, format 1. -->"
_SKILL = f"""\
---
name: {_NAME}
description: Write lasting, sandboxed Python tools for capabilities that will be needed again, and reuse them.
---
{_SKILL_MARK}

# Forging tools

The tools named here come from the MCP server {_NAME}, so their full names start with `mcp__{_NAME}__`.

{hermes_memory.AUTONOMY}

If they are missing, tell the user that Hermes needs its `mcp` extra: `pip install 'hermes-agent[mcp]'`.
"""


def plan_hermes(
    memory: Path | None = None, rbmem_cli: str | None = None, *, uninstall: bool = False
) -> InstallPlan:
    if not uninstall:
        require_extra("mcp", "mcp")
    home = _home()
    memory = (memory or home / "MEMORY.rbmem").expanduser().absolute()
    rbmem = None if uninstall else _real_rbmem(rbmem_cli)
    # Hermes hands a server almost none of its own environment.
    environment = {"RBFORGE_HOME": str(state_folder()), "RBFORGE_MCP_HOST": "hermes"}
    environment |= {"RBMEM_CLI": rbmem} if rbmem else {}

    def add(settings: Json) -> None:
        launch.add_server(settings, "mcp_servers", _NAME, memory, environment)
        exclude(settings, ("approvals", "deny"), lambda pattern: pattern in launch.OUTDATED_DENIALS)
        include(mapping(settings, "approvals"), "deny", _DENIED)

    config, skill = home / "config.yaml", home / "skills" / _NAME
    planned = [
        ConfigEdit(config, _CONFIG_TYPES, add, _strip).change(uninstall=uninstall),
        _skill(skill / "SKILL.md", uninstall),
        hermes_memory.uninstall(memory) if uninstall else hermes_memory.install(memory, rbmem),
    ]
    changes = [change for change in planned if change]
    if uninstall:
        return InstallPlan(changes, folders=[skill, skill.parent])
    start = (
        f"Start it with `hermes -s {_NAME}`. Review its tools with: {shlex.join(['rbforge', str(memory)])}"
    )
    return InstallPlan(changes, _warnings(config), next_step=start)


def _home() -> Path:
    if chosen := os.environ.get("HERMES_HOME", "").strip():
        return Path(chosen).expanduser().absolute()
    if os.name == "nt":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "hermes"
    return Path.home() / ".hermes"


def _real_rbmem(cli: str | None) -> str | None:
    client = RbmemClient(cli)
    if client.bundled:
        return None
    if not os.path.isfile(client.program):
        raise InputError(f"there is no rbmem program at {client.program}; correct or unset RBMEM_CLI")
    return os.path.abspath(client.program)


def _strip(settings: Json) -> None:
    launch.strip_server(settings, "mcp_servers", _NAME)
    exclude(settings, ("approvals", "deny"), lambda pattern: pattern in (*_DENIED, *launch.OUTDATED_DENIALS))


def _skill(path: Path, uninstall: bool) -> PlannedChange | None:
    before, ours = read_bytes(path), _SKILL.encode()
    installed = _SKILL_MARK.encode() in (before or b"")
    if not uninstall:
        receipt = InstallReceipt.for_install(path, before, ours, again=installed)
        return PlannedChange(path, before, ours, receipt) if before != ours else None
    receipt = InstallReceipt.of(path) or InstallReceipt(None)
    original = None if _SKILL_MARK.encode() in (receipt.original or b"") else receipt.original
    # An edited skill is the user's work, so the receipt that is passed on asks for a backup.
    receipt = InstallReceipt(None if before == ours else before, installed=False)
    return PlannedChange(path, before, original, receipt) if installed else None


def _warnings(config: Path) -> list[str]:
    """The user's own settings that would keep the server's tools from the model."""
    settings = HostConfig(config, read_bytes(config) or b"", _CONFIG_TYPES).settings
    servers = settings.get("mcp_servers") or {}
    if str((servers.get(_NAME) or {}).get("enabled")).lower() in ("false", "no", "off", "0"):
        return [f"mcp_servers.{_NAME}.enabled in {config} keeps the server off: set it to true."]
    chosen = (settings.get("platform_toolsets") or {}).get("cli")
    names = set(map(str, chosen)) if isinstance(chosen, list) else set()
    if "no_mcp" in names or (names & servers.keys() and _NAME not in names):
        return [
            f"platform_toolsets.cli in {config} leaves this server out: list {_NAME} there, and not no_mcp."
        ]
    return []
