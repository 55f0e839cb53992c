"""The record of what a call did, as text for commands."""

import shlex
from collections import Counter
from collections.abc import Iterator

from rbforge_core.base.visible import visible
from rbforge_core.sandbox import Execution


def effects_lines(execution: Execution, *, diffs: bool = False) -> Iterator[str]:
    """Lines that are safe to print. Deletions come first. `diffs` adds the diffs and the requests' bodies."""
    counts = Counter(change.change for change in execution.changes)
    summary = ", ".join(
        f"{counts[kind]} {kind}" for kind in ("deleted", "modified", "created") if counts[kind]
    )
    yield f"changes: {summary or 'none'}"
    for change in sorted(execution.changes, key=lambda change: change.change != "deleted"):
        yield f"  {change.change:<8} {visible(change.path)}"
    for request in execution.requests:
        kept_back = "" if request.sent else " (not sent)"
        yield f"request: {visible(request.method)} {visible(request.url)}{kept_back}"
        if diffs and request.body:
            yield from _indented(request.body)
    for argv in execution.programs:
        yield f"program: {visible(shlex.join(argv))}"
    for path in execution.skipped:
        yield f"skipped: {visible(path)}"
    for caveat in execution.caveats:
        yield f"note: {visible(caveat)}"
    for change in execution.changes if diffs else ():
        if change.diff:
            yield f"\n{visible(change.path)}:"
            yield from _indented(change.diff)


def _indented(text: str) -> Iterator[str]:
    for line in text.removesuffix("\n").split("\n"):
        yield f"  {visible(line, multiline=True)}"
