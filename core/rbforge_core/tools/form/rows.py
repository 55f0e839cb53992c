"""The rows that show a draft. Omitted values are not expanded, so a recursive schema stays finite."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from rbforge_core.tools.form.conditions import hidden_names
from rbforge_core.tools.form.draft import Draft
from rbforge_core.tools.form.field_specs import FieldKind, FieldSpec, FieldSpecs, FieldVariant
from rbforge_core.tools.form.places import ABSENT, Place, same
from rbforge_core.tools.form.value_text import EDIT_LIMIT, field_text, preview, text_size
from rbforge_core.tools.schema import Problem
from rbforge_core.tools.schema.linking import NOTHING

_MOST_ITEMS = 200
_MOST_ROWS = 3000


class FormRow(NamedTuple):
    place: Place
    kind: FieldKind
    label: str
    depth: int
    spec: FieldSpec
    variant: FieldVariant
    """The variant in use. If the value does not fit it, the row's `kind` is JSON or BULK instead."""
    value: Any
    parent: FieldVariant | None = None
    role: str = ""
    """Tells apart the rows of one place: `value` under a union's, `add`, or a tick's number."""
    options: tuple[str, ...] = ()
    """What a choice or a union offers."""
    chosen: int | None = None
    typed: str | None = None
    file: str = ""
    private: bool = False
    """Whether its value is to be masked on the screen."""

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
        return self.kind in (FieldKind.TEXT, FieldKind.NUMBER, FieldKind.JSON)

    @property
    def is_container(self) -> bool:
        return self.kind in (FieldKind.OBJECT, FieldKind.LIST, FieldKind.TICKS)

    @property
    def is_button(self) -> bool:
        return self.kind in (FieldKind.ADD, FieldKind.TICK)

    @property
    def has_value(self) -> bool:
        return self.value is not ABSENT and self.value is not None

    @property
    def text(self) -> str:
        """What its field holds."""
        if self.typed is not None:
            return self.typed
        if not self.has_value or not self.takes_text:
            return ""
        return str(self.value) if self.kind is FieldKind.TEXT or _is_blank(self) else field_text(self.value)


def problems_by_row(rows: Sequence[FormRow], problems: Iterable[Problem]) -> dict[Hashable, list[str]]:
    """Each problem's message under the key of the nearest row. Those with no row are under None."""
    keys = {row.place: row.key for row in rows if row.role in ("", "value")}
    found: dict[Hashable, list[str]] = {}
    for path, message in problems:
        known = next((path[:end] for end in range(len(path), 0, -1) if path[:end] in keys), ())
        text = str(Problem(path[len(known) :], message)) if known != path else message
        found.setdefault(keys.get(known), []).append(text)
    return found


def lay_out(specs: FieldSpecs, draft: Draft) -> tuple[list[FormRow], set[Place]]:
    """The rows, and the places that a choice has hidden. One of those keeps its row while it has a value."""
    builder = _RowBuilder(specs, draft)
    variant = builder.variant_for((), specs.root, draft.value)
    root = FormRow((), FieldKind.OBJECT, "one of", -1, specs.root, variant, draft.value)
    if len(specs.root.variants) > 1:
        builder.rows.append(builder.branch_row(root._replace(depth=0)))
    builder.add_inside(root)
    return builder.rows, builder.hidden


class _RowBuilder:
    def __init__(self, specs: FieldSpecs, draft: Draft) -> None:
        self._specs, self._draft = specs, draft
        self.rows: list[FormRow] = []
        self.hidden: set[Place] = set()

    def variant_for(self, place: Place, spec: FieldSpec, value: Any) -> FieldVariant:
        variants, picked = spec.variants, self._draft.branches.get(place)
        if picked is not None and picked < len(variants):
            return variants[picked]
        return (
            max(variants, key=lambda variant: self._match_score(variant, value))
            if len(variants) > 1
            else variants[0]
        )

    def branch_row(self, row: FormRow) -> FormRow:
        shown = row.has_value or row.place in self._draft.branches
        return row._replace(
            kind=FieldKind.BRANCH,
            options=tuple(map(self._title, row.spec.variants)),
            chosen=row.spec.variants.index(row.variant) if shown else None,
        )

    def add_inside(self, row: FormRow) -> None:
        if not row.is_container:
            return
        place, variant, value, depth = row.place, row.variant, row.value, row.depth + 1
        adder = row._replace(kind=FieldKind.ADD, depth=depth, role="add", parent=None, file="")
        if row.kind is FieldKind.TICKS:
            for index, choice in enumerate(variant.choices):
                ticked = index if row.has_value and any(same(choice, item) for item in value) else None
                tick = row._replace(kind=FieldKind.TICK, label=_option(choice), depth=depth, role=str(index))
                self.rows.append(tick._replace(chosen=ticked))
        elif row.kind is FieldKind.OBJECT and row.has_value:
            extras = islice((name for name in value if name not in variant.properties), _MOST_ITEMS)
            hidden = hidden_names(self._specs, variant, value)
            self.hidden.update((*place, name) for name in hidden)
            for name in [*variant.properties, *extras]:
                if name in hidden and name not in value:
                    continue
                node = variant.properties.get(name, variant.extra)
                self._add((*place, name), name, depth, node, value.get(name, ABSENT), variant)
            if variant.expects_extras or (place and not variant.properties and variant.extra is not NOTHING):
                self.rows.append(adder._replace(label="add a property"))
        elif row.kind is FieldKind.LIST and row.has_value:
            for index, item in enumerate(value):
                self._add((*place, index), f"[{index}]", depth, variant.item(index), item, None)
            if (
                len(value) < variant.node.get("maxItems", _MOST_ITEMS)
                and variant.item(len(value)) is not NOTHING
            ):
                self.rows.append(adder._replace(label="add an item"))

    def _add(
        self, place: Place, label: str, depth: int, node: Any, value: Any, parent: FieldVariant | None
    ) -> None:
        spec = self._specs.of(node)
        variant = self.variant_for(place, spec, value)
        file = self._draft.files.get(place, "")
        row = self._with_control(
            FormRow(place, variant.kind, label, depth, spec, variant, value, parent, file=file)
        )
        if len(spec.variants) > 1:
            self.rows.append(branch := self.branch_row(row))
            if branch.chosen is None:
                return
            if not row.is_container:
                self.rows.append(row._replace(label="value", depth=depth + 1, role="value"))
        else:
            self.rows.append(row)
        self.add_inside(row)

    def _with_control(self, row: FormRow) -> FormRow:
        variant, value = row.variant, row.value
        if (typed := self._draft.typed.get(row.place)) and typed.kind in (variant.kind, FieldKind.JSON):
            return row._replace(kind=typed.kind, typed=typed.text)
        if row.has_value:
            kind = variant.kind if variant.holds(value) or _is_blank(row) else FieldKind.JSON
            if self._too_large(kind, variant, value):
                kind = FieldKind.BULK
            if kind is not variant.kind:
                return row._replace(kind=kind)
        if variant.kind is not FieldKind.CHOICE:
            return row
        chosen = next((index for index, choice in enumerate(variant.choices) if same(choice, value)), None)
        return row._replace(options=tuple(map(_option, variant.choices)), chosen=chosen)

    def _too_large(self, kind: FieldKind, variant: FieldVariant, value: Any) -> bool:
        if kind in (FieldKind.OBJECT, FieldKind.LIST):
            return len(value) > _MOST_ITEMS + len(variant.properties) or len(self.rows) > _MOST_ROWS
        return (
            len(value) > EDIT_LIMIT
            if kind is FieldKind.TEXT
            else kind is FieldKind.JSON and text_size(value) > EDIT_LIMIT
        )

    def _match_score(self, variant: FieldVariant, value: Any) -> tuple[int, ...]:
        """How well a union's branch suits `value`. The first wins a tie."""
        if not variant.holds(value):
            return (0,)
        if variant.kind is not FieldKind.OBJECT:
            return (1,)
        wrong = sum(not same(value.get(name), tag) for name, tag in self._specs.tags(variant).items())
        known = sum(name in value for name in variant.properties)
        return 1, -wrong, known, -sum(name not in value for name in variant.required)

    def _title(self, variant: FieldVariant) -> str:
        if title := variant.node.get("title"):
            return str(title)
        if variant.kind is not FieldKind.OBJECT:
            return str(variant.node.get("format", variant.type_name))
        if tags := self._specs.tags(variant):
            return _option(next(iter(tags.values())))
        names = [name for name in variant.properties if name in variant.required] or [*variant.properties]
        return "+".join(names[:3]) or "object"


def _is_blank(row: FormRow) -> bool:
    """A number in a list cannot be left out, so until it is typed it is an empty text."""
    return row.is_item and row.variant.kind is FieldKind.NUMBER and row.value == ""


def _option(choice: Any) -> str:
    # A text is quoted only where it would be lost, or taken for another type.
    plain = isinstance(choice, str) and choice[:1].isalpha() and choice == choice.strip()
    return choice if plain and choice not in ("true", "false", "null") else preview(choice, 60)
