"""`rbforge install claude-code`: a project's hook, deny rules and MCP server."""

import re
import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.extras import require_extra
from rbforge_core.base.files import decode_text
from rbforge_core.hosts.deciding_commands import DECIDING
from rbforge_core.hosts.install import launch
from rbforge_core.hosts.install.config import ExpectedTypes, HostConfig
from rbforge_core.hosts.install.edits import ConfigEdit, exclude, include, mapping
from rbforge_core.hosts.install.outline import first_json_comment
from rbforge_core.hosts.install.plan import InstallPlan, read_bytes

_SERVER = "rbforge"
_GATE = "PreToolUse"
# Beside PostToolBatch, this would count each result twice.
_EACH_SUCCESS = "PostToolUse"
_HOOK_SECONDS = 10
# The hook reads this timeout, and denies a held call before it runs out.
_GATE_SECONDS = 3600
# Claude Code lets a call run if its hook is killed. Status 2 blocks it.
_BLOCK_IF_KILLED = " || exit $(($? > 128 ? 2 : 1))"
# Each event, and what follows `hook claude-code` in its command.
_EVENTS = {
    _GATE: _BLOCK_IF_KILLED,
    # Together these two fire once before each model call.
    "UserPromptSubmit": "",
    "PostToolBatch": "",
    # A batch does not say which of its calls failed.
    "PostToolUseFailure": " --record-only",
}
_OUR_HOOK = re.compile(
    rf"rbforge(?:_tui|\.exe)?['\"]? hook claude-code(?:{'|'.join(map(re.escape, _EVENTS.values()))})\s*$"
)
# These name the program as a command. The hook parses the line, and so also finds it behind a wrapper.
_PROGRAMS = ("rbforge", "*/rbforge", "*/rbforge'", "*-m rbforge_tui")
# The first is in the prefix form, which versions without wildcards also read.
_RULES = (
    "Bash(rbforge review:*)",
    *(f"Bash({program} {command})" for program in _PROGRAMS for command in DECIDING),
)
_OUTDATED_RULES = tuple(f"Bash({pattern})" for pattern in launch.OUTDATED_DENIALS)

_SETTINGS_TYPES: ExpectedTypes = {
    **dict.fromkeys(("hooks", "permissions", "env"), dict),
    **dict.fromkeys(("permissions.deny", "enabledMcpjsonServers"), list),
    **{f"hooks.{event}": list for event in (*_EVENTS, _EACH_SUCCESS)},
}
_SERVERS_TYPES: ExpectedTypes = dict.fromkeys(
    ("mcpServers", f"mcpServers.{_SERVER}", f"mcpServers.{_SERVER}.env"), dict
)


def plan_claude_code(project: Path, memory: Path | None = None, *, uninstall: bool = False) -> InstallPlan:
    if not uninstall:
        require_extra("mcp", "mcp")
    project = project.absolute()
    memory = (memory or project / "memory.rbmem").expanduser().absolute()
    folder = project / ".claude"
    edits = [
        ConfigEdit(
            folder / "settings.json", _SETTINGS_TYPES, partial(_add, project=project, memory=memory), _strip
        ),
        # Claude Code does not read servers from its settings.
        ConfigEdit(
            project / ".mcp.json",
            _SERVERS_TYPES,
            lambda found: launch.add_server(
                found, "mcpServers", _SERVER, memory, launch.chosen_state_folder()
            ),
            lambda found: launch.strip_server(found, "mcpServers", _SERVER),
        ),
    ]
    changes = [change for edit in edits if (change := edit.change(uninstall=uninstall))]
    if uninstall:
        return InstallPlan(changes, folders=[folder])
    note = f"Restart Claude Code in {project}. Review its tools with: {shlex.join(['rbforge', str(memory)])}"
    return InstallPlan(changes, [*_comments(edits), *_warnings(folder)], next_step=note)


def _comments(edits: list[ConfigEdit]) -> Iterator[str]:
    for edit in edits:
        if line := first_json_comment(decode_text(read_bytes(edit.path) or b"", str(edit.path))):
            yield (
                f"warning: {edit.path}, line {line}: this comment is kept, but Claude Code "
                "does not load a file that has one, so nothing in it is in effect until it is removed"
            )


def _warnings(folder: Path) -> Iterator[str]:
    """The user's own settings that would keep the hook or the server from starting."""
    for path in (folder / "settings.json", folder / "settings.local.json"):
        try:
            settings = HostConfig(path, read_bytes(path) or b"", {"disabledMcpjsonServers": list}).settings
        except (InputError, OSError):
            continue
        if settings.get("disableAllHooks") is True:
            yield f"warning: disableAllHooks in {path} keeps the hook off: no gate, stance, strand or alert"
        if _SERVER in (settings.get("disabledMcpjsonServers") or ()):
            yield f"warning: disabledMcpjsonServers in {path} keeps the server off: take {_SERVER} out of it"


def _add(settings: Json, project: Path, memory: Path) -> None:
    _strip_hooks(settings, (_EACH_SUCCESS,))
    # Settings that the user put before the program stay, and a hook that is new gets the same ones.
    installed = (hook for event in _EVENTS for hook in _our_hooks(settings, event))
    usual = next((_assignments(hook) for hook in installed), "")
    for event, ending in _EVENTS.items():
        command = shlex.join([*launch.program(), "hook", "claude-code"]) + ending
        ours = _our_hooks(settings, event)
        for hook in ours:
            hook["command"] = _assignments(hook) + command
        if not ours:
            seconds = _GATE_SECONDS if event == _GATE else _HOOK_SECONDS
            hook = {"type": "command", "command": usual + command, "timeout": seconds}
            include(mapping(settings, "hooks"), event, [{"hooks": [hook]}])
    exclude(settings, ("permissions", "deny"), lambda rule: rule in _OUTDATED_RULES)
    include(mapping(settings, "permissions"), "deny", _RULES)
    # The hook must record in the ledger that the server uses.
    if memory != project / "memory.rbmem" or "RBFORGE_MEMORY" in (settings.get("env") or {}):
        mapping(settings, "env")["RBFORGE_MEMORY"] = str(memory)
    include(settings, "enabledMcpjsonServers", [_SERVER])
    if environment := launch.chosen_state_folder():
        mapping(settings, "env").update(environment)


def _assignments(hook: Json) -> str:
    found = re.match(r"""(?:\w+=(?:'[^']*'|"[^"]*"|\S)*\s+)*""", hook["command"])
    return found[0] if found else ""


def _strip(settings: Json) -> None:
    if any(_our_hooks(settings, event) for event in _EVENTS):
        exclude(settings, ("env", "RBFORGE_HOME"), bool)
        exclude(settings, ("env", "RBFORGE_MEMORY"), bool)
    _strip_hooks(settings, (*_EVENTS, _EACH_SUCCESS))
    exclude(settings, ("permissions", "deny"), lambda rule: rule in (*_RULES, *_OUTDATED_RULES))
    exclude(settings, ("enabledMcpjsonServers",), lambda server: server == _SERVER)


def _strip_hooks(settings: Json, events: tuple[str, ...]) -> None:
    for event in events:
        exclude(
            settings,
            ("hooks", event),
            lambda group: bool(hooks := _hooks(group)) and all(map(_is_ours, hooks)),
        )
        for group in _groups(settings, event):
            if _hooks(group):
                exclude(group, ("hooks",), _is_ours)


def _our_hooks(settings: Json, event: str) -> list[Json]:
    return [hook for group in _groups(settings, event) for hook in _hooks(group) if _is_ours(hook)]


def _groups(settings: Json, event: str) -> list[Any]:
    return (settings.get("hooks") or {}).get(event) or []


def _hooks(group: Any) -> list[Any]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))
