"""JSON Schema from type hints, read from the syntax tree so that nothing is evaluated."""

import ast
import json
from contextlib import suppress
from typing import Any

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
_MOST_PARTS = 10_000
_NOT_LITERAL: Any = object()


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
                return self._alias_or_typed_dict(name)
        name = self._name(hint)
        if name not in (*_TYPES, "Any", "object"):
            raise self._unsupported(hint)
        return {"type": _TYPES[name]} if name in _TYPES else {}

    def _generic(self, name: str, parts: list[ast.expr], hint: ast.expr) -> Json:
        if name in ("tuple", "Tuple") and [getattr(part, "value", None) for part in parts[1:]] != [...]:
            items = {"prefixItems": list(map(self._schema, parts))} if parts else {}
            return {"type": "array", **items, "minItems": len(parts), "maxItems": len(parts)}
        if not parts:
            raise self._unsupported(hint)
        if _TYPES.get(name) == "array":
            return {"type": "array"} | ({"items": item} if (item := self._schema(parts[0])) else {})
        if _TYPES.get(name) == "object":
            return self._mapping(parts, hint)
        if name in ("Optional", "Union"):
            return _union([*map(self._schema, parts), *[{"type": "null"}] * (name == "Optional")])
        if name == "Literal":
            choices = [self._required_literal(part) for part in parts]
            kinds = {_TYPES[type(choice).__name__] for choice in choices}
            return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": choices}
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
            value = self._literal(extra)
            if not isinstance(value, str | dict):
                raise self._error(
                    extra, 'Annotated takes a description, or schema keywords such as {"minimum": 1}'
                )
            schema |= value if isinstance(value, dict) else {"description": value}
        return schema

    def _alias_or_typed_dict(self, name: str) -> Json:
        """An alias or a TypedDict of the file: written in place, unless it contains itself."""
        reference = {"$ref": f"#/$defs/{name}"}
        if name in self._open or name in self._recursive:
            self._recursive.setdefault(name, {})
            return reference
        self._open.append(name)
        definition = self._defined[name]
        schema = (
            self._typed_dict(definition) if isinstance(definition, ast.ClassDef) else self._schema(definition)
        )
        self._open.pop()
        if name not in self._recursive:
            return schema
        self._recursive[name] = schema
        return reference

    def _typed_dict(self, node: ast.ClassDef) -> Json:
        properties: Json = {}
        needed: dict[str, bool] = {}
        for each in self._with_bases(node):
            total = not any(k.arg == "total" and self._literal(k.value) is False for k in each.keywords)
            notes = read_docstring(ast.get_docstring(each)).parameters
            for item in each.body:
                if isinstance(item, ast.AnnAssign) and isinstance(item.target, ast.Name):
                    key, hint = item.target.id, item.annotation
                    note = {"description": notes[key]} if notes.get(key) else {}
                    properties[key] = note | self._schema(hint)
                    marker = self._name(hint.value) if isinstance(hint, ast.Subscript) else ""
                    needed[key] = marker == "Required" or (total and marker != "NotRequired")
        schema = {"type": "object", "properties": properties, "required": [k for k in needed if needed[k]]}
        summary = read_docstring(ast.get_docstring(node)).summary
        return schema | {"additionalProperties": False} | ({"description": summary} if summary else {})

    def _with_bases(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """A TypedDict class and those it inherits from, the oldest first."""
        classes = [node]
        for each in classes:
            bases = [self._defined.get(self._name(base)) for base in each.bases]
            classes += [base for base in bases if isinstance(base, ast.ClassDef) and base not in classes]
        if not any(self._name(base) == "TypedDict" for each in classes for base in each.bases):
            raise self._error(
                node, f"arguments arrive as JSON, so make {node.name} a TypedDict, or use a Literal"
            )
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
            "list, tuple, dict, Literal or a TypedDict, and convert it inside the function",
        )

    def _error(self, node: ast.expr | ast.stmt, cause: str) -> InputError:
        # A node from inside a quoted hint has no line of the file.
        place = f"line {node.lineno}" if node in self._names.scopes else "in a quoted hint"
        return InputError(f"{self._file}, {place}: {cause}")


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
