"""`rbforge install claude-code`: a project's hook, deny rules and MCP server."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.extras import require_extra
from rbforge_core.base.files import decode_text
from rbforge_core.hosts.install import launch
from rbforge_core.hosts.install.config import ExpectedTypes, HostConfig
from rbforge_core.hosts.install.edits import ConfigEdit, exclude, include, mapping
from rbforge_core.hosts.install.outline import first_json_comment
from rbforge_core.hosts.install.plan import InstallPlan, read_bytes

_SERVER = "rbforge"
# Together these fire once before each model call.
_EVENTS = ("UserPromptSubmit", "PostToolBatch")
# Beside PostToolBatch these would count each result twice.
_PER_TOOL_EVENTS = ("PostToolUse", "PostToolUseFailure")
_HOOK_SECONDS = 10
_OUR_HOOK = re.compile(r"rbforge(?:_tui|\.exe)?['\"]? hook claude-code\s*$")
# The first is in the prefix form, which versions without wildcards also read.
_RULES = ("Bash(rbforge review:*)", *(f"Bash({pattern})" for pattern in launch.DENIED))

_SETTINGS_TYPES: ExpectedTypes = {
    **dict.fromkeys(("hooks", "permissions", "env"), dict),
    **dict.fromkeys(("permissions.deny", "enabledMcpjsonServers"), list),
    **{f"hooks.{event}": list for event in (*_EVENTS, *_PER_TOOL_EVENTS)},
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
        ConfigEdit(folder / "settings.json", _SETTINGS_TYPES, _add, _strip),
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
            yield f"warning: disableAllHooks in {path} keeps the hook off: no stance, strand or alert"
        if _SERVER in (settings.get("disabledMcpjsonServers") or ()):
            yield f"warning: disabledMcpjsonServers in {path} keeps the server off: take {_SERVER} out of it"


def _add(settings: Json) -> None:
    command = shlex.join([*launch.program(), "hook", "claude-code"])
    _strip_hooks(settings, _PER_TOOL_EVENTS)
    for event in _EVENTS:
        ours = _our_hooks(settings, event)
        for hook in ours:
            # Only the program is brought up to date: settings that the user put before it stay.
            assignments = re.match(r"""(?:\w+=(?:'[^']*'|"[^"]*"|\S)*\s+)*""", hook["command"])
            hook["command"] = (assignments[0] if assignments else "") + command
        if not ours:
            hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
            include(mapping(settings, "hooks"), event, [{"hooks": [hook]}])
    include(mapping(settings, "permissions"), "deny", _RULES)
    include(settings, "enabledMcpjsonServers", [_SERVER])
    if environment := launch.chosen_state_folder():
        mapping(settings, "env").update(environment)


def _strip(settings: Json) -> None:
    if any(_our_hooks(settings, event) for event in _EVENTS):
        exclude(settings, ("env", "RBFORGE_HOME"), bool)
    _strip_hooks(settings, (*_EVENTS, *_PER_TOOL_EVENTS))
    exclude(settings, ("permissions", "deny"), lambda rule: rule in _RULES)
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
