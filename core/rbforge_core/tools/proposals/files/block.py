"""The comment block in which a Python proposal gives, as YAML, what its code cannot show.

    # /// rbforge
    # category: shell
    # grants: {exec: [git]}
    # ///

The fence is that of PEP 723. The block is not part of the tool's source.
"""

import re
from typing import Any

import yaml

from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.base.yaml_data import parse_yaml

_OPEN, _CLOSE = "# /// rbforge", "# ///"
# Editors change line ends and the blank lines at a file's ends, and that must not change a digest.
# So they are normalised to these values, and the block's `whitespace` key records any other values.
_USUAL_WHITESPACE = {"before": "", "after": "\n", "newline": "\n"}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML would leave `1e3` or `09` bare, which YAML 1.2 reads as numbers.
        style = "'" if re.match(r"[-+]?\.?[0-9]", text) else None
        if "\n" in text:
            style = "|" if text.strip() and not text.endswith("\n") else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def split_block(text: str, name: str) -> tuple[str, Any]:
    """The tool's source, and the fields in the last block."""
    lines = text.split("\n")
    start = max((index for index, line in enumerate(lines) if line.rstrip() == _OPEN), default=None)
    if start is None:
        return _trimmed(text) + "\n", {}
    end = start + 1
    while end < len(lines) and lines[end].startswith("#") and lines[end].rstrip() != _CLOSE:
        end += 1
    if end == len(lines) or lines[end].rstrip() != _CLOSE:
        raise InputError(
            f"{name}, line {start + 1}: start each line of this block with #, and end it with {_CLOSE}"
        )
    content = [line[1:].removeprefix(" ") for line in lines[start + 1 : end]]
    fields = parse_yaml("\n" * (start + 1) + "\n".join(content) + "\n", name) or {}
    spaces = _whitespace(fields.pop("whitespace", {}) if isinstance(fields, dict) else {}, name)
    body = _trimmed("\n".join(lines[:start] + lines[end + 1 :]))
    return (spaces["before"] + body + spaces["after"]).replace("\n", spaces["newline"]), fields


def with_block(source: str, fields: Json) -> str:
    """The source and then the block, so that an editor's line numbers are the tool's."""
    plain = source.replace("\r\n", "\n")
    body = _trimmed(plain)
    before, _, after = plain.partition(body) if body else ("", "", plain)
    spaces = {"before": before, "after": after, "newline": "\n" if plain == source else "\r\n"}
    if unusual := {key: value for key, value in spaces.items() if value != _USUAL_WHITESPACE[key]}:
        fields = fields | {"whitespace": unusual}
    content = yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=96)
    block = [_OPEN, *(f"# {line}" if line else "#" for line in content.split("\n")[:-1]), _CLOSE]
    return f"{before}{body}\n\n\n" + "\n".join(block) + "\n"


def _trimmed(text: str) -> str:
    """Without the blank lines at its start and the blanks at its end."""
    text = text.rstrip(" \t\n")
    indent = len(text) - len(text.lstrip(" \t\n"))
    return text[text.rfind("\n", 0, indent) + 1 :]


def _whitespace(given: Any, name: str) -> dict[str, str]:
    spaces = _USUAL_WHITESPACE | given if isinstance(given, dict) else {}
    # Only blanks, so that no code can hide here.
    blank = all(isinstance(value, str) and not value.strip(" \t\r\n") for value in spaces.values())
    if not blank or spaces.keys() != _USUAL_WHITESPACE.keys() or spaces["newline"] not in ("\n", "\r\n"):
        raise InputError(f"{name}: whitespace takes only blank text for before, after and newline; remove it")
    return spaces
