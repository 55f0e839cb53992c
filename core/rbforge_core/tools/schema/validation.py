"""Checking a schema, and checking arguments against it."""

import json
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from rbforge_core.base.data import to_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.tools.schema.budget import budget, tick
from rbforge_core.tools.schema.dialects import Dialect, dialect_named
from rbforge_core.tools.schema.linking import NOTHING, Node, SchemaDocument, in_place, invalid
from rbforge_core.tools.schema.patterns import compiled
from rbforge_core.tools.schema.plain import accepts
from rbforge_core.tools.schema.values import field_name, quoted

_MOST_PROBLEMS = 50
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


class Problem(NamedTuple):
    """One thing wrong with arguments. For a missing or unknown property, `path` ends with its name."""

    path: tuple[str | int, ...]
    message: str

    def __str__(self) -> str:
        return f"{field_name(self.path) or 'arguments'}: {self.message}"


def check_schema(schema: Any) -> None:
    """Raise `InputError`, naming the place, unless `schema` can describe a tool's arguments."""
    if not isinstance(schema, dict) or schema.get("type") != "object":
        found = quoted(schema.get("type")) if isinstance(schema, dict) else type(schema).__name__
        raise InputError(
            f'schema must be a JSON Schema with "type": "object", not {found}; '
            'put each argument under "properties"'
        )
    root = json.loads(to_json(schema, "schema", Limit.SCHEMA))
    document = SchemaDocument(root)
    document.linked(root)
    patterns = list(document.stated("pattern"))
    patterns += [(path, one) for path, named in document.stated("patternProperties") for one in named]
    with budget():
        for path, pattern in patterns:
            tick()
            try:
                compiled(pattern)
            except InputError as error:
                raise invalid(path, f"is wrong: {error}") from None


def check_dialect(schema: Any) -> None:
    """Raise `InputError` if a valid schema names a dialect whose rules we do not know."""
    for path, address in SchemaDocument(schema).stated("$schema"):
        if not dialect_named(address):
            known = ", ".join(dialect.value for dialect in Dialect)
            raise invalid(path, f"{quoted(address)} is not one of json-schema.org's {known}; remove it")


def schema_warnings(schema: Any) -> list[str]:
    """A sentence for each keyword of a valid schema that its draft ignores."""
    ignored = islice(SchemaDocument(schema).ignored(), _MOST_PROBLEMS)
    return [f"the schema's {field_name(path)} has no effect: {why}" for path, why in ignored]


def problems(schema: Any, arguments: Any) -> list[Problem]:
    """The first things wrong with `arguments`. Being unable to check them is a problem too."""
    try:
        node = linked(schema)
        with budget(arguments):
            return [] if accepts(node, arguments) else _explained(node, arguments)
    except InputError as error:
        return [Problem((), f"cannot be checked: {error}")]
    except RecursionError:
        return [Problem((), "cannot be checked: they, or the schema's $ref chains, are nested too deeply")]
    except (TypeError, ValueError, ArithmeticError) as error:
        return [Problem((), f"cannot be checked as JSON: {str(error)[:200]}")]


def argument_names(schema: Any) -> list[str]:
    """Every argument that an object schema names, in any of its branches."""
    names: dict[str, None] = {}
    for node in alternatives(linked(schema)):
        names.update((name, None) for name, part in node.get("properties", {}).items() if part is not NOTHING)
        names.update(dict.fromkeys(node.get("required", ())))
    return list(names)


def required_names(schema: Any) -> set[str]:
    """The arguments that an object schema requires, in any of its branches."""
    return {name for node in alternatives(linked(schema)) for name in node.get("required", ())}


def alternatives(root: Node) -> list[Node]:
    """`root`, and each schema that a valid value may have to fit with it."""
    nodes, seen = [root], {id(root)}
    for node in nodes:
        for part in in_place(node):
            if id(part) not in seen and part is not node.get("not"):
                seen.add(id(part))
                nodes.append(part)
    return nodes


def is_valid(node: Node, value: Any) -> bool:
    """Whether a linked schema takes `value`. Call it within a `budget`."""
    if accepts(node, value):
        return True
    from rbforge_core.tools.schema.validator import errors

    try:
        return next(errors(node, value), None) is None
    except OverflowError:
        return False


def linked(schema: Any) -> Node:
    """The schema's linked copy, cached by content so that a caller may change the schema afterwards."""
    try:
        text = _ENCODER.encode(schema)
    except (TypeError, ValueError, RecursionError):
        text = to_json(schema, "schema", Limit.SCHEMA)
    return _linked(text)


@lru_cache(maxsize=128)
def _linked(text: str) -> Node:
    Limit.SCHEMA.check(len(text), "schema")
    root = json.loads(text)
    return SchemaDocument(root).linked(root)


def _explained(node: Node, value: Any) -> list[Problem]:
    from rbforge_core.tools.schema.messages import explained
    from rbforge_core.tools.schema.validator import errors

    found: dict[Problem, None] = {}
    for error in errors(node, value):
        found.update((Problem(*each), None) for each in explained(error))
        if len(found) >= _MOST_PROBLEMS:
            break
    return list(found)[:_MOST_PROBLEMS]
