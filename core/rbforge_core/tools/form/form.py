"""The edits that a form offers. Each replaces the draft, so that any can be undone."""

from collections import deque
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form.draft import Draft, Typed
from rbforge_core.tools.form.paths import ABSENT, Place, same, value_at
from rbforge_core.tools.form.rows import Row, lay_out
from rbforge_core.tools.form.seeds import Seeds
from rbforge_core.tools.form.slots import Kind, Shape, Slots
from rbforge_core.tools.form.spelling import LARGE, parsed
from rbforge_core.tools.schema import Problem, problems, sample_value

_UNDO_STEPS = 100


class Form:
    """One argument object under one schema. `rows` always shows `draft`."""

    def __init__(
        self, schema: dict[str, Any], draft: Draft | None = None, example: Mapping[str, Any] | None = None
    ) -> None:
        """Without a draft, the required arguments start from `example` or their defaults."""
        self.schema = schema
        self._slots = Slots(schema)
        self._start = self._seeded(example or {})
        self._undo: deque[Draft] = deque(maxlen=_UNDO_STEPS)
        self._last_edit: Hashable = None
        self._aside: dict[Hashable, Any] = {}
        self._show(draft or Draft(self._start))

    @property
    def value(self) -> dict[str, Any]:
        """What the form sends."""
        return self.draft.value

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def problems(self, draft: Draft) -> list[Problem]:
        """What is wrong with `draft`. A schema can make this slow, so it is safe on any thread."""
        faults = {place: typed.fault for place, typed in draft.typed.items() if typed.fault}
        found = [problem for problem in problems(self.schema, draft.value) if problem.path not in faults]
        return [*(Problem(*fault) for fault in faults.items()), *found]

    def is_suggested(self, row: Row) -> bool:
        """Whether a row still holds what the form put there, which typing should replace."""
        untouched = same(row.value, value_at(self._start, row.place)) or same(row.value, row.slot.default)
        return untouched and row.typed is None and bool(row.text)

    def type(self, row: Row, text: str) -> None:
        """A field's whole text. Cleared, it is left out; but a text that must be there is then empty."""
        value, fault = (text, "") if row.kind is Kind.TEXT else parsed(text)
        if not text and not (row.is_item or (row.required and row.kind is Kind.TEXT)):
            value = ABSENT
        draft = self._changed(row, value)
        if len(text) <= LARGE and (text or row.is_item):
            draft = replace(draft, typed={**draft.typed, row.place: Typed(text, row.kind, fault)})
        self._aside.pop(row.place, None)
        self._edit(draft, ("type", row.place))

    def put(self, row: Row, value: Any, file: str = "") -> None:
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
        files = {at: file for at, file in self.draft.files.items() if self._holds(value, at)}
        self._edit(Draft(value, files=files), "json" if typing else None)

    def leave_unfinished(self, json_text: str) -> None:
        """Keep JSON that does not parse yet. The value stays the last that did."""
        self._edit(replace(self.draft, unfinished=json_text), "json")

    def reset(self) -> None:
        self.replace(self._start)

    def undo(self) -> None:
        self._last_edit = None
        self._show(self._undo.pop())

    def cycle(self, row: Row) -> None:
        """From omitted to null to a value, as far as the place allows each. The value is remembered."""
        if row.value is ABSENT:
            self._edit(self._changed(row, None if row.slot.nullable else self._given(row)))
        elif row.value is None:
            self._edit(self._changed(row, self._given(row)))
        elif not row.is_item:
            self.remove(row)
        elif row.slot.nullable:
            self._aside[row.place] = row.value
            self.put(row, None)

    def include(self, row: Row) -> None:
        """Give an omitted or null row a value."""
        self._edit(self._changed(row, self._given(row)))

    def remove(self, row: Row) -> None:
        """Leave a property out, or take an item out of its list."""
        if row.is_item:
            self._aside.clear()
        elif row.value is not None:
            self._aside[row.place] = row.value
        self.put(row, ABSENT)

    def choose(self, row: Row, index: int) -> None:
        """Take one of a row's `options`."""
        if row.kind is Kind.CHOICE:
            self._edit(self._changed(row, row.shape.choices[index]))
        elif index != row.chosen:
            self._aside[row.place, row.chosen] = row.value
            value = self._aside.get((row.place, index), ABSENT)
            if value is ABSENT:
                value = self._carried(row, row.slot.shapes[index])
            draft = self.draft.changed(
                row.place, "" if value is ABSENT and row.is_item else value, _order(row)
            )
            self._edit(replace(draft, branches={**draft.branches, row.place: index}))

    def tick(self, row: Row) -> None:
        """Add a choice to its list, or take it out. An optional list with nothing ticked is left out."""
        choice, items = row.shape.choices[int(row.role)], row.value if isinstance(row.value, list) else []
        ticked = [*items, choice] if row.chosen is None else [one for one in items if not same(one, choice)]
        self._edit(self._changed(row, ticked if ticked or row.required or row.is_item else ABSENT))

    def add_item(self, row: Row) -> Place:
        """Lengthen the list of `row`, and give the new item's place."""
        items = row.value if isinstance(row.value, list) else []
        item = Seeds(self._slots).of_item(self._slots.of(row.shape.item(len(items))))
        place = (*row.place, len(items))
        self._edit(self.draft.changed(place, item) if items is row.value else self._changed(row, [item]))
        return place

    def add_property(self, holder: Row | None, name: str) -> Place:
        """Add a property that the schema does not name to an object, or with None to the arguments."""
        shape = holder.shape if holder else self._slots.root.shapes[0]
        place = (*(holder.place if holder else ()), name)
        if value_at(self.value, place) is ABSENT:
            slot = self._slots.of(shape.properties.get(name, shape.extra))
            draft = self.draft.changed(place, Seeds(self._slots).of_item(slot))
            if (kind := slot.shapes[0].kind) in (Kind.NUMBER, Kind.JSON) and slot.default is ABSENT:
                draft = replace(draft, typed={**draft.typed, place: Typed("", kind)})
            self._edit(draft)
        return place

    def _seeded(self, example: Mapping[str, Any]) -> dict[str, Any]:
        shape, *others = self._slots.root.shapes
        seed = Seeds(self._slots).of_shape(shape)
        both = seed if others else seed | {name: example[name] for name in shape.required if name in example}
        return {name: both[name] for name in shape.properties if name in both}

    def _given(self, row: Row) -> Any:
        if (value := self._aside.get(row.place, ABSENT)) is not ABSENT:
            return value
        # An optional text starts empty, since clearing its field would leave it out.
        if (
            row.shape.kind is not Kind.TEXT
            and row.slot.default is not ABSENT
            and row.slot.default is not None
        ):
            return row.slot.default
        if (value := Seeds(self._slots).of_shape(row.shape)) is not ABSENT:
            return value
        if row.shape.kind is Kind.NUMBER:
            with suppress(InputError):
                return sample_value(self.schema, row.shape.node | {"type": row.shape.type_name})
        return ""

    def _carried(self, row: Row, shape: Shape) -> Any:
        """A branch's first value, with what the old one held for the properties that they share."""
        seed = Seeds(self._slots).of_shape(shape)
        if not (shape.kind is Kind.OBJECT and isinstance(row.value, dict)):
            return seed
        tags = self._slots.tags(shape)
        both = seed | {name: value for name, value in row.value.items() if name not in tags}
        return {name: both[name] for name in shape.properties if name in both}

    def _holds(self, value: Any, place: Place) -> bool:
        return value_at(value, place) is value_at(self.value, place)

    def _changed(self, row: Row, value: Any) -> Draft:
        draft = self.draft.changed(row.place, value, _order(row))
        if len(row.slot.shapes) == 1:
            return draft
        # Half-typed text must not move a union to another branch.
        return replace(draft, branches={**draft.branches, row.place: row.slot.shapes.index(row.shape)})

    def _edit(self, draft: Draft, run: Hashable = None) -> None:
        """Edits with the same `run`, one after another, are one step to undo."""
        if run is None or run != self._last_edit:
            self._undo.append(self.draft)
        self._last_edit = run
        self._show(draft)

    def _show(self, draft: Draft) -> None:
        self.draft = draft
        self.rows = lay_out(self._slots, draft)


def _order(row: Row) -> tuple[str, ...]:
    return tuple(row.parent.properties) if row.parent else ()
