"""The edits that a form offers. Each replaces the draft, so that any can be undone."""

from collections import deque
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.base.private_arguments import PrivateArguments
from rbforge_core.base.private_values import PrivateValues
from rbforge_core.tools.form.draft import Draft, TypedText
from rbforge_core.tools.form.field_specs import FieldKind, FieldSpecs, FieldVariant
from rbforge_core.tools.form.initial_values import InitialValues
from rbforge_core.tools.form.places import ABSENT, Place, same, value_at
from rbforge_core.tools.form.rows import FormRow, lay_out
from rbforge_core.tools.form.value_text import EDIT_LIMIT, parse_field
from rbforge_core.tools.schema import Problem, first_value, problems

_UNDO_STEPS = 100


class Form:
    """One argument object under one schema. `rows` always shows `draft`."""

    def __init__(
        self, schema: dict[str, Any], draft: Draft | None = None, example: Mapping[str, Any] | None = None
    ) -> None:
        """Without a draft, the required arguments start from `example` or their defaults."""
        self.schema = schema
        self._specs = FieldSpecs(schema)
        self.private = PrivateArguments(schema)
        self.initial = self._initial_arguments(self.private.omitted(example or {}))
        self._undo: deque[Draft] = deque(maxlen=_UNDO_STEPS)
        self._last_edit: Hashable = None
        self._remembered: dict[Hashable, Any] = {}
        self._put_away: dict[Place, Any] = {}
        """What hidden fields held, for when the choice that hid them is taken back."""
        self._show(draft or Draft(self.initial))

    @property
    def value(self) -> dict[str, Any]:
        """What the form sends."""
        return self.draft.value

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def problems(self, draft: Draft) -> list[Problem]:
        """What is wrong with `draft`. It can be slow, and may be called from any thread."""
        faults = {place: typed.fault for place, typed in draft.typed.items() if typed.fault}
        found = [problem for problem in problems(self.schema, draft.value) if problem.path not in faults]
        private = PrivateValues(self.private.values(draft.value))
        found = [*(Problem(*fault) for fault in faults.items()), *found]
        return [Problem(path, private.mask(message)) for path, message in found]

    def is_suggested(self, row: FormRow) -> bool:
        """Whether a row still holds what the form put there, which typing should replace."""
        untouched = same(row.value, value_at(self.initial, row.place)) or same(row.value, row.spec.default)
        return untouched and row.typed is None and bool(row.text)

    def set_text(self, row: FormRow, text: str) -> None:
        """Set a field's whole text. An emptied field is omitted, unless it is an item or required text."""
        value, fault = (
            (text, "")
            if row.kind is FieldKind.TEXT
            else parse_field(text, number=row.kind is FieldKind.NUMBER)
        )
        if not text and not (row.is_item or (row.required and row.kind is FieldKind.TEXT)):
            value = ABSENT
        draft = self._changed(row, value)
        if len(text) <= EDIT_LIMIT and (text or row.is_item):
            draft = replace(draft, typed={**draft.typed, row.place: TypedText(text, row.kind, fault)})
        self._remembered.pop(row.place, None)
        self._edit(draft, ("type", row.place))

    def put(self, row: FormRow, value: Any, file: str = "") -> None:
        """Give a row any value. `file` is where it came from."""
        if not row.place:
            self.replace(value)
            return
        draft = self.draft.changed(row.place, value, _order(row))
        branches = {place: pick for place, pick in draft.branches.items() if place != row.place}
        files = {**draft.files, row.place: file} if file else draft.files
        self._edit(replace(draft, branches=branches, files=files))

    def replace(self, value: Any, *, typing: bool = False) -> None:
        """Take a whole argument object. Changes made while `typing` are undone as one."""
        if not isinstance(value, dict):
            raise InputError("the arguments must be a JSON object, in braces")
        # A past run or a saved case has only masks for its private arguments.
        value = self.private.omitted(value, only_masks=True)
        files = {at: file for at, file in self.draft.files.items() if self._is_unchanged(value, at)}
        self._put_away.clear()
        self._record(Draft(value, files=files), "json" if typing else None)

    def leave_unfinished(self, json_text: str) -> None:
        """Keep JSON that does not parse yet. The value stays the last that did."""
        self._record(replace(self.draft, unfinished=json_text), "json")

    def undo(self) -> None:
        self._last_edit = None
        self._show(self._undo.pop())

    def cycle(self, row: FormRow) -> None:
        """From omitted to null to a value, as far as the place allows each. The value is remembered."""
        if row.value is ABSENT:
            self._edit(self._changed(row, None if row.spec.nullable else self._value_to_include(row)))
        elif row.value is None:
            self._edit(self._changed(row, self._value_to_include(row)))
        elif not row.is_item:
            self.remove(row)
        elif row.spec.nullable:
            self._remembered[row.place] = row.value
            self.put(row, None)

    def include(self, row: FormRow) -> None:
        """Give an omitted or null row a value."""
        self._edit(self._changed(row, self._value_to_include(row)))

    def remove(self, row: FormRow) -> None:
        """Leave a property out, or take an item out of its list."""
        if row.is_item:
            self._remembered.clear()
            self._put_away.clear()
        elif row.value is not None:
            self._remembered[row.place] = row.value
        self.put(row, ABSENT)

    def choose(self, row: FormRow, index: int) -> None:
        """Take one of a row's `options`."""
        if row.kind is FieldKind.CHOICE:
            self._edit(self._changed(row, row.variant.choices[index]))
        elif index != row.chosen:
            self._remembered[row.place, row.chosen] = row.value
            value = self._remembered.get((row.place, index), ABSENT)
            if value is ABSENT:
                value = self._converted(row, row.spec.variants[index])
            if value is ABSENT and row.is_item:
                value = ""
            draft = self.draft.changed(row.place, value, _order(row))
            self._edit(replace(draft, branches={**draft.branches, row.place: index}))

    def tick(self, row: FormRow) -> None:
        """Add a choice to its list, or take it out. An optional list with nothing ticked is left out."""
        choice, items = row.variant.choices[int(row.role)], row.value if isinstance(row.value, list) else []
        ticked = [*items, choice] if row.chosen is None else [one for one in items if not same(one, choice)]
        self._edit(self._changed(row, ticked if ticked or row.required or row.is_item else ABSENT))

    def add_item(self, row: FormRow) -> Place:
        """Lengthen the list of `row`, and give the new item's place."""
        items = row.value if isinstance(row.value, list) else []
        item = InitialValues(self._specs).of_item(self._specs.of(row.variant.item(len(items))))
        place = (*row.place, len(items))
        self._edit(self.draft.changed(place, item) if items is row.value else self._changed(row, [item]))
        return place

    def add_property(self, container: FormRow | None, name: str) -> Place:
        """Add a property that the schema does not name to an object, or with None to the arguments."""
        variant = container.variant if container else self._specs.root.variants[0]
        place = (*(container.place if container else ()), name)
        if value_at(self.value, place) is ABSENT:
            spec = self._specs.of(variant.properties.get(name, variant.extra))
            draft = self.draft.changed(place, InitialValues(self._specs).of_item(spec))
            kind = spec.variants[0].kind
            if kind in (FieldKind.NUMBER, FieldKind.JSON) and spec.default is ABSENT:
                draft = replace(draft, typed={**draft.typed, place: TypedText("", kind)})
            self._edit(draft)
        return place

    def _initial_arguments(self, example: Mapping[str, Any]) -> dict[str, Any]:
        variant, *others = self._specs.root.variants
        initial = InitialValues(self._specs).of_variant(variant)
        if not others:
            initial |= {name: example[name] for name in variant.required if name in example}
        return {name: initial[name] for name in variant.properties if name in initial}

    def _value_to_include(self, row: FormRow) -> Any:
        if (value := self._remembered.get(row.place, ABSENT)) is not ABSENT:
            return value
        # An optional text starts empty, since clearing its field would leave it out.
        if row.variant.kind is not FieldKind.TEXT and row.spec.default not in (ABSENT, None):
            return row.spec.default
        if (value := InitialValues(self._specs).of_variant(row.variant)) is not ABSENT:
            return value
        if row.variant.kind is FieldKind.NUMBER:
            with suppress(InputError):
                return first_value([row.variant.node | {"type": row.variant.type_name}])
        return ""

    def _converted(self, row: FormRow, variant: FieldVariant) -> Any:
        """A branch's first value, with what the old one held for the properties that they share."""
        values = InitialValues(self._specs)
        initial = values.of_variant(variant) if row.is_item else values.untouched(variant)
        if not (variant.kind is FieldKind.OBJECT and isinstance(row.value, dict)):
            return initial
        tags = self._specs.tags(variant)
        both = initial | {name: value for name, value in row.value.items() if name not in tags}
        return {name: both[name] for name in variant.properties if name in both}

    def _is_unchanged(self, value: Any, place: Place) -> bool:
        return value_at(value, place) is value_at(self.value, place)

    def _changed(self, row: FormRow, value: Any) -> Draft:
        draft = self.draft.changed(row.place, value, _order(row))
        if len(row.spec.variants) == 1:
            return draft
        # Half-typed text must not move a union to another branch.
        return replace(draft, branches={**draft.branches, row.place: row.spec.variants.index(row.variant)})

    def _edit(self, draft: Draft, group: Hashable = None) -> None:
        """Take a change to one field, and stop sending the fields that it hides."""
        was_hidden = self._hidden
        self._record(draft, group)
        for place in was_hidden - self._hidden:
            parent, held = value_at(self.value, place[:-1]), self._put_away.pop(place, ABSENT)
            if held is not ABSENT and isinstance(parent, dict) and place[-1] not in parent:
                self._show(self.draft.changed(place, held))
        # Dropping one field can hide another that depended on it.
        while sent := [at for at in self._hidden - was_hidden if value_at(self.value, at) is not ABSENT]:
            place = min(sent, key=len)
            self._put_away[place] = value_at(self.value, place)
            self._show(self.draft.changed(place, ABSENT))

    def _record(self, draft: Draft, group: Hashable) -> None:
        """Consecutive edits in the same `group` are undone together."""
        if group is None or group != self._last_edit:
            self._undo.append(self.draft)
        self._last_edit = group
        self._show(draft)

    def _show(self, draft: Draft) -> None:
        self.draft = draft
        self.rows, self._hidden = lay_out(self._specs, draft)
        if self.private:
            masked = self.private.masked(draft.value)
            self.rows = [row._replace(private=self._is_private(row, masked)) for row in self.rows]

    def _is_private(self, row: FormRow, masked: dict[str, Any]) -> bool:
        """A field of JSON is private if any part of its value is."""
        if row.kind is FieldKind.JSON and value_at(masked, row.place) != row.value:
            return True
        return self.private.covers(row.place)


def _order(row: FormRow) -> tuple[str, ...]:
    return tuple(row.parent.properties) if row.parent else ()
