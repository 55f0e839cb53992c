"""JSON Schema from type hints, read from the syntax tree so that nothing is evaluated."""

import ast
import json
from contextlib import suppress
from typing import Any, NamedTuple, TypeGuard

from rbforge_core.base.data import Json, to_json
from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.base.visible import visible
from rbforge_core.tools.checks.entry import Function, parameters_of
from rbforge_core.tools.checks.names import names_of
from rbforge_core.tools.checks.parsing import parse
from rbforge_core.tools.proposals.files.docstrings import read_docstring

_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "NoneType": "null",
    **dict.fromkeys(("list", "List", "Sequence", "Iterable", "Collection", "tuple", "Tuple"), "array"),
    **dict.fromkeys(("dict", "Dict", "Mapping", "MutableMapping"), "object"),
}
_SETS = ("set", "Set", "frozenset", "FrozenSet")
# The sandbox converts these from JSON before it calls the function.
_CONVERTED: dict[str, Json] = {
    **{name: {"type": "string"} for name in ("Path", "PurePath")},
    **{name: {"type": "array", "uniqueItems": True} for name in _SETS},
    "UUID": {"type": "string", "format": "uuid"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "time": {"type": "string", "format": "time"},
    "Decimal": {"type": "number"},
}
# The arguments of pydantic's `Field`, as schema keywords.
_FIELD_KEYWORDS = {
    "description": "description",
    "examples": "examples",
    "pattern": "pattern",
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_LENGTH_KEYWORDS = {
    "string": {"min_length": "minLength", "max_length": "maxLength"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
}
_MOST_PARTS = 10_000
_NOT_LITERAL: Any = object()


class _Field(NamedTuple):
    key: str
    schema: Json
    is_required: bool


class HintReader:
    def __init__(self, tree: ast.Module, file: str) -> None:
        self._file = file
        self._names = names_of(tree)
        self._defined: dict[str, ast.expr | ast.ClassDef] = {}
        for node in tree.body:
            match node:
                case ast.ClassDef(name=name):
                    self._defined[name] = node
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                ):
                    self._defined[name] = value
        self._open: list[str] = []
        self._recursive: dict[str, Json] = {}
        self._parts = 0

    def schema_of(self, function: Function, notes: dict[str, str]) -> Json:
        """The schema of a function's keyword arguments. `notes` describe them."""
        signature = function.args
        pairs = parameters_of(signature)
        try:
            properties = {each.arg: self._parameter(each, default, notes) for each, default in pairs}
            rest = self._schema(signature.kwarg.annotation) or True if signature.kwarg else False
        except RecursionError:
            raise self._error(function, "the type hints are nested too deeply") from None
        required = [parameter.arg for parameter, default in pairs if default is None]
        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": rest,
        }
        return schema | ({"$defs": self._recursive} if self._recursive else {})

    def _parameter(self, parameter: ast.arg, default: ast.expr | None, notes: dict[str, str]) -> Json:
        schema = self._schema(parameter.annotation)
        if self._is_field_call(default):
            raise self._error(parameter, "put Field(...) in the hint, as in Annotated[int, Field(ge=1)] = 1")
        value = self._literal(default) if default else _NOT_LITERAL
        if value is None:
            schema = _union([schema, {"type": "null"}])
        elif value is not _NOT_LITERAL and not parameter.annotation:
            schema = {"type": _TYPES[type(value).__name__]}
        if notes.get(parameter.arg):
            schema.setdefault("description", notes[parameter.arg])
        return schema if value is _NOT_LITERAL else schema | {"default": value}

    def _schema(self, hint: ast.expr | None) -> Json:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise Limit.SCHEMA.refusal(f"the schema from the hints in {self._file}")
        match hint:
            case None:
                return {}
            case ast.Constant(value=None):
                return {"type": "null"}
            case ast.Constant(value=str(text)):
                return self._schema(self._unquoted(text, hint))
            case ast.BinOp(op=ast.BitOr(), left=left, right=right):
                return _union([self._schema(left), self._schema(right)])
            case ast.Subscript(value=generic, slice=inner):
                return self._generic(
                    self._name(generic), inner.elts if isinstance(inner, ast.Tuple) else [inner], hint
                )
            case ast.Name(id=name) if name in self._defined:
                return self._alias_or_class(name)
        name = self._name(hint)
        if name in _CONVERTED:
            return dict(_CONVERTED[name])
        if name not in (*_TYPES, "Any", "object"):
            raise self._unsupported(hint)
        return {"type": _TYPES[name]} if name in _TYPES else {}

    def _generic(self, name: str, parts: list[ast.expr], hint: ast.expr) -> Json:
        if name in ("tuple", "Tuple") and [getattr(part, "value", None) for part in parts[1:]] != [...]:
            items = {"prefixItems": list(map(self._schema, parts))} if parts else {}
            return {"type": "array", **items, "minItems": len(parts), "maxItems": len(parts)}
        if not parts:
            raise self._unsupported(hint)
        if _TYPES.get(name) == "array" or name in _SETS:
            return _CONVERTED.get(name, {"type": "array"}) | (
                {"items": item} if (item := self._schema(parts[0])) else {}
            )
        if _TYPES.get(name) == "object":
            return self._mapping(parts, hint)
        if name in ("Optional", "Union"):
            return _union([*map(self._schema, parts), *[{"type": "null"}] * (name == "Optional")])
        if name == "Literal":
            return _one_of([self._required_literal(part) for part in parts])
        if name in ("Annotated", "Required", "NotRequired", "ReadOnly"):
            return self._annotated(self._schema(parts[0]), parts[1:])
        raise self._unsupported(hint)

    def _mapping(self, parts: list[ast.expr], hint: ast.expr) -> Json:
        keys = self._schema(parts[0])
        if keys.get("type", "string") != "string":
            raise self._error(hint, "the keys of a JSON object are always str")
        values = self._schema(parts[-1])
        schema = {"type": "object"} | ({"additionalProperties": values} if values else {})
        return schema | ({"propertyNames": keys} if keys.keys() - {"type"} else {})

    def _annotated(self, schema: Json, extras: list[ast.expr]) -> Json:
        for extra in extras:
            is_field = self._is_field_call(extra)
            value = _field_keywords(self._field_options(extra), schema) if is_field else self._literal(extra)
            if not isinstance(value, str | dict):
                raise self._error(
                    extra, 'Annotated takes a description, a Field, or schema keywords such as {"minimum": 1}'
                )
            schema |= value if isinstance(value, dict) else {"description": value}
        return schema

    def _alias_or_class(self, name: str) -> Json:
        """An alias or a class of the file: written in place, unless it contains itself."""
        reference = {"$ref": f"#/$defs/{name}"}
        if name in self._open or name in self._recursive:
            self._recursive.setdefault(name, {})
            return reference
        self._open.append(name)
        definition = self._defined[name]
        schema = self._class(definition) if isinstance(definition, ast.ClassDef) else self._schema(definition)
        self._open.pop()
        if name not in self._recursive:
            return schema
        self._recursive[name] = schema
        return reference

    def _class(self, node: ast.ClassDef) -> Json:
        if members := self._enum_members(node):
            return _one_of(list(members.values()))
        classes = self._with_bases(node)
        marks = {self._name(mark) for each in classes for mark in (*each.bases, *_decorators(each))}
        if not marks & {"TypedDict", "BaseModel", "dataclass"}:
            raise self._error(
                node,
                f"arguments arrive as JSON, so make {node.name} a TypedDict, a dataclass, "
                "a pydantic model, or an Enum of literal values",
            )
        fields: dict[str, _Field] = {}
        for each in classes:
            notes = read_docstring(ast.get_docstring(each)).parameters
            total = not any(k.arg == "total" and self._literal(k.value) is False for k in each.keywords)
            for item in each.body:
                if isinstance(item, ast.AnnAssign) and isinstance(item.target, ast.Name):
                    name = item.target.id
                    is_private = "BaseModel" in marks and name.startswith(("_", "model_config"))
                    if not is_private and (field := self._field(name, item, total, notes.get(name))):
                        fields[name] = field
        schema = {
            "type": "object",
            "properties": {field.key: field.schema for field in fields.values()},
            "required": [field.key for field in fields.values() if field.is_required],
            "additionalProperties": False,
        }
        summary = read_docstring(ast.get_docstring(node)).summary
        return schema | ({"description": summary} if summary else {})

    def _field(self, name: str, item: ast.AnnAssign, total: bool, note: str | None) -> _Field | None:
        """None if the caller cannot set it."""
        hint = item.annotation
        marker = self._name(hint.value if isinstance(hint, ast.Subscript) else hint)
        options: Json = {}
        for part in [*(ast.walk(hint) if marker == "Annotated" else ()), item.value]:
            options |= self._field_options(part)
        if item.value and not self._is_field_call(item.value):
            options["default"] = self._literal(item.value)
        if marker in ("ClassVar", "KW_ONLY") or options.get("init") is False:
            return None
        schema = ({"description": note} if note else {}) | self._schema(hint)
        schema |= _field_keywords(options, schema)
        if (default := options.get("default")) not in (None, _NOT_LITERAL):
            schema["default"] = default
        is_optional = marker == "NotRequired" or not total or options.keys() & {"default", "default_factory"}
        alias = options.get("validation_alias", options.get("alias"))
        return _Field(
            alias if isinstance(alias, str) else name, schema, marker == "Required" or not is_optional
        )

    def _is_field_call(self, node: ast.AST | None) -> TypeGuard[ast.Call]:
        return isinstance(node, ast.Call) and self._name(node.func) in ("Field", "field")

    def _field_options(self, node: ast.AST | None) -> Json:
        """The arguments of pydantic's `Field` or a dataclass's `field`. A default of `...` means none."""
        if not self._is_field_call(node):
            return {}
        given = {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
        if node.args:
            given["default"] = node.args[0]
        return {
            key: self._literal(value) for key, value in given.items() if getattr(value, "value", 0) is not ...
        }

    def _enum_members(self, node: ast.ClassDef) -> Json:
        """Each member's value. Empty for another kind of class, or if a value cannot be read."""
        bases = {self._name(base) for base in node.bases}
        members: Json = {}
        for item in node.body if bases & {"Enum", "StrEnum", "IntEnum"} else ():
            match item:
                case ast.Assign(targets=[ast.Name(id=name)]) if name.startswith("_"):
                    pass
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=func)) if (
                    self._name(func) == "auto"
                ):
                    numbers = [value for value in members.values() if isinstance(value, int)]
                    members[name] = name.lower() if "StrEnum" in bases else max(numbers, default=0) + 1
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    members[name] = self._plain_literal(value)
        return members if all(isinstance(value, str | int | float) for value in members.values()) else {}

    def _with_bases(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """A class and those of the file that it inherits from, the oldest first."""
        classes = [node]
        for each in classes:
            bases = [self._defined.get(self._name(base)) for base in each.bases]
            classes += [base for base in bases if isinstance(base, ast.ClassDef) and base not in classes]
        return classes[::-1]

    def _name(self, node: ast.expr) -> str:
        """The last part of a name, seen through `import ... as`."""
        full = self._names.dotted(node) if node in self._names.scopes else None
        return (full or getattr(node, "id", None) or getattr(node, "attr", "") or "").rpartition(".")[2]

    def _unquoted(self, text: str, hint: ast.expr) -> ast.expr:
        with suppress(InputError):
            match parse(f"({text})").body:
                case [ast.Expr(value=value)]:
                    return value
        raise self._unsupported(hint)

    def _literal(self, node: ast.expr) -> Any:
        """The JSON value of a literal, a constant, or a member of one of the file's Enums."""
        if isinstance(node, ast.Attribute):
            owner = self._defined.get(self._name(node.value))
            members = self._enum_members(owner) if isinstance(owner, ast.ClassDef) else {}
            return members.get(node.attr, _NOT_LITERAL)
        return self._plain_literal(node)

    def _plain_literal(self, node: ast.expr) -> Any:
        """The JSON value of a literal, or of a constant that the file sets to one."""
        given = self._defined.get(node.id, node) if isinstance(node, ast.Name) else node
        try:
            return json.loads(to_json(ast.literal_eval(given), "a literal", Limit.SCHEMA))
        except (ValueError, TypeError):
            return _NOT_LITERAL

    def _required_literal(self, node: ast.expr) -> Any:
        if (value := self._literal(node)) is _NOT_LITERAL:
            raise self._unsupported(node)
        return value

    def _unsupported(self, hint: ast.expr) -> InputError:
        try:
            shown = visible(ast.unparse(hint), width=60)
        except ValueError:
            shown = "number of that length"
        return self._error(
            hint,
            f"no JSON value is a {shown}; use str, int, float, bool, None, "
            "list, dict, Literal or a dataclass, and convert it inside the function",
        )

    def _error(self, node: ast.expr | ast.stmt | ast.arg, cause: str) -> InputError:
        # A node from inside a quoted hint has no line of the file.
        place = f"line {node.lineno}" if node in self._names.scopes else "in a quoted hint"
        return InputError(f"{self._file}, {place}: {cause}")


def _decorators(node: ast.ClassDef) -> list[ast.expr]:
    return [each.func if isinstance(each, ast.Call) else each for each in node.decorator_list]


def _field_keywords(options: Json, schema: Json) -> Json:
    keywords = _FIELD_KEYWORDS | _LENGTH_KEYWORDS.get(str(schema.get("type")), {})
    return {
        keywords[name]: value
        for name, value in options.items()
        if name in keywords and value not in (None, _NOT_LITERAL)
    }


def _one_of(choices: list[Any]) -> Json:
    kinds = {_TYPES[type(choice).__name__] for choice in choices}
    return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": choices}


def _union(members: list[Json]) -> Json:
    flat: list[Json] = []
    for member in members:
        if member.keys() == {"anyOf"}:
            flat += member["anyOf"]
        elif member.keys() == {"type"} and isinstance(member["type"], list):
            flat += [{"type": name} for name in member["type"]]
        else:
            flat.append(member)
    distinct = list({json.dumps(member): member for member in flat}.values())
    if {} in distinct or len(distinct) == 1:
        return {} if {} in distinct else distinct[0]
    if all(member.keys() == {"type"} for member in distinct):
        return {"type": [member["type"] for member in distinct]}
    return {"anyOf": distinct}
