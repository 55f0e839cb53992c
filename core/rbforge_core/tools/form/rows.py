"""The rows that show a draft. Only a value that is there has rows inside it, so any schema gives few."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from rbforge_core.tools.form.draft import Draft
from rbforge_core.tools.form.paths import ABSENT, Place, same
from rbforge_core.tools.form.slots import Kind, Shape, Slot, Slots
from rbforge_core.tools.form.spelling import LARGE, preview, spelled, weight
from rbforge_core.tools.schema import Problem

_MOST_ITEMS = 200
_MOST_ROWS = 3000
_HOLDERS = (Kind.OBJECT, Kind.LIST, Kind.TICKS)
_TYPED_IN = (Kind.TEXT, Kind.NUMBER, Kind.JSON)


class Row(NamedTuple):
    place: Place
    kind: Kind
    label: str
    depth: int
    slot: Slot
    shape: Shape
    """The shape in force. Its kind is not the row's when the value does not suit it."""
    value: Any
    parent: Shape | None = None
    role: str = ""
    """Tells apart the rows of one place: `value` under a union's, `add`, or a tick's number."""
    options: tuple[str, ...] = ()
    """What a choice or a union offers."""
    chosen: int | None = None
    typed: str | None = None
    file: str = ""

    @property
    def key(self) -> Hashable:
        return self.place, self.role

    @property
    def required(self) -> bool:
        return self.parent is not None and self.place[-1] in self.parent.required

    @property
    def is_item(self) -> bool:
        return bool(self.place) and isinstance(self.place[-1], int)

    @property
    def takes_text(self) -> bool:
        return self.kind in _TYPED_IN

    @property
    def text(self) -> str:
        """What its field holds."""
        if self.typed is not None:
            return self.typed
        if self.value is ABSENT or self.value is None or not self.takes_text:
            return ""
        return str(self.value) if self.kind is Kind.TEXT or _is_blank(self) else spelled(self.value)


def beside(rows: Sequence[Row], problems: Iterable[Problem]) -> dict[Hashable, list[str]]:
    """Each problem's message under the key of the nearest row. Those with no row are under None."""
    keys = {row.place: row.key for row in rows if row.role in ("", "value")}
    found: dict[Hashable, list[str]] = {}
    for path, message in problems:
        known = next((path[:end] for end in range(len(path), 0, -1) if path[:end] in keys), ())
        text = str(Problem(path[len(known) :], message)) if known != path else message
        found.setdefault(keys.get(known), []).append(text)
    return found


def lay_out(slots: Slots, draft: Draft) -> list[Row]:
    layout = _Layout(slots, draft)
    shape = layout.shape_for((), slots.root, draft.value)
    root = Row((), Kind.OBJECT, "one of", -1, slots.root, shape, draft.value)
    if len(slots.root.shapes) > 1:
        layout.rows.append(layout.branch_row(root._replace(depth=0)))
    layout.add_inside(root)
    return layout.rows


class _Layout:
    def __init__(self, slots: Slots, draft: Draft) -> None:
        self._slots, self._draft = slots, draft
        self.rows: list[Row] = []

    def shape_for(self, place: Place, slot: Slot, value: Any) -> Shape:
        shapes, picked = slot.shapes, self._draft.branches.get(place)
        if picked is not None and picked < len(shapes):
            return shapes[picked]
        return max(shapes, key=lambda shape: self._fit(shape, value)) if len(shapes) > 1 else shapes[0]

    def branch_row(self, row: Row) -> Row:
        shown = _is_given(row.value) or row.place in self._draft.branches
        return row._replace(
            kind=Kind.BRANCH,
            options=tuple(map(self._title, row.slot.shapes)),
            chosen=row.slot.shapes.index(row.shape) if shown else None,
        )

    def add_inside(self, row: Row) -> None:
        if row.kind not in _HOLDERS:
            return
        place, shape, value, depth = row.place, row.shape, row.value, row.depth + 1
        adder = row._replace(kind=Kind.ADD, depth=depth, role="add", parent=None, file="")
        if row.kind is Kind.TICKS:
            for index, choice in enumerate(shape.choices):
                ticked = index if _is_given(value) and any(same(choice, item) for item in value) else None
                tick = row._replace(kind=Kind.TICK, label=_option(choice), depth=depth, role=str(index))
                self.rows.append(tick._replace(chosen=ticked))
        elif row.kind is Kind.OBJECT and _is_given(value):
            extras = islice((name for name in value if name not in shape.properties), _MOST_ITEMS)
            for name in [*shape.properties, *extras]:
                node = shape.properties.get(name, shape.extra)
                self._add((*place, name), name, depth, node, value.get(name, ABSENT), shape)
            if shape.invites_more or (place and not shape.properties and shape.extra is not False):
                self.rows.append(adder._replace(label="add a property"))
        elif row.kind is Kind.LIST and _is_given(value):
            for index, item in enumerate(value):
                self._add((*place, index), f"[{index}]", depth, shape.item(index), item, None)
            if len(value) < shape.node.get("maxItems", _MOST_ITEMS) and shape.item(len(value)) is not False:
                self.rows.append(adder._replace(label="add an item"))

    def _add(self, place: Place, label: str, depth: int, node: Any, value: Any, parent: Shape | None) -> None:
        slot = self._slots.of(node)
        shape = self.shape_for(place, slot, value)
        file = self._draft.files.get(place, "")
        row = self._with_control(Row(place, shape.kind, label, depth, slot, shape, value, parent, file=file))
        if len(slot.shapes) > 1:
            self.rows.append(branch := self.branch_row(row))
            if branch.chosen is None:
                return
            if row.kind not in _HOLDERS:
                self.rows.append(row._replace(label="value", depth=depth + 1, role="value"))
        else:
            self.rows.append(row)
        self.add_inside(row)

    def _with_control(self, row: Row) -> Row:
        shape, value = row.shape, row.value
        if (typed := self._draft.typed.get(row.place)) and typed.kind in (shape.kind, Kind.JSON):
            return row._replace(kind=typed.kind, typed=typed.text)
        if _is_given(value):
            kind = shape.kind if shape.holds(value) or _is_blank(row) else Kind.JSON
            if self._too_large(kind, shape, value):
                kind = Kind.BULK
            if kind is not shape.kind:
                return row._replace(kind=kind)
        if shape.kind is not Kind.CHOICE:
            return row
        chosen = next((index for index, choice in enumerate(shape.choices) if same(choice, value)), None)
        return row._replace(options=tuple(map(_option, shape.choices)), chosen=chosen)

    def _too_large(self, kind: Kind, shape: Shape, value: Any) -> bool:
        if kind in (Kind.OBJECT, Kind.LIST):
            return len(value) > _MOST_ITEMS + len(shape.properties) or len(self.rows) > _MOST_ROWS
        return len(value) > LARGE if kind is Kind.TEXT else kind is Kind.JSON and weight(value) > LARGE

    def _fit(self, shape: Shape, value: Any) -> tuple[int, ...]:
        """How well a union's branch suits `value`. Of equals, the first is taken."""
        if not shape.holds(value):
            return (0,)
        if shape.kind is not Kind.OBJECT:
            return (1,)
        wrong = sum(not same(value.get(name), tag) for name, tag in self._slots.tags(shape).items())
        known = sum(name in value for name in shape.properties)
        return 1, -wrong, known, -sum(name not in value for name in shape.required)

    def _title(self, shape: Shape) -> str:
        if title := shape.node.get("title"):
            return str(title)
        if shape.kind is not Kind.OBJECT:
            return str(shape.node.get("format", shape.type_name))
        if tags := self._slots.tags(shape):
            return _option(next(iter(tags.values())))
        names = [name for name in shape.properties if name in shape.required] or [*shape.properties]
        return "+".join(names[:3]) or "object"


def _is_given(value: Any) -> bool:
    return value is not ABSENT and value is not None


def _is_blank(row: Row) -> bool:
    """A number in a list cannot be left out, so until it is typed it is an empty text."""
    return row.is_item and row.shape.kind is Kind.NUMBER and row.value == ""


def _option(choice: Any) -> str:
    # A text is quoted only where it would be lost, or taken for another type.
    plain = isinstance(choice, str) and choice[:1].isalpha() and choice == choice.strip()
    return choice if plain and choice not in ("true", "false", "null") else preview(choice, 60)
