"""The debugger kit as ordinary proposals."""

from typing import Any, NamedTuple

from rbforge_core.debugger.assembly import assemble

TRIAGE = "triage_traceback"

_FAILURE = """\
Traceback (most recent call last):
  File "shop/cart.py", line 8, in total
    return prices[item]
KeyError: 'pear'
FAILED tests/test_cart.py::test_total - KeyError: 'pear'
"""
_CONTENTION = "worker-1 acquired lock orders\nworker-2 waiting for lock orders\n"


class _KitTool(NamedTuple):
    description: str
    sample: str
    output_keys: tuple[str, ...]


_TOOLS = {
    TRIAGE: _KitTool(
        "Debugger: triage a failure log or traceback before you patch. Gives the root cause (the first "
        "exception of a chain), the suspect file and line in your own code, and the failing tests.",
        _FAILURE,
        ("top_exception", "root_cause", "suspect_files", "failing_tests", "debugger_signal_score"),
    ),
    "cluster_failing_tests": _KitTool(
        "Debugger: cluster the failing tests of a pytest or unittest run by their shared cause, largest "
        "group first, so that one fix clears many failures.",
        _FAILURE,
        ("failing_test_count", "clusters"),
    ),
    "extract_suspect_files": _KitTool(
        "Debugger: rank the suspect files and lines of your own code in a log's tracebacks, stack traces "
        "and crashes, leaving out library frames.",
        _FAILURE,
        ("suspect_files", "suspects"),
    ),
    "summarize_lock_contention": _KitTool(
        "Debugger: summarize lock contention in a thread dump or log of a hang: which threads are blocked "
        "and where, who holds each lock, and any deadlock cycle.",
        _CONTENTION,
        ("summary", "locks", "deadlocks", "places"),
    ),
}


def kit_proposals() -> list[dict[str, Any]]:
    """`forge_tool`'s keywords for each of the four tools."""
    return [kit_proposal(name) for name in _TOOLS]


def without_copy_warnings(result: dict[str, Any]) -> dict[str, Any]:
    """Drop the forge's warnings that the kit's tools are near copies: they share one log reader."""
    copies = tuple(f"near copy of {name};" for name in _TOOLS)
    warnings = [text for text in result.get("warnings", ()) if not any(words in text for words in copies)]
    return result | {"warnings": warnings}


def kit_proposal(name: str) -> dict[str, Any]:
    tool = _TOOLS[name]
    properties = {
        "log": {"type": "string", "description": "The log's text, as it is.", "examples": [tool.sample]},
        "own_code": {
            "type": "array",
            "items": {"type": "string", "minLength": 1},
            "maxItems": 20,
            "description": "Parts of paths that mark your own code. Needed only if it is in site-packages.",
        },
    }
    return {
        "name": name,
        "description": tool.description,
        "category": "debugger",
        "schema": {
            "type": "object",
            "properties": properties,
            "required": ["log"],
            "additionalProperties": False,
        },
        "implementation": assemble(name),
        "expected_args": {"log": tool.sample},
        "expected_output_keys": list(tool.output_keys),
        "forged_by": "rbforge-kit",
    }
