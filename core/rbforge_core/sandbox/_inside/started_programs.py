"""What a tool with an `exec` grant needs so that its programs work, and so that their refusals are seen."""

import os
import re
import sys
from typing import Any

from . import wire
from .channel import HostChannel
from .paths import beneath
from .wire import Policy

_REFUSAL = re.compile(r"[Pp]ermission denied|Operation not permitted|not a git repository|rustup could not")
# How Python prints one, alone or in pytest's report. Other text on stdout is data, whatever it says.
_PYTHON_REFUSAL = re.compile(r"(?m)^(?:E +)?(?:PermissionError|Error): \[Errno (?:1|13)\] .*")
_SCANNED, _SENT = 1 << 18, 8000


def prepare(channel: HostChannel, policy: Policy, scratch: str) -> None:
    """Call this once the tool's own HOME and working folder are set."""
    # Programs look in HOME for their settings, and some fail when they are refused.
    if not policy.reads_git_settings:
        os.putenv("HOME", scratch)
    cache = f"{scratch}/.cache"
    os.environ.update(
        GIT_CONFIG_GLOBAL=f"{scratch}/.gitconfig",
        XDG_CONFIG_HOME=f"{scratch}/.config",
        # These would otherwise write beside the code that they were only meant to read.
        XDG_CACHE_HOME=cache,
        RUFF_CACHE_DIR=f"{cache}/ruff",
        MYPY_CACHE_DIR=f"{cache}/mypy",
        PYTEST_ADDOPTS=_pytest_options(policy, cache),
        PYTHONDONTWRITEBYTECODE="1",
    )
    if policy.python:
        sys.executable = policy.python
    _report_complaints(channel)


def _pytest_options(policy: Policy, cache: str) -> str:
    import shlex

    options = ["-o", f"cache_dir={cache}/pytest"]
    folders = [path for path in policy.read + policy.write if os.path.isdir(path)]
    if folders and not beneath(os.getcwd(), folders):
        # pytest lists every folder from the working one down to the tests, unless it is told where to start.
        inside = (folder for folder in folders if beneath(folder, [os.getcwd()]))
        options.append(f"--confcutdir={next(inside, folders[0])}")
    return shlex.join(options)


def _report_complaints(channel: HostChannel) -> None:
    """A program raises no audit event, so pass on the refusals in output that the tool captures."""
    import subprocess

    start, communicate = subprocess.Popen.__init__, subprocess.Popen.communicate

    def noting_folder(self: Any, *arguments: Any, **options: Any) -> None:
        self._rbforge_folder = os.path.abspath(os.fsdecode(options.get("cwd") or "."))
        start(self, *arguments, **options)

    def reporting(self: Any, *arguments: Any, **options: Any) -> Any:
        stdout, stderr = outputs = communicate(self, *arguments, **options)
        said = _text(stderr)
        lines = [said[-_SENT:]] if _REFUSAL.search(said) else []
        if self.returncode:
            lines += _PYTHON_REFUSAL.findall(_text(stdout))[:20]
        if lines:
            channel.send(wire.COMPLAINT, [self._rbforge_folder, "\n".join(lines)[-_SENT:]])
        return outputs

    for name, method in (("__init__", noting_folder), ("communicate", reporting)):
        setattr(subprocess.Popen, name, method)


def _text(output: object) -> str:
    if isinstance(output, bytes):
        return output[-_SCANNED:].decode(errors="replace")
    return output[-_SCANNED:] if isinstance(output, str) else ""
