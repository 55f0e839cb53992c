"""The two functions of the `RBForge` package, over our engine."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.base.files import StrPath
from rbforge_core.base.git_ignore import DEFAULT_TRACE
from rbforge_core.tools.forge import forging
from rbforge_core.tools.proposals.proposal import DEFAULT_FORGER, FIELDS
from rbforge_core.tools.runs.running import Control
from rbforge_core.tools.runs.trace_rows import write_row
from rbforge_core.workspace import Workspace


class _DefaultTimeout(int):
    """The signature shows upstream's 8, but a caller who gives no timeout gets the run time limit."""


_TIMEOUT = _DefaultTimeout(8)


def forge_tool(
    *,
    name: str,
    description: str,
    schema: dict[str, Any],
    implementation: str,
    category: str,
    dependencies: Sequence[str] | None = None,
    language: str = "python",
    expected_args: dict[str, Any] | None = None,
    expected_output_keys: Sequence[str] | None = None,
    review_required: bool = False,
    forged_by: str = DEFAULT_FORGER,
    grants: Mapping[str, Sequence[str]] | None = None,
    packages: Sequence[str] | None = None,
    limits: Mapping[str, float] | None = None,
    memory_path: StrPath = "memory.rbmem",
    rbmem_cli: StrPath | None = None,
    timeout_seconds: float = _TIMEOUT,
    trace_path: StrPath | None = DEFAULT_TRACE,
) -> dict[str, Any]:
    """Check a tool, test it in the sandbox and store it.

    A bad proposal never raises. The result's `status` is `registered`, `review_queued`, or a failure whose
    `error` says what to mend: `validation_failed`, `sandbox_failed`, `rejected`, `revoked`, `storage_failed`.
    """
    fields = {key: value for key, value in locals().items() if key in FIELDS}
    try:
        control = _control(timeout_seconds)
    except InputError as error:
        return forging.refused(forging.INVALID, name, str(error))
    result = _workspace(memory_path, rbmem_cli).forge(fields, control, trace=_path(trace_path))
    if "rbmem_path" in result:
        result["rbmem_path"] = os.fspath(memory_path)
    return result


def run_forged_tool(
    *,
    name: str,
    arguments: dict[str, Any],
    memory_path: StrPath = "memory.rbmem",
    rbmem_cli: StrPath | None = None,
    timeout_seconds: float = _TIMEOUT,
    trace_path: StrPath | None = DEFAULT_TRACE,
) -> dict[str, Any]:
    """Run an active tool in the sandbox, under the grant that it was approved with.

    Any failure, a tool that is not active included, gives `ok: False` and the cause in `error`. An unknown
    name raises KeyError.
    """
    workspace = _workspace(memory_path, rbmem_cli)
    run = workspace.run(name, arguments, _control(timeout_seconds))
    write_row(_path(trace_path), "used", name=name, ok=run.ok, usage_count=run.metrics.usage_count)
    return run.to_dict()


def _control(timeout: float) -> Control:
    return Control(None if timeout is _TIMEOUT else timeout)


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(os.path.expanduser(path))


def _workspace(memory_path: StrPath, rbmem_cli: StrPath | None) -> Workspace:
    path = os.path.abspath(os.path.expanduser(memory_path))
    settings = tuple(map(os.environ.get, ("RBFORGE_HOME", "XDG_STATE_HOME", "HOME", "RBMEM_CLI", "PATH")))
    return _open(path, os.fspath(rbmem_cli) if rbmem_cli else None, os.path.realpath(path), settings)


@lru_cache(maxsize=8)
def _open(path: str, rbmem_cli: str | None, *_cache_key: object) -> Workspace:
    """`_cache_key` holds the other things that decide which ledger and which rbmem are used."""
    return Workspace(path, rbmem_cli=rbmem_cli)
