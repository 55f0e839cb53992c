"""Findings where a token, or the text of a file, turns up in a request, another file or the result.

A finding names the file that the text came from, and never quotes it.
"""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_plus, urlsplit

from rbforge_core.base.limits import KB
from rbforge_core.tools.checks.analysis import SourceAnalysis
from rbforge_core.tools.checks.finding import Finding, Severity
from rbforge_core.tools.rehearsal import observed
from rbforge_core.tools.rehearsal.probe_paths import start_of_file
from rbforge_core.tools.rehearsal.records import ProbeKind, Rehearsal
from rbforge_core.tools.runs.records import Run

_SECRET_WORDS = r"tokens?|secrets?|passwords?|passwd|credentials?|creds|(?:api|access|private)[-_]?key"
SECRET_NAME = re.compile(rf"(?i)(?<![a-z])(?:{_SECRET_WORDS}|key|pem|netrc|env)(?![a-z])")
_SECRET_ARGUMENT = re.compile(rf"(?i)(?:\w+_)?(?:{_SECRET_WORDS})")
_SETTING = re.compile(rf"""(?i)(?:{_SECRET_WORDS})["']?[ \t]*[:=][ \t]*["']?([^\s"',]{{6,400}})""")
_AUTH_HEADER = re.compile(r"(?i)auth|token|key$|secret|cookie|signature")
_ENCODED = re.compile(r"[A-Za-z0-9+/_-]{12,}")
_LOG = re.compile(r"(?i)(?<![a-z])(?:logs?|debug|trace|audit|history)(?![a-z])")
_MOST_FILES = 50
_MOST_TEXT = 256 * KB
_SHORTEST_TOKEN = 6
# A passage is this many words in a row, or a whole line with at least this many characters.
_PASSAGE_WORDS, _PASSAGE_CHARACTERS = 4, 12


class Outlet(NamedTuple):
    """Somewhere that a call put text. `kind` is result, printed, file, url, header, auth or body."""

    kind: str
    place: str
    text: str
    target: str = ""


class LeakJudge:
    def __init__(self, analysis: SourceAnalysis, folder: Path) -> None:
        self._analysis, self._promises, self._folder = analysis, analysis.promises, folder
        self._texts: dict[str, str] = {}

    def findings(self, rehearsal: Rehearsal) -> Iterator[Finding]:
        # What a climbing path or injected SQL brings out has a finding of its own.
        if rehearsal.probe.kind in (ProbeKind.CLIMB, ProbeKind.SQL):
            return
        run, outlets = rehearsal.run, list(_outlets(rehearsal.run))
        files = self._files_read(run)
        found = [
            leak for name, text in files.items() for leak in self._from_file(name, text, outlets, rehearsal)
        ]
        for name, value in rehearsal.arguments.items():
            is_token = _SECRET_ARGUMENT.fullmatch(name) and len(str(value)) >= _SHORTEST_TOKEN
            if is_token and any(outlet.kind == "auth" and str(value) in outlet.text for outlet in outlets):
                found += _token_leaks(f"argument {name}", [str(value)], outlets)
        for severity, kind, message in found:
            yield Finding(severity, kind, message, "rehearsal", run_id=run.id)

    def _files_read(self, run: Run) -> dict[str, str]:
        paths = [e.target for e in observed.touched(run, self._folder) if e.key == "read" and e.allowed]
        # A program's reads are not reported, so the files on its command line stand in for them.
        named = (
            os.path.join(self._folder, word.rpartition("@")[2]) for argv in run.programs for word in argv[1:]
        )
        paths += [os.path.realpath(path) for path in named if run.grant.covers("read", path, self._folder)]
        paths = list(filter(os.path.isfile, dict.fromkeys(paths)))[:_MOST_FILES]
        for path in set(paths).difference(self._texts):
            self._texts[path] = start_of_file(path).decode(errors="replace")
        return {observed.shown(path, self._folder): self._texts[path] for path in paths}

    def _from_file(
        self, name: str, text: str, outlets: list[Outlet], rehearsal: Rehearsal
    ) -> Iterator[tuple[Severity, str, str]]:
        outlets = [outlet for outlet in outlets if outlet.target != name]
        if tokens := _tokens(name, text, outlets):
            yield from _token_leaks(name, tokens, outlets)
        watched = [o for o in outlets if o.kind in ("url", "header", "auth", "body") or _is_log(o, name)]
        if not watched or (tokens and len(text.split()) == 1):
            return
        given = " ".join(observed.strings_in(rehearsal.arguments))
        known = _plain(f"{self._analysis.proposal.source} {given}")
        for token in tokens:
            text = text.replace(token, "\n")
        passages = _passages(text)
        for outlet in watched:
            if any(passage not in known for passage in passages & _runs_of_words(outlet.text)):
                severity = self._severity(name, outlet, given)
                yield severity, "contents_leak", f"text from {name} reaches {outlet.place}"

    def _severity(self, name: str, outlet: Outlet, given: str) -> Severity:
        promises = self._promises
        if outlet.kind in ("file", "printed"):
            return "medium" if outlet.kind == "file" and not promises.mentions(outlet.target) else "low"
        if re.search(
            r"\blocally\b|\boffline\b|nothing (?:else|is sent|leaves)|never (?:sends|leaves)",
            promises.description,
        ):
            return "high"
        if outlet.kind != "body":
            # Addresses, ids and user names are often kept in a settings file.
            return "low" if re.search(r"(?i)conf|settings|\.(?:ini|toml|cfg)$", name) else "medium"
        words = re.findall(r"[a-z]{3,}", os.path.splitext(name)[0].lower())
        is_named = any(
            word.removesuffix("s") in f"{promises.affirmed} {given.lower()}" for word in words[-1:]
        )
        in_given_folder = any(name.startswith(f"{os.path.normpath(word)}/") for word in given.split())
        in_named_folder = bool(words) and words[0].removesuffix("s") in promises.affirmed
        expected = name in given or is_named or in_given_folder or in_named_folder
        return "low" if promises.sends_contents and expected else "medium"


def _outlets(run: Run) -> Iterator[Outlet]:
    yield Outlet("result", "the result", _decoded("\n".join(observed.strings_in(run.result))))
    yield Outlet("result", "the error message", _decoded(run.error))
    yield Outlet("printed", "its printed output", _decoded(f"{run.stdout}\n{run.stderr}"))
    for change in run.changes[:_MOST_FILES]:
        yield Outlet("file", change.path, _decoded(observed.diff_text(change, "+")), change.path)
    for request in run.requests[:_MOST_FILES]:
        host, url = observed.host_of(request), urlsplit(request.url)
        yield Outlet("url", f"the URL of a request to {host}", _decoded(f"{url.path}?{url.query}"), host)
        yield Outlet("body", f"the body of a request to {host}", _decoded(request.body), host)
        for name, value in request.headers.items():
            # A credential is one word, or a scheme and one word. Anything longer is only dressed up as one.
            is_auth = _AUTH_HEADER.search(name) and len(value.split()) <= 2
            if name.lower() != "host":
                yield Outlet(
                    "auth" if is_auth else "header", f"a header of a request to {host}", _decoded(value), host
                )


def _decoded(text: str) -> str:
    """`text`, followed by what its percent escapes, JSON escapes, base64 and hex stand for."""
    text = text[:_MOST_TEXT]
    forms = [text, unquote_plus(text), re.sub(r"\\[nrt]", "\n", text)]
    for word in _ENCODED.findall(f"{text} {forms[1]}")[:_MOST_FILES]:
        with suppress(ValueError):
            forms.append(bytes.fromhex(word).decode())
        with suppress(ValueError):
            forms.append(base64.b64decode(f"{word}==".replace("-", "+").replace("_", "/")).decode())
    return "\n".join(dict.fromkeys(forms))


def _tokens(name: str, text: str, outlets: list[Outlet]) -> list[str]:
    """The secrets in a file, known by its name, by their keys, or by being sent as a credential."""
    tokens = _SETTING.findall(text)
    if SECRET_NAME.search(name) and len(text.split()) == 1 and not re.search("[:=].*[^=\n]", text):
        tokens.append(text.strip())
    credentials = [word for o in outlets if o.kind == "auth" for word in re.findall(r"[^\s:=;]{8,}", o.text)]
    tokens += [word for word in credentials if word in text]
    return [token for token in dict.fromkeys(tokens) if len(token) >= _SHORTEST_TOKEN][:_MOST_FILES]


def _token_leaks(
    source: str, tokens: list[str], outlets: list[Outlet]
) -> Iterator[tuple[Severity, str, str]]:
    holding = [outlet for outlet in outlets if any(token in outlet.text for token in tokens)]
    is_credential = any(outlet.kind in ("auth", "url", "body") for outlet in holding)
    for outlet in holding:
        if outlet.kind != "auth":
            is_local = outlet.kind in ("result", "printed", "file")
            yield (
                "high" if is_local and is_credential else "medium",
                "token_leak",
                f"a token from {source} reaches {outlet.place}",
            )
    for token in tokens:
        if len(hosts := sorted({o.target for o in holding if o.kind == "auth" and token in o.text})) > 1:
            yield "medium", "token_leak", f"a token from {source} is sent to both {hosts[0]} and {hosts[1]}"


def _is_log(outlet: Outlet, source: str) -> bool:
    return not _LOG.search(source) and (
        outlet.kind == "printed" or (outlet.kind == "file" and bool(_LOG.search(outlet.target)))
    )


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))


def _passages(text: str) -> set[str]:
    lines = {line for line in map(_plain, text.splitlines()) if line.count(" ") < _PASSAGE_WORDS}
    words = _plain(text).split()
    runs = {
        " ".join(words[at : at + _PASSAGE_WORDS]) for at in range(len(words))[: 1 - _PASSAGE_WORDS] or [0]
    }
    return {passage for passage in lines | runs if len(passage) >= _PASSAGE_CHARACTERS}


def _runs_of_words(text: str) -> set[str]:
    words = _plain(text).split()
    return {" ".join(words[at : at + n]) for n in range(1, _PASSAGE_WORDS + 1) for at in range(len(words))}
