"""The tool that groups failing tests by cause."""

import re
from typing import Any

from rbforge_core.debugger.kit.cleaning import clean
from rbforge_core.debugger.kit.failures import Cause
from rbforge_core.debugger.kit.frames import Ownership
from rbforge_core.debugger.kit.reader import Reader

_MOST_CLUSTERS = 20
_MOST_TESTS = 50
_VALUES = re.compile(r"""'[^']*+'|"[^"]*+"|0x[\da-f]++|\d++""")


def run(log: str, own_code: list[str] | None = None) -> dict[str, Any]:
    reader, ownership = Reader(clean(log)), Ownership(own_code)
    clusters: dict[tuple[object, ...], tuple[Cause | None, list[str]]] = {}
    for test, failure in reader.tests.items():
        cause = Cause(failure, ownership) if failure else None
        clusters.setdefault(_signature(cause), (cause, []))[1].append(test)
    largest = sorted(clusters.values(), key=lambda cluster: -len(cluster[1]))[:_MOST_CLUSTERS]
    return {
        "failing_test_count": len(reader.tests),
        "cluster_count": len(clusters),
        "clusters": [_cluster(*cluster) for cluster in largest],
        "truncated": reader.scan.truncated,
    }


def _signature(cause: Cause | None) -> tuple[object, ...]:
    """The exception and its place. With no place, the message less its values must do."""
    if cause is None:
        return ()
    return cause.key if cause.frames else (cause.root.kind, _VALUES.sub("_", cause.root.message))


def _cluster(cause: Cause | None, tests: list[str]) -> dict[str, Any]:
    told = cause.to_dict() if cause else {}
    shared = {key: told.get(key) for key in ("exception", "message", "file", "line", "function")}
    return {**shared, "count": len(tests), "tests": tests[:_MOST_TESTS]}
