"""A JSON or YAML config that is changed by splicing, so that all else keeps its very bytes."""

from pathlib import Path
from typing import Any

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.base.files import decode_text, encoding_of
from rbforge_core.hosts.install.editor import CollectionEditor
from rbforge_core.hosts.install.outline import Outline, OutlineNode, outline_json, outline_yaml

# Dotted keys, and what each must hold if it is there.
ExpectedTypes = dict[str, type]

_KINDS: dict[type, str] = {dict: "a mapping", list: "a list"}
_MOST_EDITS = 200


class HostConfig:
    """Raises `InputError`, with the line, for a file that does not parse or has a value of the wrong type."""

    def __init__(self, path: Path, data: bytes, expected_types: ExpectedTypes) -> None:
        self._name = str(path)
        self._is_yaml = path.suffix == ".yaml"
        decode_text(data, self._name)
        self._encoding = encoding_of(data)
        text = data.decode(self._encoding)
        # Lines that end in CR alone are edited as if they ended in LF.
        self._line_end = "\r" if "\r" in text and "\n" not in text else "\n"
        self._text = text.replace(self._line_end, "\n")
        value, root = self._outline(self._text)
        self._check(value, root, expected_types)
        self.settings: Json = value or {}

    def rewritten_as(self, wanted: Json) -> bytes:
        """The file with the fewest changes that make it read as `wanted`. Each is proved by parsing."""
        text = self._text
        try:
            for _ in range(_MOST_EDITS):
                value, root = self._outline(text)
                if (value or {}) == wanted:
                    return text.replace("\n", self._line_end).encode(self._encoding)
                editor = CollectionEditor(text, is_yaml=self._is_yaml)
                text = (
                    _fix_one_difference(editor, root, value, wanted)
                    if root and value is not None
                    else editor.fill(wanted)
                )
                if self._is_yaml and "*" in text:
                    self._refuse_side_effects(value or {}, self._outline(text).value or {}, wanted)
        except (InputError, UnicodeError):
            pass
        raise self._unsafe_edit_error()

    def _outline(self, text: str) -> Outline:
        return (outline_yaml if self._is_yaml else outline_json)(text, self._name)

    def _check(self, value: Any, root: OutlineNode | None, expected_types: ExpectedTypes) -> None:
        for dotted, kind in {"": dict, **expected_types}.items():
            found, node = value, root
            for key in filter(None, dotted.split(".")):
                found = (found or {}).get(key)
                node = member.value if node and (member := node.member(key)) else node
            # A key may be null, but the whole file may not: there would be no mapping to add to.
            if node and not isinstance(found, kind) and (found is not None or not dotted):
                line = self._text.count("\n", 0, node.start) + 1
                raise InputError(f"{self._name}, line {line}: {dotted or 'the file'} must be {_KINDS[kind]}")

    def _refuse_side_effects(self, before: Json, after: Json, wanted: Json) -> None:
        """A change under an anchor shows wherever that is used."""
        if any(before[key] == wanted.get(key) != after.get(key) for key in before):
            raise self._unsafe_edit_error()

    def _unsafe_edit_error(self) -> RefusedError:
        return RefusedError(
            f"{self._name} cannot be changed without changing something else in it, "
            "such as a value shared through an anchor; nothing was written"
        )


def _fix_one_difference(editor: CollectionEditor, node: OutlineNode, old: Any, new: Any) -> str:
    """The text with one difference between two collections of the same kind mended."""
    if isinstance(old, list):
        members = dict(enumerate(node.members))
        if len(old) > len(new):
            gone = next((at for at, item in enumerate(new) if old[at] != item), len(new))
            return editor.remove(node, members[gone])
        old, new = dict(enumerate(old)), dict(enumerate(new))
        member_at: Any = members.get
    else:
        member_at = node.member
    key = next(key for key in (*new, *old) if key not in old or key not in new or old[key] != new[key])
    member = member_at(key)
    if member is None:
        if key not in new:
            raise InputError("a merged key cannot be removed")
        return editor.add(node, key if isinstance(key, str) else None, new[key])
    if key not in new:
        return editor.remove(node, member)
    if _can_enter(node, member.value, old[key], new[key]):
        return _fix_one_difference(editor, member.value, old[key], new[key])
    return editor.replace(node, member, new[key])


def _can_enter(parent: OutlineNode, node: OutlineNode, old: Any, new: Any) -> bool:
    if type(old) is not type(new) or node.style not in ("flow", "block"):
        return False
    # YAML's block style cannot be empty, so a collection that is or becomes empty is replaced whole.
    return bool(new and old) if parent.style == "block" else True
