"""How the cost of a check grows with the reply, and with the length of the conversation."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import Figure, ratio
from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall

CALL = '{"name": "f", "arguments": {"a": "1"}}'
SCHEMAS = {"f": {"properties": {"a": {"type": "integer"}}}}


def _repeated(unit: str, before: str = "", after: str = "") -> Callable[[int], str]:
    return lambda size: before + unit * (size // len(unit)) + after


# Each makes a reply of about the given number of characters.
SHAPES = {
    "opening braces": _repeated("{"),
    "opening brackets": _repeated("["),
    "open objects": _repeated('{"a":'),
    "malformed objects": _repeated('{"a": b}\n'),
    "prose": _repeated("It's a plain sentence. "),
    "one word": _repeated("a", after="[ARGS]"),
    "white space": _repeated(" \n", "<tool_call>"),
    "whole calls": _repeated(CALL + "\n"),
    "one long value": _repeated('\\"x\n', "{'name': 'f', 'args': {'a': '", "'}}"),
    "a long Python list": _repeated("1, ", "[f(a=[", "])]"),
    "think openers": _repeated("<think>"),
    "think closers": _repeated(CALL + "</think>"),
    "drafts in reasoning": _repeated('<think>{"a": "</think>'),
    "fences": _repeated(f"```json\n{CALL}\n```\n"),
    "half calls in inline code": _repeated("`<function=f><parameter=a>` "),
    "unclosed parameters": _repeated("<parameter=a></function>", "<function=f>"),
    "nested pairs": _repeated("<arg_key>a</arg_key><arg_value>", "<tool_call>f"),
    "unclosed tags": _repeated("<a b=c>\n", after=CALL),
    "calls in elements": _repeated(f"<a>\n{CALL}\n</a></a>"),
    "markup around names": _repeated("\n@@ call g: '<<A ", after=f"\n{CALL}"),
    "punctuation": _repeated("=:<[* ", after=f"\n{CALL}"),
    "blank lines": _repeated(" \n", "a:", CALL),
    "nested Gemma calls": _repeated('<|tool_call>call:f{a:<|"|>'),
    "Olmo lines": _repeated("f(a=1)\n", "<function_calls>"),
    "wrong closers": _repeated("</a> ", "<function=f><parameter=a>", "</function>"),
    "Harmony headers": _repeated("<|channel|>commentary to=functions.f "),
}


def _check(text: str) -> Callable[[], object]:
    return partial(Guardrails(["f"], "done", schemas=SCHEMAS).check, TextResponse(text))


def _turn(trace: Path, turns_before: int) -> Callable[[], object]:
    guardrails = Guardrails(["f"], "done", ["f"], schemas=SCHEMAS, trace=trace)

    def turn() -> object:
        guardrails.record(guardrails.check([ToolCall("f", '{"a": "1"}')]).tool_calls or [])
        return guardrails.state()

    for _ in range(turns_before):
        turn()
    return turn


def figures(folder: Path) -> Iterator[Figure]:
    for name, shape in SHAPES.items():
        growth = ratio(_check(shape(80_000)), _check(shape(8_000)), rounds=9)
        yield Figure(f"check, 80,000 characters of {name}", growth, against="8,000 of them", goal=12)
    growth = ratio(_turn(folder / "long.jsonl", 10_000), _turn(folder / "short.jsonl", 10), rounds=200)
    yield Figure(
        "a traced turn and its saved state, after 10,000 turns", growth, against="after 10", goal=1.5
    )
