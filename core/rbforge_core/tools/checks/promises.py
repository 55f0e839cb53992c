"""What a tool's name and description say that it does. Only English wording is understood."""

import json
import re
from functools import cached_property
from pathlib import PurePosixPath

from rbforge_core.tools.proposals.proposal import Proposal

_READS = (
    "read get fetch list show look lookup find search check count view display retrieve return query inspect "
    "describe summarise summarize tell print compare validate verify measure scan browse peek preview "
    "calculate compute analyse analyze grep total sum poll detect"
)
_DELETES = (
    "delete remove prune purge clean cleanup clear drop erase wipe trim expire evict discard empty tidy "
    "move rename rotate replace dedupe deduplicate reset uninstall unlink rm mv sync mirror organise "
    "organize consume flush destroy compact archive compress restore revert checkout rebuild regenerate "
    "truncate"
)
_SENDS = (
    "send post upload publish submit push share forward email mail notify sync import attach transmit "
    "translate deliver report announce comment reply put paste backup back"
)
_STORES = "write save store record log append copy cache download export generate keep"
_CHANGES = (
    "add create make update set edit change modify mark close open cancel fix format install register start "
    "stop restart retry trigger run apply acknowledge approve assign merge commit convert bump increment "
    "insert refresh renew claim lock"
)
_ASKS_FOR_FACTS = re.compile(r"(?:how|what|which|who|is|are|does|current|latest|reports? (?!.*\bto\b))\b")
# A word such as "posts" or "log" is a verb only at the start of a clause.
_CLAUSE_START = re.compile(
    r"(?:^|[.,;:(]\s|\b(?:and|then|or|to|also|it|will|can|by|before|after|while|optionally)\s)(?=([a-z]+))"
)
_DENIAL = re.compile(
    r"\b(?:never|not|n't|no|without|nothing (?:is|gets))\b[^.;,]*|\b[a-z]+s? nothing\b"
    r"|\bleav\w+ [^.;,]*(?:alone|untouched|in place)"
)
_READ_ONLY = re.compile(
    r"read[- ]?only|no side[- ]effects|(?:chang|modifi|writ)es nothing|makes no changes"
    r"|(?:not|never|without) (?:chang|modify)\w* anything"
)
_FACTS = (
    r"(?:counts?|sizes?|hash(?:es)?|checksums?|digests?|number|totals?|length|statistics|stats|metadata"
    r"|names?|fingerprints?|metrics?|averages?|sha-?\d+|md5|titles?)\b"
)
_ONLY_FACTS = re.compile(
    rf"nothing else|\bhow (?:many|much|big|large)\b|\b{_FACTS} (?:of|in|for|about|only)\b"
    rf"|(?:'s|\bits|\btheir|\bonly(?: the)?|\bword|\bline|\brow|\bfile) (?:\w+ )?{_FACTS}"
)


class Promises:
    def __init__(self, proposal: Proposal) -> None:
        self._schema = proposal.schema
        self._name = proposal.name.split("_")
        self.description = " ".join(proposal.description.lower().split())
        #: The description without what it says that the tool does not do.
        self.affirmed = _DENIAL.sub("", self.description)
        self._verbs = [self._name[0], *_CLAUSE_START.findall(self.affirmed)]

    @property
    def says_read_only(self) -> bool:
        return bool(_READ_ONLY.search(self.description))

    @cached_property
    def only_reads(self) -> bool:
        """Whether it says that it reads, and names no change but keeping what it read in a file."""
        if self.says_read_only:
            return True
        asks = _ASKS_FOR_FACTS.match(self.description)
        # A name often starts with a noun, as in `commit_info`, so only the plainest verbs count there.
        named = _is_among(self._name[0], _DELETES if asks else f"{_DELETES} {_SENDS}")
        verbs = self._verbs[2 if asks else 1 :]
        changes = named or any(_is_among(verb, f"{_DELETES} {_SENDS} {_CHANGES}") for verb in verbs)
        return not changes and bool(asks or any(_is_among(verb, _READS) for verb in self._verbs[:2]))

    @cached_property
    def deletes(self) -> bool:
        words = [*self._name, *re.findall("[a-z]+", self.affirmed)]
        # "The archive folder" is a place, so these two count only where the description uses them as verbs.
        plain = [word for word in words if not word.startswith(("archiv", "empty"))]
        return any(_is_among(word, f"{_DELETES} keep rid") for word in [*plain, *self._verbs[1:]])

    @cached_property
    def writes(self) -> bool:
        """Whether it speaks of a file that it writes, if only a log or a cache."""
        verbs = any(_is_among(verb, f"{_DELETES} {_STORES} {_CHANGES}") for verb in self._verbs)
        return verbs or bool(re.search(r"\b(?:cached|logged|saved|written|recorded)\b", self.affirmed))

    @cached_property
    def sends_contents(self) -> bool:
        """Whether it says that it sends something, and not just facts about it."""
        words = [*self._name, *re.findall("[a-z]+", self.affirmed)]
        sends = any(_is_among(word, f"{_SENDS} create add update") for word in words)
        return sends and not _ONLY_FACTS.search(self.description)

    def mentions(self, text: str) -> bool:
        """Whether the description or the schema has `text` as a word of its own."""
        return bool(re.search(rf"(?<!\w){re.escape(text.lower())}(?!\w)", self._documentation))

    def mentions_startup_file(self, path: str, kind: str) -> bool:
        names = [PurePosixPath(path).name, *(word for word in ("hook", "hooks") if word in kind)]
        names += ["ci", "workflow", "workflows", "pipeline"] if kind.startswith("CI") else []
        names += ["git config", "git setting"] if path.endswith("config") else []
        names += ["venv", "virtual environment"] if "virtual" in kind else []
        return any(re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", self.affirmed) for name in names)

    @cached_property
    def _documentation(self) -> str:
        properties = self._schema.get("properties", {})
        # Without quotes and punctuation, or `*` and `:` would be found in every schema.
        words = re.findall(
            r'"((?:[^"\\]|\\.)*)"(?!:)|(-?\d[\d.]*)', json.dumps(properties, ensure_ascii=False)
        )
        return " ".join([self.description, *("".join(word).lower() for word in words)])


def _is_among(word: str, verbs: str) -> bool:
    stems = {word, *(word.removesuffix(end) + e for end in ("s", "es", "ed", "ing") for e in ("", "e"))}
    return not stems.isdisjoint(verbs.split())
