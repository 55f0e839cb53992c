"""A tool's JSON Schema: checking it, checking arguments against it, and making arguments from it.

A run only checks arguments, so jsonschema, `regex` and the value generator are imported when first needed.
"""

from rbforge_core.tools.schema.defaults import argument_defaults, with_defaults
from rbforge_core.tools.schema.fuzzing import FuzzReport, fuzz
from rbforge_core.tools.schema.integers import with_integers
from rbforge_core.tools.schema.samples import first_value, sample_arguments, with_stand_ins
from rbforge_core.tools.schema.validation import (
    Problem,
    argument_names,
    check_dialect,
    check_schema,
    problems,
    required_names,
    schema_warnings,
)

__all__ = [
    "FuzzReport",
    "Problem",
    "argument_defaults",
    "argument_names",
    "check_dialect",
    "check_schema",
    "first_value",
    "fuzz",
    "problems",
    "required_names",
    "sample_arguments",
    "schema_warnings",
    "with_defaults",
    "with_integers",
    "with_stand_ins",
]
