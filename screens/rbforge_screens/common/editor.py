"""Handing text to `$VISUAL` or `$EDITOR` as a private temporary copy."""

import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

from rbforge_core.base.errors import InputError, RefusedError, os_cause
from rbforge_core.base.files import decode_text
from rbforge_core.base.state import private_folder


def edit(app: App[Any], text: str, name: str) -> str:
    """`text` as the user left it. Raises `RBForgeError` or `OSError` if the editor did not finish well."""
    command = _command()
    # The copy is in the state folder, which no grant can cover.
    with tempfile.TemporaryDirectory(dir=private_folder("editing")) as folder:
        path, before = Path(folder, name), text.encode("utf-8", "backslashreplace")
        path.write_bytes(before)
        try:
            # The wait blocks on purpose: awaiting it while a timer repaints hangs Textual.
            with nullcontext() if app.is_headless else app.suspend():
                failure = _run([*command, str(path)])
        except SuspendNotSupported:
            failure = "this terminal cannot be handed to an editor"
        if failure:
            raise RefusedError(f"{failure}; nothing was changed")
        after = path.read_bytes()
    try:
        return text if after == before else decode_text(after, name)
    except InputError as error:
        kept = Path(tempfile.mkdtemp(dir=private_folder("editing")), name)
        kept.write_bytes(after)
        raise InputError(f"{error}. Your text is kept in {kept}") from None


def _command() -> list[str]:
    setting = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip()
    if found := shutil.which(setting) or (not setting and (shutil.which("nano") or shutil.which("vi"))):
        return [found]
    try:
        command = shlex.split(setting, posix=os.name != "nt")
    except ValueError as error:
        raise RefusedError(f"cannot read the editor command {setting}: {error}") from None
    if not command:
        raise RefusedError("no editor was found; set VISUAL or EDITOR")
    return command


def _run(command: list[str]) -> str | None:
    # Nothing may be raised while the app is suspended, or it would never take the terminal back.
    try:
        code = subprocess.call(command)
    except OSError as error:
        return f"cannot start the editor {os_cause(error)}"
    except KeyboardInterrupt:
        return "the editor was interrupted"
    return f"{command[0]} ended with status {code}" if code else None
