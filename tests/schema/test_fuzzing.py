from threading import Event

import pytest
from jsonschema import Draft202012Validator

from rbforge_core.base.errors import InputError
from rbforge_core.tools.schema import fuzz
from tests.schema.strategies import field
from tests.schema.test_samples import DEFINITIONS, HARD

SCHEMA = {
    "type": "object",
    "properties": {
        "text": {"type": "string"},
        "count": {"type": "integer", "minimum": -5, "maximum": 5000},
        "sizes": {"type": "array", "items": {"type": "number"}},
    },
    "required": ["count"],
}


def tried(schema, **options):
    seen = []
    fuzz(schema, seen.append, **options)
    return seen


@pytest.mark.parametrize("part", HARD, ids=range(len(HARD)))
def test_every_try_is_valid_and_has_no_extra_key(part):
    schema = field(part, **DEFINITIONS)
    seen = tried(schema, runs=8)
    assert seen
    for arguments in seen:
        Draft202012Validator(schema).validate(arguments)
        assert list(arguments) == ["x"]


def test_a_seed_repeats_its_run_and_boundaries_are_tried():
    seen = tried(SCHEMA)
    assert seen == tried(SCHEMA) != tried(SCHEMA, seed=1)
    assert len(seen) == 100
    assert {-5, 0, 5000} <= {arguments["count"] for arguments in seen}
    assert {"", None} <= {arguments.get("text") for arguments in seen}


@pytest.mark.parametrize(
    ("fails", "smallest"),
    [
        (lambda a: a["count"] > 123, {"count": 124}),
        (lambda a: "\n" in a.get("text", ""), {"count": 0, "text": "\n"}),
        (lambda a: len(a.get("sizes", [])) > 1, {"count": 0, "sizes": [0, 0]}),
        (lambda a: True, {"count": 0}),
    ],
)
def test_a_failure_is_shrunk(fails, smallest):
    report = fuzz(SCHEMA, lambda arguments: f"failed on {arguments}" if fails(arguments) else None)
    assert report.smallest == smallest
    assert report.error == f"failed on {report.smallest}"


def test_shrinking_stays_within_the_schema():
    schema = field({"type": "integer", "minimum": 700})
    assert fuzz(schema, lambda arguments: "failed" if arguments["x"] != 700 else None).smallest == {"x": 701}


def test_a_small_space_is_tried_once_over():
    assert sorted(each["x"] for each in tried(field({"type": "boolean"}))) == [False, True]


def test_a_cancelled_try_is_not_a_failure():
    cancel, progress = Event(), []

    def attempt(arguments):
        if len(progress) == 2:
            cancel.set()
            return "cancelled"
        return None

    report = fuzz(SCHEMA, attempt, cancel=cancel, on_progress=progress.append)
    assert (report.tried, report.smallest, progress) == (3, None, [1, 2, 3])


def test_a_schema_with_no_values_is_refused():
    with pytest.raises(InputError, match="fits x"):
        tried(field(False))
