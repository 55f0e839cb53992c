"""Ranking sections for a query: BM25 over a section's name, its description and the rest of it."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from rbforge_core.rbmem import json_text
from rbforge_core.rbmem.blocks import Graph
from rbforge_core.rbmem.section import Section
from rbforge_core.rbmem.snapshot import Snapshot

MOST_RESULTS = 20
_MOST_TERMS = 32
_NAME, _SUMMARY, _PARENTS, _BODY = 6.0, 2.5, 1.0, 0.4
# A word that only starts with the term, as while someone is still typing.
_PREFIX = 0.4
# JSON that describes nothing, such as a queue item, ranks below the tool that it is named after.
_BOOKKEEPING = 0.4
_SATURATION = 2.0
_USUAL_SUMMARY_WORDS, _USUAL_BODY_CHARACTERS = 12, 2000
_SUFFIXES = ("ations", "ation", "ings", "ing", "ies", "ied", "ers", "er", "ed", "es", "s", "e", "y")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+", "a an and are as at be by do for from how i in is it me my of on or that the this to with"
    )
)
# Chinese and Japanese put no spaces between words, so each character counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


class _SearchTerm(NamedTuple):
    stem: str
    at_word_start: re.Pattern[str]


def search(snapshot: Snapshot, text: str, graph_depth: int = 0) -> list[Section]:
    """The best sections, best first, and then their neighbours to `graph_depth`."""
    return _with_neighbours(snapshot, rank(snapshot, text)[:MOST_RESULTS], graph_depth)


def rank(snapshot: Snapshot, text: str) -> list[str]:
    """The paths that match: an exact path first, then exact last segments, then by score."""
    text = text.strip()
    scores = _scores(snapshot, _terms(text))
    name = "_".join(_words(text))
    named = {path for path in snapshot.positions if _is_named(path, text, name)}
    paths = scores.keys() | named | ({text} if text in snapshot else set())
    return sorted(paths, key=lambda path: (path != text, path not in named, -scores.get(path, 0), path))


def _is_named(path: str, text: str, name: str) -> bool:
    last = path.rpartition(".")[2].lower()
    return bool(last) and last in (text.lower(), name)


def _scores(snapshot: Snapshot, terms: list[_SearchTerm]) -> dict[str, float]:
    weights = {}
    for path, position in snapshot.positions.items():
        # Most sections hold none of the terms, and this tells without parsing them.
        raw = snapshot.raw_at(position).decode(errors="replace").lower()
        if "\\u" in raw or any(term.stem in raw for term in terms):
            found = _weights(snapshot.section_at(position), terms)
            if any(found):
                weights[path] = found
    total = len(snapshot.positions)
    holders = [sum(1 for found in weights.values() if found[at] >= _PREFIX) for at in range(len(terms))]
    rarity = [math.log(1 + (total - count + 0.5) / (count + 0.5)) for count in holders]
    return {
        path: sum(rare * weight / (weight + _SATURATION) for rare, weight in zip(rarity, found, strict=True))
        for path, found in weights.items()
    }


def _weights(section: Section, terms: list[_SearchTerm]) -> list[float]:
    """How strongly each term is present, with each field's length allowed for."""
    parents, _, name = section.path.rpartition(".")
    summary, body = _summary_and_body(section)
    name_stems, summary_stems = _stems(name), _stems(summary)
    fields = (
        (name_stems, _NAME / _length_factor(len(name_stems), 3)),
        (summary_stems, _SUMMARY / _length_factor(len(summary_stems), _USUAL_SUMMARY_WORDS)),
        (_stems(parents), _PARENTS),
    )
    body = body.lower()
    body_weight = _BODY / _length_factor(len(body), _USUAL_BODY_CHARACTERS)
    prior = _BOOKKEEPING if section.type == "json" and not summary else 1
    return [
        prior * sum([weight * _frequency(term.stem, stems) for stems, weight in fields])
        + body_weight * min(3, len(term.at_word_start.findall(body)))
        for term in terms
    ]


def _summary_and_body(section: Section) -> tuple[str, str]:
    """A record is summed up by its description and category, and prose by its opening."""
    if section.type != "json":
        return section.content[:300], section.content
    with suppress(ValueError, RecursionError):
        record = json_text.loads(section.content) if '"description"' in section.content else None
        if isinstance(record, dict) and isinstance(record.get("description"), str):
            summary = f"{record['description'][:1000]} {record.get('category', '')}"
            # The other keys of a tool's record are the same in every tool.
            own = (record["description"], record.get("schema"), record.get("implementation"))
            return summary, " ".join(map(str, own)) if own[2] else section.content
    return "", section.content


def _frequency(stem: str, stems: list[str]) -> float:
    if exact := stems.count(stem):
        return exact
    return _PREFIX if len(stem) > 1 and f" {stem}" in f" {' '.join(stems)}" else 0


def _length_factor(length: int, usual: int) -> float:
    return 0.5 + 0.5 * length / usual


def _terms(text: str) -> list[_SearchTerm]:
    words = _words(text)
    stems = dict.fromkeys(map(_stem, [word for word in words if word not in _STOP_WORDS] or words))
    # The look-behind comes last, so that the search can skip ahead to the literal.
    return [
        _SearchTerm(stem, re.compile(f"{re.escape(stem)}(?<![a-z0-9]{re.escape(stem)})"))
        for stem in list(stems)[:_MOST_TERMS]
    ]


def _words(text: str) -> list[str]:
    return _WORD.findall(_HUMP.sub(" ", text).lower())


def _stems(text: str) -> list[str]:
    return list(map(_stem, _words(text)))


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    """Only ever a prefix of `word`, so that a plain search of the text finds it."""
    for suffix in _SUFFIXES:
        if word.endswith(suffix) and len(word) - len(suffix) >= 3 and not word.endswith("ss"):
            stem = word[: -len(suffix)]
            return stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] and stem[-1] not in "lsz" else stem
    return word


def _with_neighbours(snapshot: Snapshot, paths: list[str], depth: int) -> list[Section]:
    found: dict[str, Section] = {}
    for _ in range(depth + 1):
        level = [snapshot.get(path) for path in dict.fromkeys(paths) if path not in found]
        added = [section for section in level if section]
        if not added:
            break
        found.update((section.path, section) for section in added)
        paths = [relation.to for section in added for relation in (section.graph or Graph()).relations]
    return list(found.values())
