"""All that a person has put into one tool's form, and how it is stored between sessions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rbforge_core.base.errors import InputError
from rbforge_core.tools.form.field_specs import FieldKind
from rbforge_core.tools.form.files import read_value
from rbforge_core.tools.form.places import ABSENT, Place, value_at, with_value
from rbforge_core.tools.form.value_text import EDIT_LIMIT, parse_field

T = TypeVar("T")

_FORMAT = "rbforge.draft.v1"


class TypedText(NamedTuple):
    """A field's text as it was typed, and the control that it was typed in."""

    text: str
    kind: FieldKind
    fault: str = ""


@dataclass(frozen=True)
class Draft:
    value: dict[str, Any]
    typed: Mapping[Place, TypedText] = field(default_factory=dict)
    branches: Mapping[Place, int] = field(default_factory=dict)
    """The variant picked for a union, where the value alone may not show it."""
    files: Mapping[Place, str] = field(default_factory=dict)
    """The file that a value was loaded from."""
    unfinished: str | None = None
    """The JSON view's text, while it does not parse."""

    def changed(self, place: Place, new: Any, order: tuple[str, ...] = ()) -> "Draft":
        """With `new` at `place`, and without the typed text, branch and file of the old value."""
        # Taking an item out moves those after it.
        stale = place[:-1] if new is ABSENT and isinstance(place[-1], int) else place
        branches = {
            at: pick for at, pick in self.branches.items() if at == stale or at[: len(stale)] != stale
        }
        value = with_value(self.value, place, new, order)
        return Draft(value, _unrelated_to(self.typed, stale), branches, _unrelated_to(self.files, stale))


def write_draft(draft: Draft) -> str:
    """The stored form. A long text from a file is stored as the file's path."""
    value, files = draft.value, []
    for place, path in draft.files.items():
        if isinstance(text := value_at(value, place), str) and len(text) > EDIT_LIMIT:
            value = with_value(value, place, "")
            files.append([place, path])
    return json.dumps(
        {
            "format": _FORMAT,
            "value": value,
            "typed": [[place, one.text, one.kind.name, one.fault] for place, one in draft.typed.items()],
            "branches": [*draft.branches.items()],
            "files": files,
            "unfinished": draft.unfinished,
        }
    )


def read_draft(text: str) -> tuple[Draft | None, str]:
    """A stored draft with its files read again, and a warning about anything that could not be restored."""
    stored = json.loads(text)
    if stored.get("format") != _FORMAT:
        return None, "the draft was saved by another release, so the form starts afresh"
    draft = Draft(
        stored["value"],
        {
            tuple(place): TypedText(typed, FieldKind[kind], fault)
            for place, typed, kind, fault in stored["typed"]
        },
        {tuple(place): pick for place, pick in stored["branches"]},
        unfinished=stored["unfinished"],
    )
    draft, lost = _read_again(draft), ""
    for steps, path in stored["files"]:
        place = tuple(steps)
        try:
            value = with_value(draft.value, place, read_value(Path(path), FieldKind.TEXT))
            draft = replace(draft, value=value, files={**draft.files, place: path})
        except InputError as error:
            lost = f"{place[-1]} was loaded from a file, and is now empty: {error}"
    return draft, lost


def _read_again(draft: Draft) -> Draft:
    """Take numbers from their typed text, since an earlier release stored 0755 as 755."""
    value, typed = draft.value, dict(draft.typed)
    for place, one in draft.typed.items():
        if one.kind is not FieldKind.TEXT and one.text and value_at(value, place) is not ABSENT:
            parsed, fault = parse_field(one.text, number=one.kind is FieldKind.NUMBER)
            value, typed[place] = with_value(value, place, parsed), one._replace(fault=fault)
    return replace(draft, value=value, typed=typed)


def _unrelated_to(notes: Mapping[Place, T], place: Place) -> dict[Place, T]:
    """The entries that are neither inside `place` nor on the path to it."""
    return {at: note for at, note in notes.items() if at[: len(place)] != place[: len(at)]}
