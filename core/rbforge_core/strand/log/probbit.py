"""Asking an installed `probbit` program about a strand that this engine cannot replay."""

import os
import shutil
import subprocess
import tempfile

from rbforge_core.base.data import Json
from rbforge_core.base.files import StrPath
from rbforge_core.strand.canonical import parse

_TIMEOUT_SECONDS = 300


def ask_probbit(strand: StrPath | bytes, from_checkpoint: bool) -> Json | None:
    """Its verdict on a strand's path or bytes; None if there is no program, or no clear verdict."""
    program = shutil.which(os.environ.get("PROBBIT_BIN") or "probbit")
    if not program:
        return None
    if isinstance(strand, bytes):
        with tempfile.TemporaryDirectory() as folder:
            with open(path := os.path.join(folder, "given.strand"), "wb") as file:
                file.write(strand)
            return ask_probbit(path, from_checkpoint)
    command = [program, "live", "verify", os.path.abspath(strand)]
    if from_checkpoint:
        command.append("--from-checkpoint")
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
        verdict = parse(done.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
    if not isinstance(verdict, dict):
        return None
    passed = done.returncode == 0 and verdict.get("ok") is True
    failed = done.returncode == 1 and verdict.get("ok") is False and {"line", "diverges"} <= verdict.keys()
    if not passed and not failed:
        return None
    return verdict | {"verified_by": f"{verdict.get('verified_by', 'probbit')} ({program})"}
