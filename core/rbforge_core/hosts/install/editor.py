"""Adding, replacing and removing one member of a collection, in the style of the text around it."""

import json
import re
from typing import Any

from rbforge_core.hosts.install.outline import OutlineMember, OutlineNode

_COMMENT = r"(?://|\#)[^\r\n]*|/\*(?s:.*?)\*/"
_COMMA = re.compile(rf"(?:\s|{_COMMENT})*+,")
_REMARKS = re.compile(rf"(?:[ \t]*(?:{_COMMENT}))*+")
_LINE_BREAK = re.compile(r"[ \t]*\r?\n")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^([ \t]+)["\w]', re.MULTILINE)
_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class CollectionEditor:
    """Each method returns the whole text with one change made."""

    def __init__(self, text: str, *, is_yaml: bool) -> None:
        self._text = text
        self._is_yaml = is_yaml
        self._newline = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
        self._unit = found[1] if (found := _FIRST_INDENT.search(text)) else "  "

    def fill(self, value: dict[str, Any]) -> str:
        """Give a text that has at most comments its first value."""
        lines = self._block(value, "") if self._is_yaml else [self._flow(value, "")]
        gap = self._newline if self._text and not self._text.endswith("\n") else ""
        return self._text + gap + "".join(line + self._newline for line in lines)

    def add(self, parent: OutlineNode, key: str | None, value: Any) -> str:
        """After the last member."""
        if parent.style == "flow":
            return self._add_to_flow(parent, key, value)
        last = parent.members[-1]
        lines = self._block([value] if key is None else {key: value}, self._indent_at(self._opening(last)))
        leaf = parent
        while leaf.style == "block":
            leaf = leaf.members[-1].value
        if leaf.style == "lines" and self._text[leaf.end - 1] != "\n":
            # A line break after this text would become part of its value.
            return self._insert_lines(self._opening(last), lines)
        return self._insert_lines(self._next_line(parent.end), lines)

    def replace(self, parent: OutlineNode, member: OutlineMember, value: Any) -> str:
        old = member.value
        if parent.style == "flow" or member.key is None:
            indent = (
                self._indent_at(member.start) if self._spans_lines(parent) and not self._is_yaml else None
            )
            return self._splice(old.start, old.end, self._flow(value, indent))
        start = self._text.index(":", member.key_end) + 1
        if old.style == "block":
            # The members go first, so that a comment beside the key stays.
            text = self._splice(self._opening(old.members[0]), self._next_line(old.end), "")
            emptied = member._replace(value=OutlineNode(start, start, "scalar"))
            return CollectionEditor(text, is_yaml=True).replace(parent, emptied, value)
        end = max(start, len(self._text[: old.end].rstrip("\r\n")))
        if not value or not isinstance(value, dict | list):
            return self._splice(start, end, "" if value is None else f" {self._flow(value, None)}")
        lines = self._block(value, self._indent_at(member.start) + self._unit)
        text = self._insert_lines(self._next_line(end), lines)
        return text[:start] + text[end:]

    def remove(self, parent: OutlineNode, member: OutlineMember) -> str:
        if parent.style == "flow":
            return self._remove_from_flow(parent, member)
        return self._splice(self._opening(member), self._next_line(member.value.end), "")

    def _add_to_flow(self, parent: OutlineNode, key: str | None, value: Any) -> str:
        label = "" if key is None else f"{_scalar(key)}: "
        outer = self._indent_at(parent.start)
        if not parent.members:
            at = parent.start + len(self._text[parent.start : parent.end - 1].rstrip())
            inner = outer + self._unit
            entry = f"{self._newline}{inner}{label}{self._flow(value, inner)}{self._newline}{outer}"
            return self._splice(at, parent.end - 1, entry)
        last = parent.members[-1]
        end = last.value.end
        if self._text[self._line_start(last.start) : last.start].strip():
            return self._splice(end, end, f", {label}{self._flow(value, None)}")
        indent, comma = self._indent_at(last.start), _COMMA.match(self._text, end)
        at = self._after(_REMARKS, comma.end() if comma else end)
        entry = f"{self._newline}{indent}{label}{self._flow(value, indent)}"
        between = self._text[end:at]
        # A collection that ends in a comma still does, so that removing the entry gives the old text back.
        return self._splice(end, at, f"{between}{entry}," if comma else f",{between}{entry}")

    def _remove_from_flow(self, parent: OutlineNode, member: OutlineMember) -> str:
        text, start, end = self._text, member.start, member.value.end
        position = parent.members.index(member)
        comma = _COMMA.match(text, end)
        if not comma and position:
            comma = _COMMA.match(text, parent.members[position - 1].value.end)
        if comma:
            at = comma.end() - 1
            text = text[:at] + text[at + 1 :]
            start, end = (start - 1, end - 1) if at < start else (start, end)
        before = text[:start].rstrip(" \t")
        if len(parent.members) == 1 and before.rstrip()[-1] in "{[" and text[end:].lstrip()[0] in "}]":
            return before.rstrip() + text[end:].lstrip()
        line_break = _LINE_BREAK.match(text, end) if before.endswith("\n") else None
        return before + text[line_break.end() if line_break else end :]

    def _flow(self, value: Any, indent: str | None) -> str:
        """Over several lines that continue from `indent`, or with None on one."""
        if indent is None:
            return _scalar(value)
        return json.dumps(value, indent=self._unit, ensure_ascii=False).replace("\n", self._newline + indent)

    def _block(self, value: dict[str, Any] | list[Any], indent: str) -> list[str]:
        if isinstance(value, list):
            return [f"{indent}- {_scalar(item)}" for item in value]
        lines = []
        for key, item in value.items():
            opening = f"{indent}{key if _PLAIN_KEY.fullmatch(key) else _scalar(key)}:"
            if item and isinstance(item, dict | list):
                lines += [opening, *self._block(item, indent + self._unit)]
            else:
                lines.append(opening if item is None else f"{opening} {_scalar(item)}")
        return lines

    def _insert_lines(self, at: int, lines: list[str]) -> str:
        joined = self._newline.join(lines)
        starts_line = not at or self._text[at - 1] == "\n"
        return self._splice(at, at, joined + self._newline if starts_line else self._newline + joined)

    def _opening(self, member: OutlineMember) -> int:
        """The start of the line with a block member's key or dash."""
        at = self._line_start(member.start)
        while member.key is None and at and not self._text.startswith("-", self._after(_INDENT, at)):
            at = self._line_start(at - 1)
        return at

    def _spans_lines(self, node: OutlineNode) -> bool:
        return "\n" in self._text[node.start : node.end]

    def _line_start(self, at: int) -> int:
        return self._text.rfind("\n", 0, at) + 1

    def _next_line(self, end: int) -> int:
        return self._text.find("\n", end - 1) + 1 or len(self._text)

    def _indent_at(self, at: int) -> str:
        start = self._line_start(at)
        return self._text[start : self._after(_INDENT, start)]

    def _after(self, pattern: re.Pattern[str], at: int) -> int:
        found = pattern.match(self._text, at)
        return found.end() if found else at

    def _splice(self, start: int, end: int, text: str) -> str:
        return self._text[:start] + text + self._text[end:]


def _scalar(value: Any) -> str:
    """JSON on one line, which is YAML too."""
    return json.dumps(value, ensure_ascii=False)
