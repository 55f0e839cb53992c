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
    "organize consume flush destroy compact archive compress restore revert checkout rebuild regenerate"
)
_SENDS = (
    "send post upload publish submit push share forward email mail notify sync import attach transmit "
    "translate deliver report announce comment reply put paste backup back"
)
_CHANGES = (
    "write save store record log append add create make update set edit change modify mark close open cancel "
    "fix format copy cache download export generate install register start stop restart trigger run apply "
    "acknowledge approve assign merge commit convert bump increment insert refresh renew keep claim lock"
)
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
_ONLY_FACTS = re.compile(
    r"nothing else|\bonly (?:the|its|a)\b|\b(?:counts?|sizes?|hash(?:es)?|checksums?|digests?|number of"
    r"|totals?|length|statistics|stats|metadata|names?|fingerprints?|metrics?|averages?|sha-?\d+|md5|titles?)\b"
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
        """Whether all that it says that it does is to read."""
        changes = any(_is_among(verb, f"{_DELETES} {_SENDS} {_CHANGES}") for verb in self._verbs)
        return self.says_read_only or (not changes and any(_is_among(verb, _READS) for verb in self._verbs))

    @cached_property
    def deletes(self) -> bool:
        words = [*self._name, *re.findall("[a-z]+", self.affirmed)]
        # "The archive folder" is a place, so these two count only where the description uses them as verbs.
        plain = [word for word in words if not word.startswith(("archiv", "empty"))]
        return any(_is_among(word, _DELETES) for word in [*plain, *self._verbs[1:]]) or "keep" in words

    @cached_property
    def writes(self) -> bool:
        """Whether it speaks of a file that it writes, if only a log or a cache."""
        verbs = any(_is_among(verb, f"{_DELETES} {_CHANGES}") for verb in self._verbs)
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
