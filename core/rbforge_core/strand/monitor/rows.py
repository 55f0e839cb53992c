"""A line as a row, from its own text and the line before it. Whatever the line holds, there is a row."""

from rbforge_core.base.data import Json
from rbforge_core.strand.canonical import compact, is_number, sha256, without
from rbforge_core.strand.engine.events import LINK_INPUT
from rbforge_core.strand.errors import DivergenceError
from rbforge_core.strand.log import chain
from rbforge_core.strand.monitor.records import Row

_WIDTH = 300


def read_row(index: int, text: bytes, previous: bytes) -> tuple[Row, Json]:
    """The row, and the line's record, which is empty if the line is bad."""
    try:
        record = chain.read_record(text)
    except DivergenceError as error:
        return Row(index, "bad", text[:_WIDTH].decode(errors="replace"), fault=str(error)), {}
    fault = None if record.get("prev") == sha256(previous) else "prev is not the sha256 of the line before"
    kind = chain.kind_of(record)
    if kind != "event":
        return Row(index, kind, _about(kind, record)[:_WIDTH], fault=fault), record
    inputs = record["inputs"]
    if type(record["n"]) is not int or not isinstance(inputs, dict):
        return Row(index, "bad", compact(record)[:_WIDTH], fault="an event needs a number and inputs"), {}
    hours, link, senses = inputs.get("elapsed_hours"), inputs.get(LINK_INPUT), inputs.get("senses")
    readings = {name: _value(of) for name, of in senses.items()} if isinstance(senses, dict) else {}
    others = without(inputs, "elapsed_hours", "senses", "src", LINK_INPUT)
    words = [f"{name}={_spelled(value)}" for name, value in readings.items()]
    words += [name if value is True else f"{name}={_spelled(value)}" for name, value in others.items()]
    row = Row(
        index=index,
        kind=kind,
        summary=" ".join(words)[:_WIDTH],
        n=record["n"],
        hours=inputs["elapsed_hours"] if is_number(hours) else 0,
        alert=readings.get("security") is True,
        link=link[:_WIDTH] if isinstance(link, str) else None,
        fault=fault,
    )
    return row, record


def _about(kind: str, record: Json) -> str:
    if kind == "checkpoint":
        return f"checkpoint after event {_spelled(record['checkpoint'])}"
    if kind == "control":
        action, by, reason = (_spelled(record.get(key)) for key in ("control", "by", "reason"))
        return f"{action} by {by}: {reason}"
    return f"a kind of line that this engine does not know: {', '.join(without(record, 'prev'))}"


def _value(reading: object) -> object:
    return reading.get("v") if isinstance(reading, dict) else reading


def _spelled(value: object) -> str:
    return (value if isinstance(value, str) else compact(value))[:_WIDTH]
