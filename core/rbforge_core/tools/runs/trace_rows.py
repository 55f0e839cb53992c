"""The trace file of `forge_tool` and `run_forged_tool`, in upstream's rows."""

import json
import os
import warnings
from pathlib import Path
from typing import Any

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import RefusedError, os_cause
from rbforge_core.base.git_ignore import DEFAULT_TRACE, keep_out_of_git, refuse_link_out

_ignored: set[str] = set()


def write_row(path: Path | None, event: str, /, **payload: Any) -> None:
    """Append one row, if there is a path. The ledger is the record, so a failure here is only a warning."""
    if path is None:
        return
    row = {"ts": timestamp(), "event": f"forge_tool.{event}", "payload": payload}
    try:
        if is_default := path == Path(DEFAULT_TRACE):
            refuse_link_out(Path.cwd(), path)
        path.parent.mkdir(parents=True, exist_ok=True)
        if (name := os.path.abspath(path)) not in _ignored or not path.exists():
            keep_out_of_git(path, default_place=is_default)
            _ignored.add(name)
        # One unbuffered append, so that the rows of several processes do not interleave.
        with path.open("ab", buffering=0) as file:
            file.write(json.dumps(row, sort_keys=True).encode() + b"\n")
    except (OSError, RefusedError) as error:
        cause = os_cause(error) if isinstance(error, OSError) else error
        warnings.warn(f"the trace was not written: {cause}", RuntimeWarning, stacklevel=2)
