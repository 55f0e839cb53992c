"""Calling the tool, in a process that is already confined."""

import builtins
import json
import os
import sys
from types import CoroutineType, ModuleType
from typing import Any

from . import clock, failure, results, wire
from .arguments import as_hinted
from .audit import EffectReporter
from .channel import HostChannel
from .wire import CallMessage

_ENCODER = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"))
_SAMPLE_TOOL = """
import re
from collections import Counter

def run(text: str, most: int = 1) -> dict:
    lines = [line.strip().lower() for line in text.splitlines() if line]
    counts = Counter(re.findall(r"(?i)[a-z]+|\\d+", text))
    return {"top": sorted(counts.items(), key=lambda item: -item[1])[:most], "size": f"{len(lines) / 2}"}
"""


def warm_up() -> None:
    """Run a sample tool, so that an idle spare child has its copy-on-write page faults before the call."""
    names: dict[str, Any] = {}
    exec(compile(_SAMPLE_TOOL, "<warm-up>", "exec", dont_inherit=True), names)
    arguments = json.loads('{"text": "one 2\\nERROR two", "most": 2}')
    _encoded(names["run"](**as_hinted(names["run"], arguments, names)))


def answer(channel: HostChannel, call: CallMessage, reporter: EffectReporter) -> bytes:
    """Run the call and return the frame that says what came of it."""
    try:
        value = _invoke(channel, call)
        try:
            result = _encoded(value)
        except results.NotJsonError as error:
            return _failed({"kind": "not_json", "error": error.describe()})
        return (
            wire.frame(wire.RESULT, result) if len(result) <= call.result_size else _failed({"kind": "size"})
        )
    except BaseException as error:
        if isinstance(error, MemoryError):
            _free_tool_memory(error)
        try:
            reporter.notice(error)
            return _failed(failure.describe(error, call.source, reporter.refused))
        except MemoryError:
            return _OUT_OF_MEMORY


def _encoded(value: object) -> bytes:
    try:
        text = _ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError):
        # Most results are JSON data as they are, and the encoder is much faster than a walk.
        try:
            text = _ENCODER.encode(results.to_data(value))
        except (ValueError, RecursionError) as error:
            raise results.NotJsonError(str(error)[:500]) from None
    # A lone surrogate can only stand inside a string, where its escape is valid JSON.
    return text.encode(errors="backslashreplace")


def _failed(report: dict[str, Any]) -> bytes:
    return wire.frame(wire.FAILURE, json.dumps(report).encode())


_OUT_OF_MEMORY = _failed({"kind": "memory"})


def _invoke(channel: HostChannel, call: CallMessage) -> object:
    arguments = json.loads(channel.receive()[0].decode(errors="surrogatepass"))
    vars(builtins).update(exit=sys.exit, quit=sys.exit)
    if call.new_folders:
        _accept_mkdir(set(call.new_folders))
    if call.clock is not None:
        clock.move_to(call.clock)
    # Dataclasses and pickle look a class's module up by name.
    module = sys.modules["tool"] = ModuleType("tool")
    # There is no such file. Code uses its name to find the folder that relative paths start from.
    module.__file__ = os.path.join(os.getcwd(), "rbforge_tool.py")
    exec(compile(call.source, failure.TOOL_FILE, "exec", dont_inherit=True), vars(module))
    if not callable(function := vars(module).get(call.entry)):
        raise NameError(f"the source defines no function named {call.entry!r}")
    value = function(**as_hinted(function, arguments, vars(module)))
    if isinstance(value, CoroutineType):
        import asyncio

        return asyncio.run(value)
    return value


def _accept_mkdir(made: set[str]) -> None:
    """The host made these granted folders in advance, so the tool's own first mkdir must not fail."""
    real_mkdir = os.mkdir

    def mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
        if dir_fd is None and (real := os.path.realpath(os.fsdecode(path))) in made:
            made.remove(real)
        else:
            real_mkdir(path, mode, dir_fd=dir_fd)

    os.mkdir = mkdir


def _free_tool_memory(error: BaseException) -> None:
    """Free what the tool holds, to make room for the report."""
    if module := sys.modules.get("tool"):
        vars(module).clear()
    trace = error.__traceback__
    while trace := trace and trace.tb_next:
        trace.tb_frame.clear()
