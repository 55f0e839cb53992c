"""The trace file of `forge_tool` and `run_forged_tool`, in upstream's rows."""

import json
import warnings
from pathlib import Path
from typing import Any

from rbforge_core.base.clock import timestamp
from rbforge_core.base.errors import os_cause


def write_row(path: Path | None, event: str, /, **payload: Any) -> None:
    """Append one row, if there is a path. The ledger is the record, so a failure here is only a warning."""
    if path is None:
        return
    row = {"ts": timestamp(), "event": f"forge_tool.{event}", "payload": payload}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # One unbuffered append, so that the rows of several processes do not interleave.
        with path.open("ab", buffering=0) as file:
            file.write(json.dumps(row, sort_keys=True).encode() + b"\n")
    except OSError as error:
        warnings.warn(f"the trace was not written: {os_cause(error)}", RuntimeWarning, stacklevel=2)
