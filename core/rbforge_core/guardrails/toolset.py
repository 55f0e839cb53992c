"""The declared tools: which one a name means, and what its arguments should be."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.base.limits import Limit
from rbforge_core.guardrails import loose_json, settings
from rbforge_core.guardrails.replies import ToolCall
from rbforge_core.guardrails.settings import Names, Schemas

_MOST_DECODINGS = 2
_NULLS = ("null", "none", "")
_TYPES_OF: dict[type, set[str]] = {
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}

SchemaNode = Mapping[str, Any]


class Toolset:
    """Tool names and, where they are known, their schemas."""

    def __init__(self, tool_names: Names, schemas: Schemas | None) -> None:
        self.names = dict.fromkeys(settings.names(tool_names, "tool_names"))
        self.schemas = settings.by_tool(schemas, "schemas")

    def resolve(self, name: object) -> str | None:
        """The declared tool that `name` means: itself, or else its last dotted segment."""
        if not isinstance(name, str):
            return None
        return next((known for known in (name, name.rpartition(".")[2]) if known in self.names), None)

    def unprefixed(self, name: str) -> str:
        """`name` without the `functions.` that some syntaxes put before every tool."""
        return name if name in self.names else name.removeprefix("functions.")

    def parameters(self, name: str) -> SchemaNode | None:
        """The tool's declared properties, if its schema lists them."""
        schema = self.schemas.get(self.resolve(name) or "")
        properties = schema.get("properties") if isinstance(schema, Mapping) else None
        return properties if isinstance(properties, Mapping) and properties else None

    def normalise(self, call: ToolCall, repairs: list[str]) -> ToolCall:
        """`call` with its declared name and typed arguments. What was changed is added to `repairs`."""
        tool = self.resolve(call.tool)
        if tool is None:
            return call
        if tool != call.tool:
            repairs.append("dotted_name")
        args = _decoded(call.args, repairs)
        if isinstance(args, dict) and tool in self.schemas:
            schema = self.schemas[tool]
            converter = _ArgumentConverter(schema, repairs)
            args = converter.convert(converter.without_blanks(args), [schema], Limit.NESTING.get())
        return replace(call, tool=tool, args=args)


def typed_arguments(schema: object, args: dict[str, Any]) -> dict[str, Any]:
    """`args` with the types that `schema` wants, and without the nulls that stand for unset options."""
    typed: dict[str, Any] = _ArgumentConverter(schema, [], drop_nulls=True).convert(
        args, [schema], Limit.NESTING.get()
    )
    return typed


def _decoded(args: object, repairs: list[str]) -> object:
    """The object that a string holds. Anything else stays as it came, for the nudge to show."""
    value, made = args, []
    for _ in range(_MOST_DECODINGS):
        if not isinstance(value, str):
            break
        try:
            value, more = loose_json.loads(value)
        except InputError:
            return args
        made += ["decoded_arguments", *more]
    if not isinstance(value, dict):
        return args
    repairs += made
    return value


class _ArgumentConverter:
    """Turns strings into the types that one schema wants. It validates nothing."""

    def __init__(self, root: object, repairs: list[str], *, drop_nulls: bool = False) -> None:
        self._root = root
        self._drop_nulls = drop_nulls
        self._repairs = repairs

    def without_blanks(self, args: dict[str, Any]) -> dict[str, Any]:
        """An empty tag is how the XML syntaxes leave out an option that cannot be an empty string."""
        nodes = list(self._alternatives([self._root]))
        required = [key for node in nodes for key in _listed(node.get("required"))]
        kept = {
            key: value
            for key, value in args.items()
            if not isinstance(value, str)
            or value.strip()
            or key in required
            or _may_stay_text(value, list(self._alternatives(_for_key(nodes, key))))
        }
        if len(kept) < len(args):
            self._repairs.append("dropped_blanks")
        return kept

    def convert(self, value: Any, schemas: list[Any], depth: int) -> Any:
        """`value` under any one of `schemas`."""
        if not schemas or depth == 0 or not isinstance(value, str | list | dict):
            return value
        nodes = list(self._alternatives(schemas))
        if isinstance(value, str):
            value = self._from_string(value, nodes)
        if isinstance(value, dict):
            if self._drop_nulls:
                value = {
                    key: item
                    for key, item in value.items()
                    if item is not None or self._takes_null(nodes, key)
                }
            return {key: self.convert(item, _for_key(nodes, key), depth - 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.convert(item, _for_index(nodes, at), depth - 1) for at, item in enumerate(value)]
        return value

    def _takes_null(self, nodes: list[SchemaNode], key: str) -> bool:
        """False only for a declared option whose types leave out null."""
        is_declared = any(key in _mapping(node.get("properties")) for node in nodes)
        if not is_declared or any(key in _listed(node.get("required")) for node in nodes):
            return True
        parts = list(self._alternatives(_for_key(nodes, key)))
        typed = [(part, types) for part in parts if (types := _types(part))]
        return not typed or any(
            "null" in types and None in (_choices(part) or [None]) for part, types in typed
        )

    def _from_string(self, text: str, nodes: list[SchemaNode]) -> object:
        if _may_stay_text(text, nodes):
            return text
        wanted = {name for node in nodes for name in _types(node)}
        try:
            value, made = loose_json.loads("null" if text.strip().lower() in _NULLS else text)
        except InputError:
            return text
        if not wanted & _TYPES_OF.get(type(value), set()):
            return text
        self._repairs += [*made, "converted_types"]
        return value

    def _alternatives(self, schemas: list[Any]) -> Iterator[SchemaNode]:
        """The schemas and all that they refer to or combine, each once."""
        waiting, seen = list(schemas), set()
        while waiting:
            node = waiting.pop()
            if isinstance(node, Mapping) and id(node) not in seen:
                seen.add(id(node))
                yield node
                choices = _listed(node.get("anyOf")) + _listed(node.get("oneOf"))
                if "type" not in node and any(map(_allows_any_type, choices)):
                    yield {"type": "string"}
                waiting += [self._target(node.get("$ref")), *choices, *_listed(node.get("allOf"))]

    def _target(self, reference: object) -> object:
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return None
        node = self._root
        for part in reference.split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            node = node.get(key) if isinstance(node, Mapping) else None
        return node


def _listed(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _mapping(value: object) -> SchemaNode:
    return value if isinstance(value, Mapping) else {}


def _allows_any_type(node: object) -> bool:
    narrowing = ("type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf")
    return node is True or (isinstance(node, Mapping) and not any(key in node for key in narrowing))


def _may_stay_text(text: str, nodes: list[SchemaNode]) -> bool:
    """Whether the schemas name no type, or allow this very string."""
    typed = [(node, types) for node in nodes if (types := _types(node))]
    return not typed or any("string" in types and text in (_choices(node) or [text]) for node, types in typed)


def _choices(node: SchemaNode) -> list[Any]:
    return [node["const"]] if "const" in node else _listed(node.get("enum"))


def _types(node: SchemaNode) -> set[str]:
    if "type" in node:
        return {name for name in _listed(node["type"]) or [node["type"]] if isinstance(name, str)}
    kinds = {str: {"string"}, **_TYPES_OF}
    return {name for choice in _choices(node) for name in kinds.get(type(choice), ())}


def _for_key(nodes: list[SchemaNode], key: str) -> list[Any]:
    found = []
    for node in nodes:
        properties = node.get("properties")
        if isinstance(properties, Mapping) and key in properties:
            found.append(properties[key])
        # We never run `patternProperties`, so with them we cannot tell which keys are additional.
        elif isinstance(node.get("additionalProperties"), Mapping) and "patternProperties" not in node:
            found.append(node["additionalProperties"])
    return found


def _for_index(nodes: list[SchemaNode], index: int) -> list[Any]:
    found = []
    for node in nodes:
        leading = _listed(node.get("prefixItems", node.get("items")))
        if index < len(leading):
            found.append(leading[index])
        elif isinstance(node.get("items"), Mapping):
            found.append(node["items"])
    return found
