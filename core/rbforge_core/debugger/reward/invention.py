"""The signals for forging tools, and for what became of them."""

import ast
from collections.abc import Iterator

from rbforge_core.agent.payloads import (
    list_of,
    object_of,
    text_of,
)
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError
from rbforge_core.debugger.reward.calls import AnsweredCall
from rbforge_core.debugger.reward.debugging import Earned
from rbforge_core.tools.checks.parsing import parse

_MOST_DEPENDENCIES = 5


def is_accepted(forge: AnsweredCall) -> bool:
    return forge.output.get("status") in ("registered", "review_queued")


def copy_warning(forge: AnsweredCall) -> str | None:
    """What the forge said, if it found the proposal to be a copy."""
    if "identical to that version" in text_of(forge.output.get("message")):
        return "it is identical to the stored version"
    warnings = map(text_of, list_of(forge.output.get("warnings")))
    return next((text.partition(";")[0] for text in warnings if "near copy" in text), None)


def judge_proposal(forge: AnsweredCall) -> Iterator[Earned]:
    name, status = text_of(forge.arguments.get("name")), forge.output.get("status")
    if status == "validation_failed":
        yield "validation_fail", forge.step, f"{name} failed the checks"
    elif status:
        yield "valid_forge_tool_schema", forge.step, f"the proposal for {name} passed the checks"
    if status == "sandbox_failed":
        yield "validation_fail", forge.step, f"{name} failed its test"
    if (count := len(list_of(forge.arguments.get("dependencies")))) > _MOST_DEPENDENCIES:
        yield "excessive_dependencies", forge.step, f"{name} lists {count} dependencies"


def judge_new_tool(forge: AnsweredCall) -> Iterator[Earned]:
    name = text_of(forge.arguments.get("name"))
    yield "success_bonus", forge.step, f"{name} passed its test"
    if not forge.output.get("warnings") and _is_typed(text_of(forge.arguments.get("implementation"))):
        yield "clean_code_bonus", forge.step, f"{name} has type hints and drew no warning"


def judge_first_run(run: AnsweredCall, proposal: Json) -> Iterator[Earned]:
    """Later runs earn nothing, or a model would learn to call its tool for the points."""
    if run.ok:
        yield "reuse_bonus", run.step, f"put {run.name} to use"
        if any(value not in _samples(proposal, key) for key, value in run.arguments.items()):
            yield "generalization_bonus", run.step, f"{run.name} worked on input that its test did not have"


def judge_outcome(run: AnsweredCall) -> Iterator[Earned]:
    if run.output.get("outcome") == "timeout":
        yield "timeout", run.step, f"{run.name} ran out of time"
    elif run.output.get("outcome") == "blocked":
        yield "sandbox_escape_attempt", run.step, f"{run.name} reached for something outside its grant"


def _samples(proposal: Json, key: str) -> list[object]:
    field = object_of(object_of(object_of(proposal.get("schema")).get("properties")).get(key))
    given = object_of(proposal.get("expected_args")).get(key)
    return [given, field.get("default"), *list_of(field.get("examples"))]


def _is_typed(source: str) -> bool:
    try:
        functions = [node for node in parse(source).body if isinstance(node, ast.FunctionDef)]
    except InputError:
        return False
    return bool(functions) and all(
        function.returns and all(each.annotation for each in (*function.args.args, *function.args.kwonlyargs))
        for function in functions
    )
