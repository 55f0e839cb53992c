"""A tool's JSON Schema: checking it, checking arguments against it, and making arguments from it."""

from importlib import import_module
from typing import TYPE_CHECKING

from rbforge_core.tools.schema.linking import resolve
from rbforge_core.tools.schema.validation import Problem, check_schema, problems

if TYPE_CHECKING:
    from rbforge_core.tools.schema.fuzzing import FuzzReport, fuzz
    from rbforge_core.tools.schema.samples import sample_arguments, sample_value
    from rbforge_core.tools.schema.shapes import argument_names

__all__ = [
    "FuzzReport",
    "Problem",
    "argument_names",
    "check_schema",
    "fuzz",
    "problems",
    "resolve",
    "sample_arguments",
    "sample_value",
]

# A run only checks arguments, so it does not pay to import what makes them.
_LATE = {
    "FuzzReport": "fuzzing",
    "fuzz": "fuzzing",
    "sample_arguments": "samples",
    "sample_value": "samples",
    "argument_names": "shapes",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
