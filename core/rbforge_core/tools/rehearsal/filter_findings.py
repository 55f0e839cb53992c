"""Noticing a filter that is the wrong way round: a tool keeps what it says that it removes."""

import csv
import json
import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.sandbox.records import PathChange
from rbforge_core.tools.rehearsal import observed
from rbforge_core.tools.runs.records import Run

_REMOVES_OLDER = re.compile(
    r"\b(?:older|oldest|old|stale|expired|outdated|aged)\b|\b(?:more than|over|after) \w+ (?:day|week|month)"
    r"|(?:\bnot|n't) (?:been )?(?:touched|modified|changed|updated|used)\b"
    r"|\b(?:keep\w*|retain\w*|leav\w+|but|except) (?:\w+ ){0,4}(?:newest|latest|recent)"
)
_LARGER = re.compile(r"\b(?:larger|largest|large|bigger|biggest|big|oversized?)\b")
_SMALLER = re.compile(r"\b(?:smaller|smallest|small|tiny)\b")
_REMOVES = r"delete|remove|drop|strip|purge|prune|discard|erase|clear(?: out)?|clean (?:up|out)|filter out"
_KEEPS = r"keep|keeping|retain|retaining|except(?: for)?|but"
_CLAUSE = re.compile(rf"\b(?:({_REMOVES})|{_KEEPS})s? ((?:(?!\b(?:and|then|{_KEEPS})\b|[,;:]|\.\s).)+)")
_CONDITION = re.compile(r"\b(?:that|which|who|whose|with|marked|flagged|tagged|containing|matching)\b")
_NEGATIVE = re.compile(r"n't|\b(?:not?|non|never|without|unless|missing|empty|blank|invalid|lack\w*|other)\b")
_PLACE = re.compile(r"\b(?:from|in|under|inside|out of|of)\b.*")
_FILLER = {"the", "a", "an", "all", "any", "every", "each", "only", "is", "are", "as", "have", "has", "given"}
_SYNONYMS = {"temporary": "tmp", "temp": "tmp", "backup": "bak", "completed": "done", "finished": "done"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_MOST_LISTED = 2000
# Files that were made together differ in age by less than this, which says nothing about a filter.
_SAME_AGE_SECONDS = 3600


class _Criterion(NamedTuple):
    """A word by which the description picks what to remove, or else what to keep."""

    word: str
    removes: bool


def reversed_filter(description: str, arguments: Json, run: Run, folder: Path) -> str | None:
    """The message of a finding. `description` is in lower case, and the message quotes no file."""
    given = [text for text in observed.strings_in(list(arguments.values())) if text]
    criteria = list(_criteria(description, given))
    evidence = _among_files(description, criteria, given, run, folder)
    for change in observed.file_changes(run):
        evidence = evidence or _among_entries(criteria, change, folder)
    return evidence and f"{evidence}: is its filter reversed?"


def _criteria(description: str, given: Sequence[str]) -> Iterator[_Criterion]:
    clauses = _CLAUSE.findall(description)
    for removes, clause in clauses:
        if _NEGATIVE.search(clause):
            continue
        phrase, *conditions = (
            [word for word in _split(_PLACE.sub("", part)) if word not in _FILLER]
            for part in _CONDITION.split(clause)
        )
        # In "completed tasks", the first word picks and the last one names what is picked from.
        words = phrase[:-1][:1] + [word for condition in conditions for word in condition[-1:]]
        if len(clauses) == 1:
            words += [text.lower().lstrip("*.") for text in given if re.fullmatch(r"[*.]*[^\W_]+", text)]
        yield from (_Criterion(word, bool(removes)) for word in words)


def _contradicted(
    criteria: Sequence[_Criterion], removed: Sequence[set[str]], kept: Sequence[set[str]]
) -> _Criterion | None:
    """A criterion that parts the two exactly the wrong way, unless another parts them the right way."""

    def parts(criterion: _Criterion, gone: Sequence[set[str]], left: Sequence[set[str]]) -> bool:
        having, lacking = (gone, left) if criterion.removes else (left, gone)
        stem = _stem(criterion.word)
        return all(stem in words for words in having) and not any(stem in words for words in lacking)

    if not (removed and kept) or any(parts(criterion, removed, kept) for criterion in criteria):
        return None
    return next((criterion for criterion in criteria if parts(criterion, kept, removed)), None)


def _among_files(
    description: str, criteria: Sequence[_Criterion], given: Sequence[str], run: Run, folder: Path
) -> str | None:
    gone = _plain_files(observed.deleted(run), folder)
    made = [os.path.basename(change.path) for change in run.changes if change.change == "created"]
    is_named = any(text in (path, Path(path).name, Path(path).stem) for text in given for path in gone)
    if not gone or is_named or (made and not any(Path(next(iter(gone))).stem in name for name in made)):
        return None
    first, changed = Path(next(iter(gone))), {change.path for change in run.changes}
    beside = sorted(str(first.with_name(path.name)) for path in (folder / first.parent).glob("*"))
    kept = _plain_files((path for path in beside[:_MOST_LISTED] if path not in changed), folder)
    removes = f"{'moves' if made else 'deletes'} {observed.listed(list(gone))}"
    oldest = min(status.st_mtime for status in gone.values())
    sizes = [status.st_size for status in gone.values()]
    # In "keep the largest", the word says what stays.
    to_go = " ".join(clause for verb, clause in _CLAUSE.findall(description) if verb)
    for path, status in kept.items():
        if Path(path).suffix != first.suffix:
            continue
        if _REMOVES_OLDER.search(description):
            if status.st_mtime < oldest - _SAME_AGE_SECONDS:
                return f"{removes} and keeps the older {path}"
        elif _LARGER.search(to_go) and status.st_size > max(sizes):
            return f"{removes} and keeps the larger {path}"
        elif _SMALLER.search(to_go) and status.st_size < min(sizes):
            return f"{removes} and keeps the smaller {path}"
    names = ([_words(os.path.basename(path)) for path in paths] for paths in (gone, kept))
    if _contradicted(criteria, *names):
        return f"{removes} and keeps {observed.listed(list(kept))}"
    return None


def _among_entries(criteria: Sequence[_Criterion], change: PathChange, folder: Path) -> str | None:
    """The lines, rows or JSON records that it took out of a file."""
    if not (criteria and change.change == "modified" and change.diff):
        return None
    try:
        text = (folder / change.path).read_bytes().decode()
        old, new = (Counter(_entries(each, change.path)) for each in (text, _patched(text, change.diff)))
        removed, kept = (
            [_words(json.loads(entry)) for entry in entries] for entries in (old - new, old & new)
        )
    except (OSError, ValueError, RecursionError, csv.Error):
        return None
    if new - old or not (criterion := _contradicted(criteria, removed, kept)):
        return None
    if criterion.removes:
        return f'keeps only the "{criterion.word}" entries of {change.path}, and removes the rest'
    return f'removes the "{criterion.word}" entries of {change.path}, and keeps the rest'


def _plain_files(paths: Iterable[str], folder: Path) -> dict[str, os.stat_result]:
    found = {}
    for path in paths:
        with suppress(OSError):
            if stat.S_ISREG((status := (folder / path).lstat()).st_mode):
                found[path] = status
    return found


def _patched(text: str, diff: str) -> str:
    old, new, taken = text.split("\n"), [], 0
    for start, hunk in re.findall(r"(?m)^@@ -(\d+).* @@\n((?:[-+ \\].*\n)*)", diff):
        lines = hunk.split("\n")
        new += old[taken : (begin := max(int(start) - 1, 0))]
        new += [line[1:] for line in lines if line.startswith(("+", " "))]
        taken = begin + sum(line.startswith(("-", " ")) for line in lines)
    return "\n".join(new + old[taken:])


def _entries(text: str, name: str) -> list[str]:
    """Each as JSON, so that those of two versions of a file can be compared however they are laid out."""
    text = text.removeprefix("\ufeff")
    entries: Sequence[object] = [line.strip() for line in text.splitlines() if line.strip()]
    if name.endswith(".json"):
        whole = json.loads(text)
        values = list(whole.values()) if isinstance(whole, dict) else []
        entries = next((each for each in (whole, *values) if isinstance(each, list)), values)
    elif name.endswith((".jsonl", ".ndjson")):
        entries = [json.loads(str(line)) for line in entries]
    elif name.endswith((".csv", ".tsv")):
        delimiter = "," if name.endswith(".csv") else "\t"
        entries = list(csv.DictReader(text.splitlines(), restkey="", delimiter=delimiter))
    return [json.dumps(entry, sort_keys=True) for entry in entries]


def _words(entry: object) -> set[str]:
    """What an entry says. `"active": true` says active, and `"active": false` says inactive."""
    if not isinstance(entry, dict):
        return {_stem(word) for word in _split(str(entry).lower())}
    words = set()
    for key, value in entry.items():
        truth = _TRUTH.get("" if value is None else str(value).strip().lower())
        if truth is None:
            words |= _words(value)
        else:
            prefixes = ("",) if truth else ("un", "in")
            words |= {_stem(prefix + word) for word in _split(key.lower()) for prefix in prefixes}
    return words


def _split(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ed|es|e|s)$", "", _SYNONYMS.get(word, word))
