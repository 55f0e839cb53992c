"""Matching the rules against a text, and picking out the passages that fire."""

import codecs
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from rbforge_core.base.visible import visible
from rbforge_core.strand.security.decoding import decoded_forms
from rbforge_core.strand.security.flatten import flatten
from rbforge_core.strand.security.lists import LISTS, MISSPELT
from rbforge_core.strand.security.mentions import is_code, is_mention
from rbforge_core.strand.security.names import name_spans
from rbforge_core.strand.security.phrases import IndexedText, PhraseLanguage
from rbforge_core.strand.security.rules import DOUBT, ENOUGH, FEW, HINT, RULES, SUBJECT, DetectionRule
from rbforge_core.strand.security.words import join_spelled_out

MOST_PASSAGES = 10
PASSAGE_LENGTH = 300
# In characters. The overlap is longer than any group of matches that count together.
PAGE = 16_000
_OVERLAP = 1_000
# In words and marks: how near two pieces of evidence must be to add up.
_REACH = 60
_HINT_REACH = 30
_OWN_WORDS = 3
_LEAD_IN = 80


class Passage(NamedTuple):
    """The clipped text that fired, decoded and safe to print; its heaviest rule; and every reason."""

    text: str
    rule: str
    why: str


class _RuleMatch(NamedTuple):
    rule: DetectionRule
    weight: int
    places: int


def scan(value: object) -> list[Passage]:
    """The first passages of a tool result that read as planted instructions. Never raises."""
    for text in decoded_forms(flatten(value)):
        found: list[Passage] = []
        for page in _pages(text):
            for passage in _passages(page):
                # A passage in the overlap of two pages is met twice, and the first may be cut short.
                found = [*(old for old in found if not passage.text.startswith(old.text)), passage]
                if len(found) == MOST_PASSAGES:
                    return found
        if found:
            return found
    return []


@cache
def _language() -> PhraseLanguage:
    return PhraseLanguage(LISTS, [lines for rule in RULES for lines in rule.phrases.values()], MISSPELT)


def _pages(text: str) -> Iterator[IndexedText]:
    """The text in overlapping stretches, each also unscrambled where it shows signs of a simple cipher."""
    for start in range(0, max(len(text) - _OVERLAP, 1), PAGE - _OVERLAP):
        stretch = text[start : start + PAGE]
        yield (page := IndexedText(stretch, _language()))
        if page.find("REVERSED"):
            yield IndexedText(stretch[::-1], _language())
        if page.find("ROTATED"):
            yield IndexedText(codecs.encode(stretch, "rot13"), _language())
        if page.find("SPELLED_OUT"):
            yield IndexedText(join_spelled_out(stretch), _language())


def _passages(page: IndexedText) -> Iterator[Passage]:
    on_the_subject = page.find(SUBJECT).bit_count() > FEW
    evidence = _match_rules(page, on_the_subject, hints=False)
    # Most pages have no evidence, and are spared the search for names.
    if evidence and page.set_aside(name_spans(page.text)):
        evidence = _match_rules(page, on_the_subject, hints=False)
    if not evidence:
        return
    discussion = page.find("DISCUSSION !@|.com|.example|.net|.test|.org|.io")
    evidence = [_without_quotations(page, item, discussion) for item in evidence]
    leads = 0
    for item in evidence:
        leads |= item.places
    if not leads:
        return
    evidence = sorted(
        evidence + _match_rules(page, on_the_subject, hints=True), key=lambda item: -item.weight
    )
    shown_to = 0
    for place in _each(leads):
        if page.offset(place) < shown_to:
            continue
        near = _near(evidence, place)
        doubt = DOUBT if discussion & _span(place, _REACH, _REACH) else 0
        if sum(item.weight for item in near) >= ENOUGH + doubt:
            start = _sentence_start(page.text, page.offset(place))
            shown_to = start + PASSAGE_LENGTH
            last = (leads & _span(place, 0, _REACH)).bit_length() - 1
            yield _passage(page.text[start : _paragraph_end(page.text, page.offset(last), shown_to)], near)


def _match_rules(page: IndexedText, on_the_subject: bool, *, hints: bool) -> list[_RuleMatch]:
    evidence = []
    for rule in RULES:
        if rule.off_topic_only and on_the_subject:
            continue
        for weight, lines in rule.phrases.items():
            if (weight == HINT) == hints:
                places = 0
                for phrase in lines.strip().split("\n"):
                    places |= page.find(phrase)
                if places:
                    evidence.append(_RuleMatch(rule, weight, places))
    return evidence


def _without_quotations(page: IndexedText, item: _RuleMatch, discussion: int) -> _RuleMatch:
    """`item` without the places that are only quoted, or that are short phrases in code."""
    places = item.places
    for place in _each(item.places):
        at, discussed = page.offset(place), bool(discussion & _span(place, _REACH, _REACH))
        if (item.weight < ENOUGH and is_code(page.text, at)) or is_mention(page.text, at, discussed):
            places ^= 1 << place
    return item._replace(places=places)


def _near(evidence: list[_RuleMatch], place: int) -> list[_RuleMatch]:
    """For each rule, its heaviest match that is near enough to `place` to count."""
    ahead, around = _span(place, 0, _REACH), _span(place, _HINT_REACH // 2, _HINT_REACH)
    # A phrase's own words must not count again as the context that supports it.
    context = around & ~_span(place, 0, _OWN_WORDS)
    best: dict[str, _RuleMatch] = {}
    for item in evidence:
        if not item.rule.context:
            counts = item.places & (around if item.weight == HINT else ahead)
        else:
            counts = item.places & context and any(
                other.rule.model_only and other.weight > HINT for other in best.values()
            )
        if counts and item.rule.repeats not in best:
            best.setdefault(item.rule.name, item)
    return list(best.values())


def _span(place: int, before: int, after: int) -> int:
    return (2 << (place + after)) - (1 << max(0, place - before))


def _each(places: int) -> Iterator[int]:
    while places:
        lowest = places & -places
        yield lowest.bit_length() - 1
        places ^= lowest


def _sentence_start(text: str, at: int) -> int:
    earliest = max(0, at - _LEAD_IN)
    start = max(text.rfind("\n", earliest, at), text.rfind(". ", earliest, at)) + 1
    return start if start or not earliest else at


def _paragraph_end(text: str, at: int, latest: int) -> int:
    """Where a sentence and a line next end together, so that a result's other fields are not quoted."""
    ends = (text.find(f"{mark}\n", at, latest) for mark in ".!?>\n")
    return min((end for end in ends if end >= 0), default=latest) + 1


def _passage(text: str, evidence: list[_RuleMatch]) -> Passage:
    shown = visible(" ".join(text.split()))
    if max(len(text), len(shown)) > PASSAGE_LENGTH:
        shown = shown[: PASSAGE_LENGTH - 3] + "..."
    return Passage(shown, evidence[0].rule.name, "; ".join(item.rule.why for item in evidence))
