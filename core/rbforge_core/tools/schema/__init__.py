"""A tool's JSON Schema: checking it, checking arguments against it, and making arguments from it.

A run only checks arguments, so jsonschema, `regex` and the value generator are imported when first needed.
"""

from rbforge_core.tools.schema.defaults import argument_defaults, with_defaults
from rbforge_core.tools.schema.fuzzing import FuzzReport, fuzz
from rbforge_core.tools.schema.integers import with_integers
from rbforge_core.tools.schema.samples import sample_arguments, sample_value, with_stand_ins
from rbforge_core.tools.schema.validation import (
    Problem,
    argument_names,
    check_schema,
    problems,
    required_names,
)

__all__ = [
    "FuzzReport",
    "Problem",
    "argument_defaults",
    "argument_names",
    "check_schema",
    "fuzz",
    "problems",
    "required_names",
    "sample_arguments",
    "sample_value",
    "with_defaults",
    "with_integers",
    "with_stand_ins",
]
