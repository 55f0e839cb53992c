"""Which of a goal's tools are debuggers, as far as its events tell."""

import re

from rbforge_core.agent.payloads import (
    ToolFacts,
    object_of,
)

_SOUNDS_LIKE_ONE = re.compile(r"debug|traceback|stack.?trace|thread.?dump", re.IGNORECASE)
_SPEAKS_OF_FAILURE = re.compile(r"error|exception|fail|triage|root.cause|crash|deadlock", re.IGNORECASE)
_LONGEST_DESCRIPTION = 2000
_FILLER = """
    the and for from with that this into its each any all are use using given supplied return returns give
    gives get find extract parse read list show report summarise summarize summary python log logs text
    output tool debug debugger helper new another"""


def is_debugger(name: str, facts: ToolFacts) -> bool:
    """Decided by category or dependency, as in `doctor`. Without a category, by name and description."""
    if facts.category is None:
        words = f"{name} {facts.description[:_LONGEST_DESCRIPTION]}"
        takes_a_log = "log" in object_of(facts.schema.get("properties"))
        return bool(_SOUNDS_LIKE_ONE.search(words) or (takes_a_log and _SPEAKS_OF_FAILURE.search(words)))
    return facts.category.lower() == "debugger" or any("debugger" in label for label in facts.dependencies)


def job_of(name: str, facts: ToolFacts) -> frozenset[str]:
    """The stems of the words that say what a tool does."""
    text = f"{name} {facts.description[:_LONGEST_DESCRIPTION]}".lower()
    words = set(re.findall(r"[a-z]{3,}", text)) - set(_FILLER.split())
    return frozenset(word.removesuffix("s")[:5] for word in words)


def covers(existing: frozenset[str], new: frozenset[str]) -> bool:
    """Whether at least half of the new tool's word stems also describe the existing one."""
    return 2 * len(new & existing) >= len(new)
