"""The tool that says what failed first, and where."""

from itertools import islice
from typing import Any

from rbforge_core.debugger.kit.cleaning import clean
from rbforge_core.debugger.kit.dumps import Dump
from rbforge_core.debugger.kit.failures import UNCAUGHT, Cause, Failure, Raised, lesser_causes, ranked_causes
from rbforge_core.debugger.kit.frames import Ownership
from rbforge_core.debugger.kit.reader import Reader
from rbforge_core.debugger.kit.signals import Counts, reported_errors
from rbforge_core.debugger.kit.suspects import (
    is_explained,
    rank_files,
    stuck_frames,
    suspect_stacks,
    worker_crash,
)

_MOST_CAUSES = 5


def run(log: str, own_code: list[str] | None = None) -> dict[str, Any]:
    text, ownership = clean(log), Ownership(own_code)
    reader = Reader(text)
    groups = ranked_causes(reader.failures, ownership)
    dump = Dump("" if is_explained(groups) else text)
    has_failed = bool(groups or reader.tests)
    stacks = stuck_frames(dump, ownership)
    if stacks or dump.reason:
        reasons = filter(None, [worker_crash(groups), dump.reason or "a thread is blocked on a lock"])
        stuck = Raised("", ": ".join(reasons), stacks[0][::-1] if stacks else [])
        groups, has_failed = [[Cause(Failure(stuck, UNCAUGHT), ownership)]], True
    else:
        stacks = list(suspect_stacks(groups, ownership))
    if not groups:
        reports_error, named = reported_errors(reader.may_report_errors)
        groups, has_failed = ranked_causes(named, ownership), has_failed or reports_error
    # A passing run may well speak of errors, so its words are not counted.
    counts = Counts(text if has_failed else "")
    if len(groups) < _MOST_CAUSES:
        known = {group[0].key for group in groups}
        groups += [group for group in lesser_causes(reader.failures, ownership) if group[0].key not in known]
    causes: list[dict[str, Any]] = [
        group[0].to_dict() | {"count": len(group)} for group in groups[:_MOST_CAUSES]
    ]
    for cause in filter(lambda cause: cause["exception"], causes):
        counts.exceptions.setdefault(cause["exception"], cause["count"])
    return {
        "top_exception": causes[0]["exception"] if causes else None,
        "root_cause": causes[0] if causes else None,
        "other_causes": causes[1:],
        "suspect_files": {suspect["file"]: suspect["frames"] for suspect in rank_files(stacks)},
        "failing_tests": list(islice(reader.tests, 10)),
        "failing_test_count": len(reader.tests),
        "exception_types": dict(counts.exceptions),
        "traceback_count": counts.tracebacks,
        "error_lines": counts.error_lines,
        "error_line_count": counts.error_line_count,
        "debugger_signal_score": counts.score(len(reader.tests)),
        "truncated": reader.scan.truncated or dump.truncated,
    }
