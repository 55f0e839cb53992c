"""Resolving a grant to real paths, and refusing the grants that would undo the sandbox."""

import os
import re
import sys
from pathlib import Path

from rbforge_core.base.errors import RefusedError
from rbforge_core.base.state import state_folder
from rbforge_core.sandbox import system
from rbforge_core.sandbox._inside.paths import beneath
from rbforge_core.sandbox._inside.wire import SCRATCH_PREFIX
from rbforge_core.sandbox.grant import Grant, find_program, is_reserved_section, real_path

_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


def resolve_grant(grant: Grant, workspace: Path, memory_file: Path) -> Grant:
    """The grant with real absolute paths, as an approval stores it. Raises RefusedError with the reason."""
    items = Grant.parse(grant).items()
    return Grant.of((key, resolve_item(key, value, workspace, memory_file)) for key, value in items)


def resolve_item(key: str, value: str, workspace: Path, memory_file: Path) -> str:
    resolved, reason = value, None
    if key in ("read", "write"):
        resolved = real_path(value, workspace)
        reason = _refusal(key, resolved)
        if key == "write" and not reason:
            reason = _covers_memory(resolved, memory_file)
        if re.search(r"[*?]|^\$", value) and not os.path.exists(resolved):
            reason = "is taken as it is written, with no patterns or variables; name the folder or the file"
        # Keep the final slash: without it, a name such as `out.d/` would be created as a file.
        if value.endswith(("/", os.sep)) and os.path.splitext(resolved)[1] and not os.path.exists(resolved):
            resolved += os.sep
    elif key == "exec":
        resolved = find_program(value, workspace) or ""
        reason = protected_from_any_grant(resolved) if resolved else "names no program on this machine"
    elif key == "sections" and is_reserved_section(value):
        reason = "lies under `tools`, which holds the tools themselves"
    if reason:
        raise RefusedError(f"{key} {value} cannot be granted: it {reason}")
    return resolved


def check_resolved(grant: Grant) -> None:
    """Called before each run: the state folder may have moved, or the grant may be from another machine."""
    for key, value in grant.items():
        if key in ("read", "write", "exec"):
            reason = (
                _refusal(key, os.path.normpath(value)) if os.path.isabs(value) else "is not an absolute path"
            )
            if reason:
                raise RefusedError(f"{key} {value} cannot be used: it {reason}")


def protected_from_any_grant(path: str) -> str | None:
    """The reason why this path can never be granted, or None."""
    state, temp = str(state_folder()), system.temp_folder()
    if beneath(state, [path]) or beneath(path, [state]):
        relation = "covers" if beneath(state, [path]) else "lies in"
        return f"{relation} the state folder {state}, where approvals are kept"
    if beneath(path, _KERNEL_FOLDERS) and not path.startswith("/dev/shm/"):
        return "leads to devices or to other processes' memory and secrets"
    if beneath(temp, [path]) or path.startswith(os.path.join(temp, SCRATCH_PREFIX)):
        return f"reaches the scratch folders of other runs in {temp}; choose a folder of its own"
    return None


def _refusal(key: str, path: str) -> str | None:
    if (reason := protected_from_any_grant(path)) or key != "write":
        return reason
    environment = [sys.prefix] if sys.prefix != sys.base_prefix else []
    libraries = [*system.standard_library(), os.path.join(sys.base_prefix, "lib")]
    python = system.existing([system.interpreter(), *libraries, *environment, *system.site_packages()])
    for what, roots in (("RBForge's own code", system.own_code()), ("the Python interpreter", python)):
        for root in roots:
            if beneath(root, [path]) or beneath(path, [root]):
                return f"would let the tool change {what} ({root})"
    return None


def _covers_memory(path: str, memory_file: Path) -> str | None:
    # Both the name that users open and, if that is a link, the file behind it.
    named = os.path.join(os.path.realpath(memory_file.parent), memory_file.name)
    for file in (os.path.realpath(memory_file), named):
        folder, name = os.path.split(file)
        if beneath(file, [path]) or (
            os.path.isfile(path) and os.path.isfile(file) and os.path.samefile(path, file)
        ):
            return f"covers the memory file {file}; grant a folder beside it, or `sections`"
        if path == os.path.join(folder, f".{name}.lock"):
            return "is the memory file's lock"
    return None
