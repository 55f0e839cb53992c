"""Which of an object's fields its own values have switched off, through `if` and `dependentSchemas`."""

from rbforge_core.base.data import Json
from rbforge_core.tools.form.field_specs import CONDITIONS, FieldSpecs, FieldVariant
from rbforge_core.tools.schema.linking import ANYTHING, NOTHING, Node


def hidden_names(specs: FieldSpecs, variant: FieldVariant, value: Json) -> set[str]:
    """The properties that only a branch not taken names, and those that a branch taken forbids."""
    if not variant.conditional_parts:
        return set()
    own = variant.node.get("properties", {})
    # A condition on an omitted property is a condition on its default, as it is in a run.
    value = {name: part["default"] for name, part in own.items() if _has(part, "default")} | value
    shown, forbidden = set[str](), set[str]()
    taken = [variant.node]
    for node in taken:
        named = node.get("properties", {})
        shown.update(named, node.get("required", ()))
        forbidden.update(name for name, part in named.items() if part is NOTHING)
        match node.get("not"):
            case {"required": [name], **others} if not others:
                forbidden.add(name)
        for part in _branches_taken(specs, node, value):
            branches = specs.flattened(part)
            fitting = [one for one in branches if _fits_choices(specs, one, value)]
            taken += [one for one in fitting or branches if not any(one is other for other in taken)]
    return (variant.properties.keys() - shown) | forbidden


def _branches_taken(specs: FieldSpecs, node: Node, value: Json) -> list[Node]:
    parts = []
    for rule in node.get(CONDITIONS, ()):
        if "if" in rule:
            parts.append(rule.get("then" if specs.accepts(rule["if"], value) else "else", ANYTHING))
        parts += [part for name, part in rule.get("dependentSchemas", {}).items() if name in value]
    return parts


def _fits_choices(specs: FieldSpecs, branch: Node, value: Json) -> bool:
    """Whether the choices made so far allow this branch of a union."""
    named = branch.get("properties", {}).items()
    fixed = [(name, part) for name, part in named if _has(part, "const") or _has(part, "enum")]
    return all(specs.accepts(part, value[name]) for name, part in fixed if name in value)


def _has(schema: object, keyword: str) -> bool:
    return isinstance(schema, dict) and keyword in schema
