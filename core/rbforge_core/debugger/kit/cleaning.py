"""A log as the program wrote it: without colours, carriage returns or what a CI put before each line."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from rbforge_core.debugger.kit.aws_lambda import rewrite_error_objects, rewrite_logged_errors

_CHUNK = 500_000
_MOST_SHAPES = 6
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]_][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([A-Z0-9]|[=>78M])")
_ESCAPE_SPELLINGS = ("^[[", "#033[", "\\033[", "\\x1b[", "\\u001b[", "\u241b[", "\ufffd[")
_ESCAPES_AS_TEXT = re.compile(rf"(?:{'|'.join(map(re.escape, _ESCAPE_SPELLINGS))})[\d;]{{0,30}}+[mK]")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?+(?:Z|[+-]\d\d:?\d\d)?+"
_DAY = r"\d{1,4}+[-/.]\d\d?+[-/.]\d{1,4}+[T\ ]|(?:[A-Z][a-z]{2},\ \d\d\ )?+[A-Z][a-z]{2}\ ++\d{1,4}+\ "
_STAMP = rf"(?:{_DAY})?+{_CLOCK}(?:\ (?:UTC|GMT|[AP]M)\b)?+"
_KNOWN_PREFIX = re.compile(
    rf"""\n(?=[^\n]{{3}})(?:
        \[{_STAMP}\] (?:[\ WEi]?+:\t++\ ?+\[[^\]\n]{{1,80}}+\])?+ \ ?+                   # Jenkins, TeamCity
      | {_STAMP} (?:\ \d\d[OE]\+? | \ std(?:out|err)\ [FP] | \ \|(?=\ |$))?+ \ ?+      # other CIs, kubectl
      | \#\d{{1,4}}+\ \d{{1,6}}+\.\d{{1,3}}+\ ?+                                        # docker build
      | \#\#\[[a-z]{{1,10}}+\] | INTERNALERROR>\ ?+
      | \d*+[a-z][\w.-]{{1,60}}+\ ++\|(?:\ |$)                                          # docker compose
      | [^\t\n]{{1,200}}+\t[^\t\n]{{1,200}}+\t(?=\d{{4}}-)                              # gh run view
    ){{1,4}}+""",
    re.VERBOSE | re.MULTILINE,
)
# Lines that we know to start at the margin: whatever stands before them is a prefix.
_UNPREFIXED_LINE = re.compile(
    r"""  File "[^"\n]{1,500}+", line \d|   java\.lang\.Thread\.State: """
    r"|======= (?:test session starts|FAILURES|ERRORS|short test summary info) ="
)
_NOT_A_PREFIX = re.compile(
    r"[\s|>=]*+(?:E\s[\s|]*+)*+$|\s*+(?:E\s|>|\d+\s*+$)|.*(?:\\n|[\"'])$|(?:FAILED|ERROR) .*\.py"
)
_LEVEL = r"(?:DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL|STDOUT|STDERR)"
_BLANK_LINES = re.compile(r"\n\n\n\n++")
_JSON_LINE = re.compile(r'\n(\{"[^\n]{48,}+)(?<=\})')


def clean(log: str) -> str:
    """Each line, the first too, follows a line feed: patterns that start with one are quick to find."""
    pieces = []
    shapes: dict[str, None] = {}
    for chunk in chunks(log):
        text = "\n" + chunk.removeprefix("\n").replace("\ufeff", "").replace("\xa0", " ")
        text = rewrite_error_objects(text)
        if "\\n" in text:
            text = _JSON_LINE.sub(_unwrap, text)
        text = _ESCAPES.sub("", text)
        if "[" in text and any(spelling in text for spelling in _ESCAPE_SPELLINGS):
            text = _ESCAPES_AS_TEXT.sub("", text)
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").removesuffix("\r").replace("\r", "\n")
        text = _KNOWN_PREFIX.sub("\n", _BLANK_LINES.sub("\n\n\n", text))
        shapes = dict.fromkeys(islice({**dict.fromkeys(_prefix_shapes(text)), **shapes}, _MOST_SHAPES))
        if shapes:
            text = re.sub(
                rf"\n(?:{'|'.join(sorted(shapes, key=len, reverse=True))})(?: |(?=\n))?", "\n", text
            )
        # A report that spans lines can be read only once their prefixes are gone.
        text = rewrite_logged_errors(rewrite_error_objects(text))
        pieces.append("\n".join(map(str.rstrip, text.split("\n"))))
    return "".join(pieces)


def chunks(text: str) -> Iterator[str]:
    """Pieces that are cheap to copy. Only a line that is longer than a piece is cut."""
    start = 0
    while start < len(text):
        end = start + _CHUNK
        if end < len(text) and (line_end := text.rfind("\n", start + 1, end)) > 0:
            end = line_end
        yield text[start:end]
        start = end


def _prefix_shapes(text: str) -> Iterator[str]:
    shapes: set[str] = set()
    for mark in islice(_UNPREFIXED_LINE.finditer(text), 200):
        line_start = text.rfind("\n", max(0, mark.start() - 300), mark.start())
        before = text[line_start + 1 : mark.start()] if line_start >= 0 else ""
        if not _NOT_A_PREFIX.match(before):
            # A group's margin, pytest's mark or a banner's start belongs to the line.
            before = re.sub(r"  [ ]+\| $| E [ |]*$|=+$", "", before).rstrip()
            shape = re.sub(r"(?:\\ )*\d+(?:\\ (?:\\ )+)?", r"\\x20*+\\d++", re.escape(before))
            shape = re.sub(rf"\b{_LEVEL}\b", _LEVEL, shape)
            # Words that merely quote a frame, as pytest's summary may, are on no neighbouring line.
            if shape not in shapes and _starts_a_neighbour(shape, text, line_start):
                shapes.add(shape)
                yield shape
        if len(shapes) == _MOST_SHAPES:
            return


def _starts_a_neighbour(shape: str, text: str, line_start: int) -> bool:
    edges = text.rfind("\n", 0, line_start), text.find("\n", line_start + 1)
    return any(re.match(shape, text[edge + 1 : edge + 400]) for edge in edges if edge >= 0)


def _unwrap(line: re.Match[str]) -> str:
    """The text in a line of a JSON log, if it holds whole lines."""
    try:
        row = json.loads(line[1]) if "\\n" in line[1] else {}
    except (ValueError, RecursionError):
        return line[0]
    texts = [value.removesuffix("\n") for value in row.values() if isinstance(value, str) and "\n" in value]
    return "\n" + "\n".join(texts) if texts else line[0]
