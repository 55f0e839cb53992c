"""A tool's JSON Schema: checking it, checking arguments against it, and making arguments from it.

A run only checks arguments, so jsonschema, `regex` and the maker of values are imported when first needed.
"""

from typing import TYPE_CHECKING

from rbforge_core.base.late import late_exports
from rbforge_core.tools.schema.linking import resolve
from rbforge_core.tools.schema.validation import (
    Problem,
    argument_names,
    check_schema,
    problems,
    required_names,
)

if TYPE_CHECKING:
    from rbforge_core.tools.schema.fuzzing import FuzzReport, fuzz
    from rbforge_core.tools.schema.integers import with_integers
    from rbforge_core.tools.schema.samples import sample_arguments, sample_value
else:
    __getattr__ = late_exports(
        __name__,
        {
            "fuzzing": ["FuzzReport", "fuzz"],
            "integers": ["with_integers"],
            "samples": ["sample_arguments", "sample_value"],
        },
    )

__all__ = [
    "FuzzReport",
    "Problem",
    "argument_names",
    "check_schema",
    "fuzz",
    "problems",
    "required_names",
    "resolve",
    "sample_arguments",
    "sample_value",
    "with_integers",
]
