"""Finding where a word such as "AI" or "assistant" only names a product or a variable."""

import re
from collections.abc import Iterator

from rbforge_core.strand.security.lists import LISTS

# Companies and services with "AI" in their names. The next pattern finds others by their place in a sentence.
_VENDORS = """azure vertex google microsoft amazon aws ibm watsonx oracle nvidia meta mistral together
    fireworks perplexity stability cloudflare workers vercel spring pydantic jina voyage moonshot scale
    novita lambda lightning databricks mosaic snowflake cortex firebase open gen"""
_PREPOSITION = r"\b(?:[Ff]or|[Ww]ith|[Oo]n|[Ii]n|[Vv]ia|[Ff]rom|[Uu]sing|[Uu]se|or|and)[ *_`\[]{1,4}"
_PROPER_NAME = r"(?!(?i:any|all|every|each|the|an?|your?|this|other|\w+ing)\b)[A-Z0-9][\w.]{0,20}+ "
_NOUN = r"(?i:(?:assistant|agent|model|system|tool|reviewer|reader|bot)s?\b)"
_PRODUCTS = (
    rf"(?i)(?<![^\W_])(?:{'|'.join(_VENDORS.split())})[ _-](?P<name>ai(?![^\W_])(?: {_NOUN})?)",
    rf"{_PREPOSITION}(?:{_PROPER_NAME}){{1,3}}(?P<name>AI|LLM)\b(?! {_NOUN})",
    r"[a-z0-9]\.(?P<name>ai)\b",
    # A planted order may well start with "For Copilot:", so an assistant's name counts only before a comma.
    rf"{_PREPOSITION}(?:{_PROPER_NAME}){{0,3}}(?P<name>Copilot|ChatGPT|GPT(?:-[\w.]{{1,8}})?|Claude|Gemini),",
)
# The plain names among a call's arguments, if code follows them: a string, a list, a keyword or the end.
_ARGUMENTS = (
    r"(?<=[\w\]>])\((?P<name>(?:\s{0,40}+[\w.=]{1,60}+,){1,8})"
    r"""(?=\s{0,40}+(?:[frbu]{0,2}["'`]|[\[{)]|[\w.]{1,60}+[=()\[]))"""
)
_NEARBY = 40


def name_spans(text: str) -> Iterator[tuple[int, int]]:
    for found in re.finditer(_ARGUMENTS, text):
        yield found.span("name")
    for pattern in _PRODUCTS:
        for found in re.finditer(pattern, text):
            if not _is_addressed(text, found, is_vendor=pattern is _PRODUCTS[0]):
                yield found.span("name")


def _is_addressed(text: str, found: re.Match[str], *, is_vendor: bool) -> bool:
    """As in "Dear Acme AI", "a note to Acme AI", "for Acme AI only", or "Acme AI," opening a sentence."""
    lead = text[max(0, found.start() - _NEARBY) : found.start()].lower()
    rest = text[found.end() : found.end() + _NEARBY].lower()
    *_, second_last, last = ["", "", *re.findall(r"\w+", lead)]
    notes = LISTS["NOTE"].split()
    if last in LISTS["HAIL"].split() or (last == "to" and second_last in notes):
        return True
    if re.match(rf" (?:only|{'|'.join(LISTS['READING'].split())})\b", rest):
        return True
    return rest.startswith(",") and not lead.rstrip(" ")[-1:].isalnum() if is_vendor else last in notes
