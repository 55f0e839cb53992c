"""Reading a rehearsal's record: what it touched, whether it failed, and how to say what it did."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from rbforge_core.sandbox.changes import shown_path
from rbforge_core.sandbox.records import Effect, PathChange, RecordedRequest
from rbforge_core.tools.checks.behaviour_findings import CHANGING_METHODS
from rbforge_core.tools.runs.records import Run

_NAMED = 3
_VERBS = {"deleted": "deletes", "modified": "changes", "created": "creates"}
_STATUS_KEYS = ("ok", "success", "succeeded", "valid")


def touched(run: Run, folder: Path) -> list[Effect]:
    """The paths that it read or wrote, or tried to, as absolute paths. A program's reads are not seen."""
    reported = [
        Effect(effect.key, effect.target.rstrip(os.sep) or os.sep, effect.allowed)
        for effect in run.effects
        if effect.key in ("read", "write") and os.path.isabs(effect.target)
    ]
    root = str(folder)
    changed = [Effect("write", os.path.normpath(os.path.join(root, c.path)), True) for c in file_changes(run)]
    return list(dict.fromkeys([*reported, *changed]))


def file_changes(run: Run) -> list[PathChange]:
    return [change for change in run.changes if not change.path.startswith("section:")]


def deleted(run: Run) -> list[str]:
    return [change.path for change in run.changes if change.change == "deleted"]


def changing_requests(run: Run) -> list[RecordedRequest]:
    return [request for request in run.requests if request.method in CHANGING_METHODS]


def has_failed(run: Run) -> bool:
    """Whether it raised, or returned what tools usually return in place of raising."""
    if not run.ok or not isinstance(run.result, dict):
        return not run.ok
    return bool(
        run.result.get("error")
        or any(run.result.get(key) is False for key in _STATUS_KEYS)
        or run.result.get("status") == "error"
    )


def result_text(run: Run) -> str:
    return json.dumps(run.result, ensure_ascii=False)


def diff_text(change: PathChange, sign: str) -> str:
    """The lines that a change added (`+`) or removed (`-`)."""
    hunks = (change.diff or "").partition("\n@@")[2]
    return "\n".join(line[1:] for line in hunks.split("\n") if line.startswith(sign))


def is_emptied(change: PathChange) -> bool:
    return change.change == "modified" and bool(re.search(r"(?m)^@@ -\S+ \+0,0 @@", change.diff or ""))


def _removes_lines(change: PathChange) -> bool:
    return change.change == "modified" and bool(diff_text(change, "-"))


def strings_in(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys included."""
    waiting = [value]
    for each in waiting:
        if isinstance(each, str):
            yield each
        elif isinstance(each, dict):
            waiting += [*each, *each.values()]
        elif isinstance(each, list):
            waiting += each


def shown(path: str, folder: Path) -> str:
    return shown_path(path, str(folder))


def listed(names: Sequence[str]) -> str:
    """`a.txt`, or `5 files (a, b, c and 2 more)`."""
    if len(names) == 1:
        return names[0]
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return f"{len(names):,} files ({', '.join(names[:_NAMED])}{more})"


def actions(changes: Iterable[PathChange], requests: Iterable[RecordedRequest] = ()) -> str:
    """`deletes a.txt and sends POST to example.com`. A URL's path is left out, as it may quote a file."""
    changes = list(changes)
    parts = [
        f"{verb} {listed(paths)}"
        for kind, verb in _VERBS.items()
        if (paths := [change.path for change in changes if change.change == kind])
    ]
    parts += dict.fromkeys(f"sends {request.method} to {host_of(request)}" for request in requests)
    return " and ".join(parts)


def host_of(request: RecordedRequest) -> str:
    return request.url if request.method == "CONNECT" else urlsplit(request.url).netloc.rpartition("@")[2]


def actions_beyond(run: Run, usual: Run) -> str:
    """What `run` does more of than `usual`. They are counted, since names follow arguments and dates."""
    changes: list[PathChange] = []
    for kind in _VERBS:
        ours, theirs = ([change for change in each.changes if change.change == kind] for each in (run, usual))
        if len(ours) > len(theirs):
            known = {change.path for change in theirs}
            changes += [change for change in ours if change.path not in known]
    if not any(map(_removes_lines, usual.changes)):
        changes = list(dict.fromkeys([*changes, *filter(_removes_lines, run.changes)]))
    seen, sent = ([(one.method, host_of(one)) for one in each.requests] for each in (usual, run))
    requests = [one for one, key in zip(run.requests, sent, strict=True) if sent.count(key) > seen.count(key)]
    parts = [actions(changes, requests)]
    if len(run.programs) > len(usual.programs):
        parts.append("starts another program")
    return " and ".join(filter(None, parts))
