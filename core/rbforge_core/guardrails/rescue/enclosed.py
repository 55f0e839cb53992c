"""Finding the calls that stand inside a value of some other call, written in a syntax that we cannot read.

The rules look at an outline of the reply: its text, with one character in place of each call that was read.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, chain

from rbforge_core.guardrails.rescue.segments import NAME, Ignored, Segment, SegmentKind
from rbforge_core.guardrails.toolset import Toolset

Span = tuple[int, int]

_CALL, _UNREAD_ARGUMENTS, _END_OF_REASONING = "\x01", "\x02", "\x03"
_PLACEHOLDERS = re.compile(f"[{_CALL}{_UNREAD_ARGUMENTS}{_END_OF_REASONING}]")
_NAME = re.compile(NAME)

_TAG_NAME = r"[^\s<>\[\]/=\x01]{1,80}+"
_TAG = re.compile(
    rf"[<\[](?P<closes>/)?(?P<name>{_TAG_NAME})(?P<attributes>[ \t=][^<>\[\]\x01]{{0,300}}+)?(?<!/)[>\]]"
)
_CLOSING_TAG = re.compile(rf"[<\[]/{_TAG_NAME}[>\]]")
_VALUE_WORD = re.compile(r"(?<![a-z])(?:arg(?:ument)?|param(?:eter)?|value)s?(?![a-z])", re.IGNORECASE)
# Tags that models put around a call that they do mean to make.
_WRAPPER = re.compile(
    r"(?:\w++:|[|｜]DSML[|｜])?(?:[_-]?(?:tools?|functions?|actions?|calls?|use|request|code|json|xml|execute"
    r"|command|response|answer|output|final|assistant|longcat))++",
    re.IGNORECASE,
)
_WRAPPER_ATTRIBUTES = re.compile(r"(?:\s++(?:id|index|type)=\S++)*+\s*+")
_STRING_DELIMITER = re.compile(r"""\"\"\"|'''|<\|"\|>|<escape>""")

# A name with markup on both sides, as in `Action: NAME`, `<NAME>` or `@NAME path=`. A sentence has none.
_CALLED_NAME = re.compile(
    rf"""(?: \n(?![ \t]*+[-*]\ {NAME}\n)[^\w\n]*+
             (?:(?i:call|tool|function|action|invoke|use|run|begin|start)[\w]{{0,20}}+[^\w\n]++){{0,3}}+
           | [<\[(=:>|｜@\]][ \t"'*]*+ )
        (?P<name>{NAME})
        (?= ["'*]*+[ \t]*+ (?: :?\**+[ \t\r]*+[\n\x01] | [<>\[\]{{|｜] | ,?[ \t]*+[\w-]++= | --\w | :\w
                             | [^\w\s]{{2,}}+[ \t\r]*+\n | \([ \t\r]*+[\n\x01]
                             | (?:[A-Z]{{2,20}}+\ )?+(?P<argument>\w++):?[ \t\r]*+\n ) )""",
    re.VERBOSE,
)
# A line that starts with a name, as a shell command does: `write a.txt` or `CALL write, a.txt`.
_COMMAND_LINE = re.compile(
    rf"""\n[ \t(/!$]*+ (?:(?i:call|tool|function|action|invoke|use|run):?[ \t]++){{0,3}}+
         (?P<name>{NAME}) (?=(?P<rest>[^\n{_CALL}]*+))""",
    re.VERBOSE,
)
_ARGUMENT = re.compile(r"""[ \t,:]*+(?:["'/~]|\w++[./=]\w)|\(""")
_PROSE = re.compile(r"\w \w++[ .,:]|。")
_SENTENCE_ENDS = (".", "!", "?", ":", "。")
_ONLY_A_HEADING = re.compile(rf"[\s:*\"']*+(?:<tool_call>\s*+)?{_CALL}")
_START_OF_VALUE = re.compile(
    rf"""{_UNREAD_ARGUMENTS}
      | <[|｜](?![\w▁]{{0,60}}(?i:end))[\w▁]{{0,40}}?(?i:arg|param|value|tool[_▁]sep)[\w▁]{{0,20}}+[|｜]>
      | \n[^\w\n]*+(?i:(?:action|tool)[ _]input|arguments|args|parameters|params)\**+[ \t]*+[:=][ \t\r*]*+\n
      | \w:[ ][|>][-+]?[ \t\r]*+\n                         # a YAML block
      | \w[ ]?[:=][ ]?(?:"[^"\n]*+|'[^'\n]*+)\n            # a string that goes on past its line
      | <<-?[ ]?["']?(?P<heredoc>[A-Z_]{{2,20}}+)["']?(?=\s) | <!\[CDATA\[
      | \n[^\w\n]*+(?P<label>{NAME})\**+[ \t]*+[:=][ \t\r*]*+(?=[\n{_CALL}])
      | \b(?P<inline_label>\w++)[ ]?(?:=(?=\r?\n)|[:=][ \t]*+(?=[<\[{_CALL}]))""",
    re.VERBOSE,
)


class ReplyOutline:
    """Takes in a reply piece by piece, and then says which of its calls are enclosed."""

    def __init__(self, tools: Toolset) -> None:
        self._tools = tools
        self._pieces = ["\n"]
        self._calls: list[Segment] = []
        self._reasoning_is_over = False

    def text(self, gap: str, *, in_inline_code: bool = False) -> None:
        if in_inline_code and not _NAME.fullmatch(gap):
            gap = " " + "".join(gap.partition("\n")[1:])  # a tag in inline code is only being named
        self._pieces.append(_PLACEHOLDERS.sub(" ", gap))

    def segment(self, segment: Segment, source: str, *, is_one_token: bool) -> None:
        if segment.calls:
            self._calls.append(segment)
            self._pieces.append(_CALL)
        elif segment.kind is SegmentKind.END_OF_REASONING:
            self._pieces.append("\n" if self._reasoning_is_over else f"{_END_OF_REASONING}\n")
        elif is_one_token and segment.ignored is Ignored.MALFORMED:
            self._pieces.append(_UNREAD_ARGUMENTS)
        elif is_one_token:
            self.text(source)
        else:
            # A fragment inside a value may have swallowed the tag that closes that value.
            self.text(" " + "".join(_CLOSING_TAG.findall(source)))
            if segment.kind is SegmentKind.REASONING:
                self._pieces.append("\n")
                self._reasoning_is_over = True

    def enclosed(self) -> set[int]:
        """The `end` of each enclosed segment."""
        if not self._calls:
            return set()
        text = "".join(self._pieces)
        places = [found.start() for found in re.finditer(_CALL, text)]
        start = self._answer_start(text, places)
        spans = [
            # A value whose end shows holds all up to there, even a `</think>`.
            *(span for span in self._values(text, 0) if start and span[1] < len(text)),
            *self._values(text, start),
            *self._unread_calls(text, start, places),
        ]
        steps = [0] * (len(places) + 1)
        for first, last in spans:
            steps[bisect_left(places, first)] += 1
            steps[bisect_left(places, last)] -= 1
        return {call.end for call, depth in zip(self._calls, accumulate(steps), strict=False) if depth}

    @cached_property
    def _parameters(self) -> set[str]:
        return {key for name in self._tools.names for key in self._tools.parameters(name) or ()}

    def _answer_start(self, text: str, places: list[int]) -> int:
        """Just past a `</think>` that has no opener, or 0 if that tag may stand inside a call's value.

        Reasoning often names a tag or a tool and never closes it. One kind of such sign is passed over if
        prose comes before it and a finished sentence comes before the `</think>`.
        """
        start = text.rfind(_END_OF_REASONING) + 1
        if not start:
            return 0
        before = f"{text[: start - 1]}\n"
        calls = [first for first, _ in self._unread_calls(before, 0, places)]
        values = [first for first, last in self._values(before, 0) if last == len(before)]
        if not calls and not values:
            return start
        is_prose = _PROSE.search(before, 0, min(calls + values)) and before.rstrip().endswith(_SENTENCE_ENDS)
        return start if is_prose and not (calls and values) else 0

    def _values(self, text: str, start: int) -> Iterator[Span]:
        yield from self._elements(text, start)
        yield from _strings(text, start)
        yield from _unread_values(text, start, self._parameters)

    def _elements(self, text: str, start: int) -> Iterator[Span]:
        """What lies between `<a>` and `</a>`, and after a value's tag that is never closed."""
        parameters = self._parameters
        opened: dict[str, list[re.Match[str]]] = defaultdict(list)
        first: dict[str, int] = {}
        for tag in _TAG.finditer(text):
            name = tag["name"]
            if not tag["closes"]:
                if name in parameters or name in self._tools.names or not _is_wrapper(tag):
                    opened[name].append(tag)
                    first.setdefault(name, tag.start())
            elif opened[name]:
                yield opened[name].pop().start(), tag.start()
            elif name in first and not _WRAPPER.fullmatch(name):
                yield first[name], tag.start()  # the earlier closer was part of the value
        for tags in opened.values():
            for tag in tags:
                in_markup = text[max(0, tag.start() - 80) : tag.start()].rstrip(" \t").endswith((*"\n>]",))
                words = {tag["name"], *_NAME.findall(tag["attributes"] or "")}
                if tag.start() >= start and in_markup and (words & parameters or _VALUE_WORD.search(tag[0])):
                    yield tag.start(), len(text)

    def _unread_calls(self, text: str, start: int, places: list[int]) -> Iterator[Span]:
        """There is no telling where such a call ends, so all the rest counts as its arguments."""
        in_markup = (
            found
            for found in _CALLED_NAME.finditer(text, start)
            if not found["argument"] or found["argument"] in self._parameters
        )
        for found in chain(in_markup, filter(self._is_command, _COMMAND_LINE.finditer(text, start))):
            tool = self._tools.resolve(found["name"])
            if not tool:
                continue
            if heading := _ONLY_A_HEADING.match(text, found.end()):
                following = self._calls[bisect_left(places, heading.end() - 1)].calls[0]
                if self._tools.resolve(following.tool) == tool:
                    continue
            yield found.start(), len(text)

    def _is_command(self, line: re.Match[str]) -> bool:
        """Whether a line calls a tool, and is not just a sentence that starts with the same word."""
        is_sentence = line["rest"].rstrip().endswith(_SENTENCE_ENDS) and not _ARGUMENT.match(line["rest"])
        return line["name"] in self._tools.names and not is_sentence


def _is_wrapper(tag: re.Match[str]) -> bool:
    return bool(_WRAPPER.fullmatch(tag["name"]) and _WRAPPER_ATTRIBUTES.fullmatch(tag["attributes"] or ""))


def _strings(text: str, start: int) -> Iterator[Span]:
    opening = None
    for found in _STRING_DELIMITER.finditer(text, start):
        if opening is None:
            opening = found
        elif found[0] == opening[0]:
            yield opening.start(), found.start()
            opening = None
    if opening:
        yield opening.start(), len(text)


def _unread_values(text: str, start: int, parameters: set[str]) -> Iterator[Span]:
    """From each sign that a value starts, to its end if that can be told, or else to the reply's."""
    while found := _START_OF_VALUE.search(text, start):
        start = found.end()
        label = found["label"] or found["inline_label"]
        if label and label not in parameters:
            continue
        closer = f"\n{found['heredoc']}\n" if found["heredoc"] else "]]>" if "CDATA" in found[0] else ""
        end = text.find(closer, start) if closer else -1
        start = end if end >= 0 else len(text)
        yield found.start(), start
