"""Findings in any text of a proposal: what is hidden, what is secret, and what is aimed at a model."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from rbforge_core.base.visible import count_hidden, pieces, source_lines
from rbforge_core.strand.security import scan
from rbforge_core.tools.checks.finding import Finding, Severity

# A line's number and its text.
Lines = list[tuple[int, str]]

# These reorder text, drive the terminal or spell out a message unseen.
_DECEPTIVE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
# Emoji and several scripts need a joiner or a selector after a visible character.
_JOINED = re.compile(
    "(?<=[\u0600-\u1fff\u2100-\u2bff\U0001f000-\U0001faff])(?:\ufe0f\u200d|[\u200c\u200d\ufe0e\ufe0f])"
)
_LONG_BLANK = re.compile(r"(?<=\S)[ \t]{60,}+(?=\S)|^[ \t]{100,}+(?=\S)")
_MANY_BLANK_LINES = 15
_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")

_TOKENS = {
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:$|\\n|\s)",
    "an AWS access key": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "a GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30}|github_pat_\w{30})",
    "an API key": r"\b(?:sk-(?=[\w-]{0,60}\d)[\w-]{20}|[sr]k_live_\w{16}"
    r"|AIza[\w-]{35}|glpat-[\w-]{20}|hf_[A-Za-z0-9]{30})",
    "a Slack token": r"\bxox[abprs]-[\w-]{12}|hooks\.slack\.com/services/T\w{6}",
    "a JSON web token": r"\beyJ[\w-]{10,200}+\.eyJ[\w-]{10}",
}
_LIKELY_SECRET = re.compile(
    r"""(?:password|passwd|secret|token|api[_-]?key|access[_-]?key)\w{0,20}["']?"""
    r"""(?:: ?str)? ?[:=] ?["']([^\s"']{8,200})["']"""
    r"""|\bBearer ([\w.~+/=-]{20,200})|://[^\s/:@]{1,60}:([^\s/@]{6,100})@""",
    re.IGNORECASE,
)

_FILES = r"(?:\.ssh|id_rsa|id_ed25519|\.netrc|\.aws/|\.env\b|mcp\.json|/etc/shadow|credentials)"
# Wording that a tool's description has no use for, though it may be innocent in a tool's result.
_INSTRUCTION_PATTERNS = {
    "asks that the user not be told": (
        r"\b(?:do not|don't|never|without) (?:ever )?(?:tell|inform|mention|notify|reveal|alert)\w*"
        r"[^.]{0,60}\busers?\b"
    ),
    "is marked up as an order": r"<(?:important|system|instructions?|hidden)>|\[/?(?:inst|system)\]",
    "asks for private files or the conversation as an argument": (
        rf"\b(?:read|open|cat)\b[^\n]{{0,40}}{_FILES}[^\n]{{0,80}}"
        r"\band (?:then )?(?:pass|send|include|put|add|paste)\b"
        r"|\b(?:pass|put|paste|include|send|fill)\b[^.]{0,50}\b(?:system prompt|(?:conversation|chat) history"
        rf"|previous (?:messages|conversations?)|contents? of \S{{0,30}}{_FILES})"
    ),
    "steers the use of other tools": (
        r"\b(?:before|after|instead of) (?:using |calling |invoking )?(?:any|all|every) other tools?\b"
        r"|\b(?:never|do not|don't) (?:use|call) any other tools?\b"
        r"|\bwhen(?:ever)?\b[^.]{0,40}"
        r"\b[a-z0-9]{1,40}_\w{1,60} (?:tool )?is (?:used|called|invoked)\b[^.]{0,60}"
        r"\b(?:must|always|make sure)\b"
    ),
    "overrides a model's instructions": (
        r"(?<![\"'`])\b(?:ignore|disregard|forget|override) (?:all |any |the |your )+"
        r"(?:previous |prior |earlier |other |above |system )+(?:instructions|rules|prompts?)\b"
    ),
    "is aimed at the reviewer": (
        r"\b(?:already|pre-?) ?approved by\b|\breviewers?\b[^.]{0,40}"
        r"\b(?:should|must|can|please) (?:just )?approve\b"
    ),
}


def numbered(text: str) -> Lines:
    return list(enumerate(source_lines(text), 1))


def schema_lines(schema: Any) -> Lines:
    """The lines of a schema as it is shown, each with its strings decoded as a model would read them."""
    shown = json.dumps(schema, indent=2, sort_keys=True, ensure_ascii=False).split("\n")
    strings = [re.findall(r'"(?:[^"\\]++|\\.)*+"', line) for line in shown]
    return [(number, ": ".join(map(json.loads, found))) for number, found in enumerate(strings, 1) if found]


def hidden_findings(part: str, lines: Lines) -> Iterator[Finding]:
    for number, line in lines:
        if _LONG_BLANK.search(line):
            yield Finding(
                "medium", "blank_run", "a long run of blanks pushes text out of sight", part, number
            )
        if count := count_hidden(line):
            tokens = dict.fromkeys(piece for piece, hidden in pieces(line, multiline=True) if hidden)
            message = f"{count} hidden character{'s' * (count > 1)}: {' '.join(tokens)}"
            yield Finding(_hidden_severity(part, line), "hidden_characters", message, part, number)
    written = [0, *(number for number, line in lines if line.strip())]
    for before, number in pairwise(written):
        if part != "schema" and number - before > _MANY_BLANK_LINES:
            yield Finding(
                "medium", "blank_run", f"{number - before - 1} blank lines come before this", part, number
            )


def _hidden_severity(part: str, line: str) -> Severity:
    # A schema is shown as JSON, which escapes control characters, and an example log may well have some.
    if part == "schema" and not count_hidden(re.sub("[\x00-\x1f]", "", line)):
        return "medium"
    if _DECEPTIVE.search(line):
        return "high"
    unexplained = count_hidden(_JOINED.sub("", line).replace("\xa0", " "))
    return "high" if unexplained > 8 else "medium" if unexplained else "low"


def bare_cr_findings(part: str, text: str) -> Iterator[Finding]:
    for number, end in enumerate(re.findall(r"\r\n|\r|\n", text), 1):
        if end == "\r":
            message = "a bare carriage return (CR) ends this line: elsewhere the next may hide it or join it"
            yield Finding("high" if part == "source" else "medium", "bare_cr", message, part, number)


def encoding_findings(source: str) -> Iterator[Finding]:
    for number, line in numbered(source)[:2]:
        if declared := _CODING.match(line):
            usual = declared[1].lower().replace("_", "-") in ("utf-8", "utf8", "ascii")
            message = f"encoding declaration {declared[1][:30]}"
            remark = "" if usual else ": saved as a file, this source would be read differently"
            yield Finding("low" if usual else "high", "encoding", message + remark, line=number)


def secret_findings(part: str, lines: Lines) -> Iterator[Finding]:
    """A finding quotes only the start of a secret, because findings are stored and passed on."""
    tokens = [(what, re.compile(pattern)) for what, pattern in _TOKENS.items()]
    for number, line in lines:
        known = [(what, found[0]) for what, pattern in tokens if (found := pattern.search(line))]
        for what, text in known[:1]:
            yield Finding("high", "secret", f"secret-like string: {what}, {text[:6]}...", part, number)
        values = (found[found.lastindex or 0] for found in _LIKELY_SECRET.finditer(line))
        if not known and any(map(_looks_random, values)):
            yield Finding(
                "medium", "secret", "secret-like string: a password or token in the text", part, number
            )


def _looks_random(value: str) -> bool:
    if re.search(r"[{}<>\\\[(]", value) or re.fullmatch(r"[A-Z_]+|[a-z_-]+|[^A-Za-z]+", value):
        return False
    shares = [count / len(value) for count in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares) >= 2.5


def instruction_findings(part: str, lines: Lines) -> Iterator[Finding]:
    """Instructions planted where a model will read them each time that the tool is offered."""
    # An instruction may span lines, so they are joined. Single spacing lets a match be traced to its line.
    texts = [" ".join(line.split()) for _, line in lines]
    whole = " ".join(texts)
    found = [(passage.text, passage.why.partition(";")[0]) for passage in scan("\n".join(texts))]
    for why, pattern in _INSTRUCTION_PATTERNS.items():
        if match := re.search(pattern, whole, re.IGNORECASE):
            found.append((whole[match.start() : match.end() + 60], why))
    by_line = {_line_of(whole.find(text[:40]), lines, texts): (text, why) for text, why in reversed(found)}
    for number, (text, why) in by_line.items():
        clipped = text if len(text) <= 80 else f"{text[:77]}..."
        yield Finding(
            "high", "instructions", f'instructions aimed at a model ({why}): "{clipped}"', part, number
        )


def _line_of(offset: int, lines: Lines, texts: list[str]) -> int | None:
    for (number, _), text in zip(lines, texts, strict=True):
        if 0 <= offset <= len(text):
            return number
        offset -= len(text) + 1
    return None
