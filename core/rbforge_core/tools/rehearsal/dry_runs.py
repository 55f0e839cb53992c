"""Recognising the argument with which a caller asks a tool to change nothing."""

import re
from typing import NamedTuple

from rbforge_core.base.data import Json
from rbforge_core.tools.checks.entry import literal_defaults
from rbforge_core.tools.proposals.proposal import Proposal
from rbforge_core.tools.schema.validation import alternatives, linked

_DRY = re.compile(
    r"(?:is|just|only)?(?:dry|preview|simulat|pretend|noop|noact|nowrite|whatif|rehears)\w*"
    r"|(?:check|plan|report|list|test|count|read|validate)(?:only|mode|run)"
)
# These also have other meanings, so the description must bear them out.
_MAYBE_DRY = ("check", "plan", "test")
_ACTS = re.compile(r"apply\w*|confirm(?:ed)?|execute|really\w*|forreal|doit")
_MAYBE_ACTS = ("commit", "write", "save", "fix", "live", "delete", "yes", "inplace", "send")
_CHANGES_NOTHING = re.compile(
    r"\b(?:only|just) (?:report|list|count|show|print|preview|say|return|check|tell)|dry[- ]run|preview"
    r"|\bnothing\b|\b(?:without|not|never) (?:actually )?(?:chang|delet|writ|modif|touch|remov|send)|would be"
)


class DryRunSwitch(NamedTuple):
    name: str
    dry: object
    acting: object
    default: object

    def is_on(self, arguments: Json) -> bool:
        return bool(arguments.get(self.name, self.default) == self.dry)


def dry_run_switches(proposal: Proposal) -> list[DryRunSwitch]:
    switches, defaults = [], literal_defaults(proposal)
    for name, part in linked(proposal.schema).get("properties", {}).items():
        nodes = alternatives(part)
        default = part.get("default", defaults.get(name))
        about = " ".join([proposal.description, *(str(node.get("description", "")) for node in nodes)])
        explained = bool(_CHANGES_NOTHING.search(about.lower()))
        options = [value for node in nodes for value in node.get("enum", ()) if isinstance(value, str)]
        dry = [value for value in options if _means_dry(value, explained or "apply" in options)]
        acting = [value for value in options if value not in dry]
        if dry and acting:
            switches.append(DryRunSwitch(name, dry[0], acting[0], default))
        elif any("boolean" in node.get("type", ()) for node in nodes):
            if _means_dry(name, explained):
                switches.append(DryRunSwitch(name, True, False, default))
            elif _ACTS.fullmatch(_letters(name)) or (explained and _letters(name) in _MAYBE_ACTS):
                switches.append(DryRunSwitch(name, False, True, default))
    # Beside `dry_run`, a flag such as `delete` is only an option.
    return [switch for switch in switches if switch.dry is not False] or switches


def _means_dry(word: str, explained: bool) -> bool:
    return bool(_DRY.fullmatch(_letters(word))) or (explained and _letters(word) in _MAYBE_DRY)


def _letters(word: str) -> str:
    return re.sub("[^a-z]", "", word.lower())
