"""The installer for git: a merge driver for memory files, and lines that ignore what is not for sharing."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from rbforge_core.base.errors import InputError
from rbforge_core.base.git import Repository
from rbforge_core.hosts.install.launch import program
from rbforge_core.hosts.install.plan import InstallPlan, PlannedChange, read_bytes
from rbforge_core.hosts.install.receipts import InstallReceipt

_BEGIN, _END = b"# Added by `rbforge install git`", b"# End of rbforge's lines"
_ATTRIBUTES = ("*.rbmem merge=rbforge",)
_IGNORED = (
    ".*.rbmem.lock",
    ".*.rbmem.*.tmp",
    "*.rbmem.damaged-*",
    "*.rbforge*.bak",
    ".probbit/",
    "**/data/traces/RBForge.jsonl",
)


def plan_git(folder: Path, *, uninstall: bool = False) -> InstallPlan:
    repository = Repository.around(folder.resolve())
    if not repository:
        raise InputError(f"{folder.resolve()} is not in a git repository; run `git init` first")
    files = {
        repository.common / "config": _driver_settings(),
        repository.top / ".gitattributes": _ATTRIBUTES,
        repository.top / ".gitignore": _IGNORED,
    }
    changes = [change for path, lines in files.items() if (change := _plan(path, () if uninstall else lines))]
    next_step = "Commit .gitattributes and .gitignore. Each clone needs `rbforge install git` once."
    return InstallPlan(changes, next_step=None if uninstall else next_step)


def _driver_settings() -> tuple[str, ...]:
    # Git expands % in the command, then a shell reads it. The config file has its own escapes too.
    command = shlex.join(program()).replace("%", "%%") + " merge %O %A %B"
    quoted = command.replace("\\", "\\\\").replace('"', '\\"')
    return '[merge "rbforge"]', "\tname = RBForge memory files", f'\tdriver = "{quoted}"'


def _plan(path: Path, lines: Sequence[str]) -> PlannedChange | None:
    """Put `lines` in place of those that an earlier install added. With none, take those out."""
    if path.is_symlink() and path.name != "config":
        raise InputError(f"{path} is a link, and git does not follow one there; nothing was written")
    before = read_bytes(path)
    text = before or b""
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    block = newline.join([_BEGIN, *map(os.fsencode, lines), _END, b""]) if lines else b""
    head, installed, rest = text.partition(_BEGIN)
    _, ended, tail = rest.partition(_END)
    if installed and not ended:
        raise InputError(f"{path} has lost the line {_END.decode()!r}; put it back after rbforge's lines")
    if block and head and not head.endswith(b"\n"):
        head += newline
    after = head + block + tail.removeprefix(newline)
    if after == text:
        return None
    if lines:
        receipt = InstallReceipt.for_install(path, before, after, again=bool(installed))
        return PlannedChange(path, before, after, receipt)
    receipt = InstallReceipt.of(path) or InstallReceipt(None)
    restored = receipt.original if receipt.is_untouched(before) else after or None
    return PlannedChange(path, before, restored, receipt.after_uninstall())
