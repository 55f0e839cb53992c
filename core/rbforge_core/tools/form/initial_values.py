"""The value that a part of the form starts with: what is required and leaves nothing to choose."""

from typing import Any

from rbforge_core.tools.form.field_specs import FieldKind, FieldSpec, FieldSpecs, FieldVariant
from rbforge_core.tools.form.places import ABSENT

# A recursive schema can require an infinite value.
_MOST_PARTS = 2000
_DEEPEST = 6
_MOST_ITEMS = 10


class InitialValues:
    """Builds one value. Use a new instance for each, because it counts the parts that it has built."""

    def __init__(self, specs: FieldSpecs) -> None:
        self._specs = specs
        self._left = _MOST_PARTS

    def of_property(self, spec: FieldSpec, depth: int = 0) -> Any:
        return self.untouched(spec.variants[0], depth) if spec.default is ABSENT else spec.default

    def untouched(self, variant: FieldVariant, depth: int = 0) -> Any:
        """ABSENT wherever a person has something to type or to choose."""
        is_open = variant.kind is FieldKind.TEXT or (variant.kind is FieldKind.CHOICE and variant.choices[1:])
        return ABSENT if is_open else self.of_variant(variant, depth)

    def of_item(self, spec: FieldSpec, depth: int = 0) -> Any:
        """For a place that cannot be left out: the default, else an empty value or an empty field."""
        value = self.of_variant(spec.variants[0], depth) if spec.default is ABSENT else spec.default
        return "" if value is ABSENT else value

    def of_variant(self, variant: FieldVariant, depth: int = 0) -> Any:
        """An empty value. A number has none, so it is ABSENT."""
        self._left -= 1
        deeper = depth < _DEEPEST and self._left > 0
        match variant.kind:
            case FieldKind.TEXT:
                return ""
            case FieldKind.CHOICE:
                can_be_false = variant.type_name == "boolean" and variant.has_choice(False)
                return False if can_be_false else variant.choices[0]
            case FieldKind.OBJECT:
                names = [name for name in variant.properties if name in variant.required] if deeper else []
                parts = {
                    name: self.of_property(self._specs.of(variant.properties[name]), depth + 1)
                    for name in names
                }
                return {name: part for name, part in parts.items() if part is not ABSENT}
            case FieldKind.LIST:
                least = min(int(variant.node.get("minItems", 0)), _MOST_ITEMS) if deeper else 0
                specs = [self._specs.of(variant.item(index)) for index in range(least)]
                return [self.of_item(spec, depth + 1) for spec in specs]
            case FieldKind.TICKS:
                return []
        return ABSENT
