"""The tool that says what failed first, and where."""

from itertools import islice
from typing import Any

from rbforge_core.debugger.kit.cleaning import clean
from rbforge_core.debugger.kit.dumps import Dump
from rbforge_core.debugger.kit.failures import UNCAUGHT, Cause, Failure, Raised, lesser_causes, ranked_causes
from rbforge_core.debugger.kit.frames import Owner
from rbforge_core.debugger.kit.reader import Reader
from rbforge_core.debugger.kit.signals import Counts, alarms
from rbforge_core.debugger.kit.suspects import is_explained, leads_of, rank_files, stuck_frames

_MOST_CAUSES = 5


def run(log: str, own_code: list[str] | None = None) -> dict[str, Any]:
    text, owner = clean(log), Owner(own_code)
    reader = Reader(text)
    groups = ranked_causes(reader.failures, owner)
    dump = Dump("" if is_explained(groups) else text)
    has_failed = bool(groups or reader.tests)
    leads = stuck_frames(dump, owner)
    if leads or dump.reason:
        stuck = Raised("", dump.reason or "a thread is blocked on a lock", leads[0][::-1] if leads else [])
        groups, has_failed = [[Cause(Failure(stuck, UNCAUGHT), owner)]], True
    else:
        leads = list(leads_of(groups, owner))
    if not groups:
        is_alarmed, named = alarms(reader.unvouched)
        groups, has_failed = ranked_causes(named, owner), has_failed or is_alarmed
    # A passing run may well speak of errors, so its words are not counted.
    counts = Counts(text if has_failed else "")
    if len(groups) < _MOST_CAUSES:
        known = {group[0].key for group in groups}
        groups += [group for group in lesser_causes(reader.failures, owner) if group[0].key not in known]
    causes: list[dict[str, Any]] = [
        group[0].to_dict() | {"count": len(group)} for group in groups[:_MOST_CAUSES]
    ]
    for cause in filter(lambda cause: cause["exception"], causes):
        counts.exceptions.setdefault(cause["exception"], cause["count"])
    return {
        "top_exception": causes[0]["exception"] if causes else None,
        "root_cause": causes[0] if causes else None,
        "other_causes": causes[1:],
        "suspect_files": {suspect["file"]: suspect["frames"] for suspect in rank_files(leads)},
        "failing_tests": list(islice(reader.tests, 10)),
        "failing_test_count": len(reader.tests),
        "exception_types": dict(counts.exceptions),
        "traceback_count": counts.tracebacks,
        "error_lines": counts.error_lines,
        "error_line_count": counts.error_line_count,
        "debugger_signal_score": counts.score(len(reader.tests)),
        "truncated": reader.scan.truncated or dump.truncated,
    }
