import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox import Grant, Job, execute
from rbforge_core.tools.checks import check_source
from rbforge_core.tools.proposals.files import editable, read_proposal, template
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.schema import check_schema, sample_arguments
from tests.checks.proposals import proposal
from tests.support import SAVED_FORMS, saved_as

FIELDS = proposal("def run(text):\n    return {'é': text}\n", ["text"], grants={"read": ["./é"]}).fields()
FILES = {
    ".json": json.dumps(FIELDS, indent=2, ensure_ascii=False),
    ".yaml": yaml.safe_dump(FIELDS, allow_unicode=True),
    ".py": editable(FIELDS)[1],
}


def read(text, name="my_tool.py"):
    Path(name).write_bytes(text.encode())
    return read_proposal(name)


def reread(fields):
    suffix, text = editable(fields)
    return suffix, read(text, f"draft{suffix}")


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize("suffix", FILES)
def test_each_kind_of_file_however_it_was_saved(suffix, form, tmp_path):
    assert read_proposal(saved_as(form, FILES[suffix], tmp_path / f"tool{suffix}")) == FIELDS


def test_a_yaml_file_needs_no_final_line_end():
    text = "implementation: |\n  def run(): pass"
    assert read(text, "tool.yaml") == read(text + "\n", "tool.yaml")


def test_a_scripts_main_is_not_the_tool():
    source = '"""Count the words."""\ndef tally(text): pass\ndef main(): print(tally(input()))\n'
    assert read(source, "script.py")["name"] == "tally"


def test_a_python_file_is_never_run(tmp_path):
    source = 'open("ran", "w")\ndef _part(): pass\ndef tally(text: str, top=3):\n    """Count the words."""\n'
    assert read(source, "anything.py") == {
        "name": "tally",
        "description": "Count the words.",
        "category": "analysis",
        "implementation": source,
        "schema": {
            "type": "object",
            "properties": {"text": {"type": "string"}, "top": {"type": "integer", "default": 3}},
            "required": ["text"],
            "additionalProperties": False,
        },
    }
    assert not (tmp_path / "ran").exists()


PRELUDE = """
import typing as t
from typing import Literal as OneOf
LIMIT = 7
Level = OneOf["low", "high"]
class Point(t.TypedDict):
    x: float
class Place(Point, total=False):
    name: str
    id: t.Required[int]
class Tree(t.TypedDict):
    kids: list["Tree"]
class Plain: pass
"""
INTEGER, STRING = {"type": "integer"}, {"type": "string"}


def with_parameter(parameter):
    return read(f'{PRELUDE}def run({parameter}):\n    """Does a thing with x."""')["schema"]


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("x", {}),
        ("x: t.Optional[int]", {"type": ["integer", "null"]}),
        ("x: 'str | int | None' = None", {"type": ["string", "integer", "null"], "default": None}),
        ("x: int = None", {"type": ["integer", "null"], "default": None}),
        ("*, x: int = LIMIT", INTEGER | {"default": 7}),
        ("x: float = float('inf')", {"type": "number"}),
        ("x: Level", STRING | {"enum": ["low", "high"]}),
        ("x: t.Union[list[int], str]", {"anyOf": [{"type": "array", "items": INTEGER}, STRING]}),
        ("x: dict[str, t.Any]", {"type": "object"}),
        ("x: t.Mapping[str, int]", {"type": "object", "additionalProperties": INTEGER}),
        ("x: tuple[int, ...] = (1,)", {"type": "array", "items": INTEGER, "default": [1]}),
        (
            "x: tuple[int, str]",
            {"type": "array", "prefixItems": [INTEGER, STRING], "minItems": 2, "maxItems": 2},
        ),
        ("x: t.Annotated[int, 'Size.', {'minimum': 2}]", INTEGER | {"description": "Size.", "minimum": 2}),
        ("x: t.Annotated[int, Field(gt=1)]", INTEGER | {"exclusiveMinimum": 1}),
        ("x: set[str]", {"type": "array", "uniqueItems": True, "items": STRING}),
        ("x: Path = Path('.')", STRING),
        ("x: Tree", {"$ref": "#/$defs/Tree"}),
        (
            "x: Place",
            {
                "type": "object",
                "properties": {"x": {"type": "number"}, "name": STRING, "id": INTEGER},
                "required": ["x", "id"],
                "additionalProperties": False,
            },
        ),
    ],
)
def test_hints_make_a_schema_that_works(parameter, expected):
    schema = with_parameter(parameter)
    assert schema["properties"]["x"] == expected
    check_schema(schema)
    assert "x" in sample_arguments(schema)


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ("x: bytes", "line 14: no JSON value is a bytes"),
        ("x: int = Field(1)", "put Field"),
        ("x: Plain", "make Plain a TypedDict"),
        ("x: dict[int, str]", "keys of a JSON object"),
        ("x: t.Annotated[int, Gt(1)]", "Annotated takes a description"),
        ("x: 'list['", "line 14: no JSON value"),
    ],
)
def test_hints_that_json_cannot_meet(parameter, cause):
    with pytest.raises(InputError, match=cause):
        with_parameter(parameter)


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    a (str): The first,\n        as in: this.\n    b: The second.\n\nReturns:\n    a: No.",
        "Parameters\n----------\na : str\n    The first,\n    as in: this.\nb\n    The second."
        "\n\nReturns\n-------\na",
        "Args :\n    a (str) : The first,\n        as in: this.\n"
        "    b (tuple(int))\xa0: The second.\nReturns :\n  No.",
        ":param a : The first, as in: this.\n:param int b  : The second.",
        ":param str a: The first,\n    as in: this.\n:type a: str\n:param b: The second.\n:returns: Not it.",
    ],
)
def test_docstring_styles(sections):
    fields = read(f'def run(a, b):\n    """Joins two\nthings.\n\nIn order.\n\n{sections}\n"""', "Join-Two.py")
    assert (fields["name"], fields["description"]) == ("join_two", "Joins two things.\n\nIn order.")
    notes = [each["description"] for each in fields["schema"]["properties"].values()]
    assert notes == ["The first, as in: this.", "The second."]


TOOL = 'def run():\n    """Does nothing at all."""\n'


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "memory_path: x", "may not choose memory_path"),
        ("a.json", '{"rbmem_cli": "x"}', "may not choose rbmem_cli"),
        ("a.py", TOOL + "# /// rbforge\n# trace_path: x\n# ///", "may not choose trace_path"),
        ("a.yaml", "catgory: x", "did you mean 'category'"),
        ("a.yaml", "code: x", "did you mean 'implementation'"),
        ("a.yaml", "- one\n- two", "must hold one proposal"),
        ("a.py", " \n", "is empty"),
        ("a.py", "\n\ndef run(:", "a.py, line 3"),
        ("a.py", "def run(): pass", "give run.. a docstring"),
        ("a.py", "def one(): pass\ndef two(): pass", "cannot tell which function"),
        ("a.py", TOOL + "# /// rbforge\n# category: x\n", "line 3: start each line"),
        (
            "a.py",
            TOOL + "# /// rbforge\n# name: a\n# name: b\n# ///",
            "line 5: the key 'name' is given twice",
        ),
        ("a.py", TOOL + "# /// rbforge\n# whitespace: {after: import os}\n# ///", "only blank text"),
        (
            "a.py",
            "T0 = int\n"
            + "".join(f"T{n + 1} = tuple[T{n}, T{n}]\n" for n in range(50))
            + 'def run(x: T50): "Doc."',
            "schema limit",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_name_the_cause(name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, name)


def test_the_template_passes_the_checks_and_its_schema_keeps_following_its_hints():
    suffix, text = template("top_words")
    made = Proposal.from_fields(read(text, f"draft{suffix}"))
    check_schema(made.schema)
    check_source(made)
    assert made.name == "top_words"
    edited = editable(made.fields())[1].replace("text: str,", "text: str, skip: bool,")
    assert read(edited)["schema"]["required"] == ["text", "skip"]


@pytest.mark.parametrize(
    ("source", "suffix"),
    [
        ("def run(): return 1", ".py"),
        ("\n\ndef run():\n\treturn 1  \n\n\n  ", ".py"),
        ("def run():\r\n    return 1\r\n", ".py"),
        ("def run(:  # \u2028 \x0c \x1b \0\n", ".py"),
        (TOOL + "# /// rbforge\n# category: other\n# ///\n", ".py"),
        ("def run():\r\n    return 1\n", ".json"),
        ("def run(): return '\ud800'\n", ".json"),
        ("\ufeffdef run(): return 1\n", ".json"),
    ],
    ids=ascii,
)
def test_awkward_source_comes_back_exactly(source, suffix):
    fields = proposal(
        source, description="Two lines,\nno: 1e3 ", expected_args={"a": ["1e3", 1e30, "no", 1.0]}
    ).fields()
    assert reread(fields) == (suffix, fields)


@settings(max_examples=60)
@given(st.text("a \t\r\n#/\\'\0\x85\u2028é"), st.text("a1e. \n#:-<~\x85\u2028\ufeff"))
def test_any_fields_come_back_exactly(source, text):
    fields = FIELDS | {"implementation": source, "description": text, "expected_args": {text: [text]}}
    assert reread(fields)[1] == fields


CLASSES = '''
import enum, datetime as dt
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import ClassVar, TypedDict
from uuid import UUID

class Size(enum.Enum):
    SMALL = enum.auto()
    LARGE = enum.auto()

class Span(TypedDict):
    start: dt.datetime

@dataclass
class Discount:
    percent: int = 0

@dataclass(frozen=True)
class Item:
    kind: ClassVar[str] = "item"
    price: Decimal
    due: dt.date
    size: Size = Size.LARGE
    tags: set[str] = field(default_factory=set)
    seen: int = field(init=False, default=0)

def run(item: Discount | Item, span: Span, file: Path, at: dt.time, id: UUID, size: Size = Size.SMALL):
    """Name the types of the arguments."""
    return [type(one).__name__ for one in (item, span["start"], file, at, id, size)]
'''


def test_a_function_gets_the_objects_that_its_hints_name():
    fields = read(CLASSES)
    item = fields["schema"]["properties"]["item"]["anyOf"][1]
    assert (list(item["properties"]), item["required"]) == (
        ["price", "due", "size", "tags"],
        ["price", "due"],
    )
    assert item["properties"]["size"] == INTEGER | {"enum": [1, 2], "default": 2}
    arguments = sample_arguments(fields["schema"]) | {"item": {"price": 1.5, "due": "2026-01-02"}}
    ran = execute(Job(CLASSES, "run", json.dumps(arguments), Grant()))
    assert ran.result == ["Item", "datetime", "PosixPath", "time", "UUID", "Size"], ran.error


def test_a_pydantic_model_gives_its_fields_with_their_limits():
    source = """
class Query(pydantic.BaseModel):
    _cache: dict = {}
    text: str = Field(..., min_length=1, description="What to find.")
    top: Annotated[int, Field(le=50)] = 5
    sort_by: str | None = Field(None, alias="sortBy")

def run(query: Query):
    "Search."
"""
    assert read(source)["schema"]["properties"]["query"] == {
        "type": "object",
        "properties": {
            "text": STRING | {"minLength": 1, "description": "What to find."},
            "top": INTEGER | {"maximum": 50, "default": 5},
            "sortBy": {"type": ["string", "null"]},
        },
        "required": ["text"],
        "additionalProperties": False,
    }
