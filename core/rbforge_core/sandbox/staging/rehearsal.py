"""Choosing a kind of staging, and running a job in it."""

import os
import stat
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rbforge_core.base.errors import InputError, RefusedError, os_cause
from rbforge_core.sandbox import engine, system
from rbforge_core.sandbox._inside import wire
from rbforge_core.sandbox.changes import FileEdit, path_changes, shown_path
from rbforge_core.sandbox.engine import Sandbox
from rbforge_core.sandbox.grant import Grant
from rbforge_core.sandbox.records import Execution, Job, Outcome, Sections
from rbforge_core.sandbox.resolve import check_resolved
from rbforge_core.sandbox.services import HostServices, StagedView
from rbforge_core.sandbox.staging.copy import CopyStage, map_strings
from rbforge_core.sandbox.staging.overlay import OverlayStage
from rbforge_core.sandbox.staging.stage import Stage

SETTING = "RBFORGE_STAGING"
OVERLAY, COPY, NONE = OverlayStage.kind, CopyStage.kind, "none"
_MOST_CAVEATS = 20
_CUT_OFF = (Outcome.LIMIT, Outcome.TIMEOUT, Outcome.MEMORY, Outcome.CANCELLED, Outcome.CRASHED)
# Where the upper layer cannot hold extended attributes, an overlay mounts but this fails.
_PROBE = "import os\ndef run():\n    os.rmdir('old')\n    os.mkdir('old')\n"
_probed: "weakref.WeakKeyDictionary[Sandbox, str]" = weakref.WeakKeyDictionary()


class StagedRun(NamedTuple):
    """An execution with its `changes`, and the edits that would make them real, folders included.

    `obstacles` are the reasons, if any, why those edits must not be applied.
    """

    execution: Execution
    edits: tuple[FileEdit, ...] = ()
    obstacles: tuple[str, ...] = ()


def staging_kind(sandbox: Sandbox = engine.shared) -> str:
    """`overlay`, `copy`, or `none` where a grant cannot be contained. `RBFORGE_STAGING` forces a kind."""
    forced = _forced_kind()
    if sandbox.probe().backend not in (wire.LANDLOCK, wire.SEATBELT):
        return NONE
    if not forced and sandbox not in _probed:
        _probed[sandbox] = OVERLAY if _overlay_works(sandbox) else COPY
    return forced or _probed[sandbox]


@contextmanager
def staged_run(
    job: Job,
    make_services: Callable[[], HostServices] = HostServices,
    *,
    sandbox: Sandbox = engine.shared,
    on_output: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
) -> Iterator[StagedRun]:
    """Run a job with its writes staged. The edits' bytes can be read until the block ends.

    `make_services` is called for each attempt, and the sections that it gives must be staged already.
    """

    def execute(job: Job, view: StagedView, real_text: Callable[[str], str] = str) -> Execution:
        services = make_services()
        services.staged = view
        if services.sections:
            services.sections = _RealTextSections(services.sections, real_text)
        show = (lambda text: on_output(real_text(text))) if on_output else None
        return sandbox.execute(job, on_output=show, cancel=cancel, services=services)

    kind, job = staging_kind(sandbox), replace(job, observe=True)
    if kind == NONE:
        trial = execute(replace(job, grant=Grant(sections=job.grant.sections)), StagedView())
        caveat = (
            "This machine cannot contain a grant, so the tool was tried with no files, programs or hosts."
        )
        yield StagedRun(replace(trial, staging=NONE, caveats=(caveat,)), obstacles=(caveat,))
        return
    if not job.grant.write:
        yield StagedRun(replace(execute(job, StagedView()), staging=kind))
        return
    with ExitStack() as stages:
        stage = OverlayStage(job, sandbox.mount_overlays) if kind == OVERLAY else CopyStage(job)
        run = _attempt(stages.enter_context(stage), execute)
        # If nothing was real, a job that met one of the overlay's limits can be tried again in a copy.
        may_repeat = not _forced_kind() and not _changed_a_server(run)
        if isinstance(stage, OverlayStage) and may_repeat and (stage.met_limit or _was_refused(run)):
            second = _attempt(stages.enter_context(CopyStage(job)), execute)
            run = run if _was_refused(second) and not _was_refused(run) else second
        yield run
        # Removing a stage can take as long as the run did. The process still waits for it before it exits.
        threading.Thread(target=stages.pop_all().close, name="rbforge-stage-removal", daemon=False).start()


def _forced_kind() -> str:
    forced = os.environ.get(SETTING, "").strip().lower()
    if forced not in ("", OVERLAY, COPY):
        raise InputError(f"{SETTING} must be {OVERLAY} or {COPY}, not {forced[:40]!r}")
    return forced


def _overlay_works(sandbox: Sandbox) -> bool:
    if sys.platform != "linux":
        return False
    with tempfile.TemporaryDirectory(prefix=wire.STAGE_PREFIX, dir=system.temp_folder()) as folder:
        os.mkdir(os.path.join(folder, "old"))
        job = Job(_PROBE, "run", "{}", Grant(write=(folder,)), Path(folder), timeout=30)
        with OverlayStage(job, sandbox.mount_overlays) as stage:
            try:
                services = HostServices()
                job, services.staged = stage.prepare()
            except (OSError, RefusedError):
                return False
            return sandbox.execute(job, services=services).outcome is Outcome.OK


def _was_refused(run: StagedRun) -> bool:
    return run.execution.outcome is Outcome.REFUSED


def _changed_a_server(run: StagedRun) -> bool:
    return any(request.sent and request.method not in ("GET", "HEAD") for request in run.execution.requests)


def _attempt(
    stage: Stage, execute: Callable[[Job, StagedView, Callable[[str], str]], Execution]
) -> StagedRun:
    try:
        check_resolved(stage.job.grant)
        job, view = stage.prepare()
    except (OSError, RefusedError) as error:
        cause = stage.real_text(os_cause(error) if isinstance(error, OSError) else str(error))
        refusal = f"it cannot be rehearsed with {stage.kind} staging: {cause}"
        return StagedRun(Execution(Outcome.REFUSED, error=refusal, returncode=1, staging=stage.kind))
    execution = replace(stage.explain(execute(job, view, stage.real_text)), staging=stage.kind)
    try:
        edits = tuple(edit for edit in stage.edits() if edit.before != edit.after)
    except OSError as error:
        unknown = f"what it changed is not known, as it could not be read: {error.strerror}"
        note = "The list of changes is missing, so it may have changed anything that it can write."
        failed = replace(execution, outcome=Outcome.LIMIT, error=unknown, returncode=1, caveats=(note,))
        return StagedRun(failed, obstacles=(note,))
    changes = path_changes(edits, stage.job.workspace)
    observed = {change.path for change in changes}
    changes += tuple(change for change in execution.changes if change.path not in observed)
    _check_real_files(stage, edits)
    obstacles = tuple(stage.obstacles[:_MOST_CAVEATS])
    caveats = (*obstacles, *stage.caveats[:_MOST_CAVEATS])
    if execution.outcome in _CUT_OFF:
        obstacles += ("The tool was stopped half-way.",)
    return StagedRun(replace(execution, changes=changes, caveats=caveats), edits, obstacles)


def _check_real_files(stage: Stage, edits: tuple[FileEdit, ...]) -> None:
    workspace = os.path.realpath(stage.job.workspace) if stage.job.workspace else ""
    for path, before, after in edits:
        if before is None or before.is_folder:
            continue
        status = os.lstat(path) if os.path.lexists(path) else None
        if status is None or stage.is_newer(status):
            name = shown_path(path, workspace)
            stage.obstacles.append(f"{name} was changed by something else during the rehearsal.")
        elif after and stat.S_ISREG(status.st_mode) and status.st_nlink > 1:
            name = shown_path(path, workspace)
            stage.caveats.append(f"{name} has hard links, and a real run may change those names too.")


class _RealTextSections:
    """Keeps the stage's own paths out of the values that a tool stores."""

    def __init__(self, sections: Sections, real_text: Callable[[str], str]) -> None:
        self._sections, self._real_text = sections, real_text

    def read(self, path: str) -> Any:
        return self._sections.read(path)

    def update(self, path: str, value: Any) -> None:
        self._sections.update(path, map_strings(value, self._real_text))
