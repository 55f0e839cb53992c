"""The value that a part of the form starts with: what is required and nothing else."""

from typing import Any

from rbforge_core.tools.form.paths import ABSENT
from rbforge_core.tools.form.slots import Kind, Shape, Slot, Slots

# A small schema can require a tree without end.
_MOST_PARTS = 2000
_DEEPEST = 6
_MOST_ITEMS = 10


class Seeds:
    """Makes one value."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._left = _MOST_PARTS

    def of_slot(self, slot: Slot, depth: int = 0) -> Any:
        """The default, else an empty value. A number has none, so it is ABSENT."""
        return self.of_shape(slot.shapes[0], depth) if slot.default is ABSENT else slot.default

    def of_item(self, slot: Slot, depth: int = 0) -> Any:
        """As `of_slot`, for a place that cannot be left out: there a number starts as an empty field."""
        value = self.of_slot(slot, depth)
        return "" if value is ABSENT else value

    def of_shape(self, shape: Shape, depth: int = 0) -> Any:
        self._left -= 1
        deeper = depth < _DEEPEST and self._left > 0
        match shape.kind:
            case Kind.TEXT:
                return ""
            case Kind.CHOICE:
                return False if shape.type_name == "boolean" and shape.offers(False) else shape.choices[0]
            case Kind.OBJECT:
                names = [name for name in shape.properties if name in shape.required] if deeper else []
                parts = {
                    name: self.of_slot(self._slots.of(shape.properties[name]), depth + 1) for name in names
                }
                return {name: part for name, part in parts.items() if part is not ABSENT}
            case Kind.LIST:
                least = min(int(shape.node.get("minItems", 0)), _MOST_ITEMS) if deeper else 0
                return [self.of_item(self._slots.of(shape.item(index)), depth + 1) for index in range(least)]
            case Kind.TICKS:
                return []
        return ABSENT
