"""Strands: replaying, writing, opening for a hook, and opening for the pane."""

import hashlib
import json
import os
import random
import subprocess
import sys
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import BARE_START, Figure, bare_start, ratio
from rbforge_core.strand import StanceHost, load_persona, verify
from rbforge_core.strand.engine.turn import Engine
from rbforge_core.strand.log.writer import StrandWriter
from rbforge_core.strand.monitor import StrandReader
from rbforge_core.strand.persona.model import Persona
from rbforge_core.strand.state_file import write_state

TUTOR = Path(__file__).resolve().parents[2] / "shared/data/strands/tutor-week-first14.strand"
HASHING = "json.dumps and SHA-256 of the stances"
_ONE_EVENT = (
    "import sys; from rbforge_core.strand import StanceHost; "
    "StanceHost(strand=sys.argv[1], state=sys.argv[2], clock='saved').turn(['3 files changed'])"
)


def figures(folder: Path) -> Iterator[Figure]:
    if TUTOR.exists():
        tutor = load_persona(json.loads(TUTOR.read_bytes().partition(b"\n")[0])["document"])
        for count in (300, 3000):
            yield _replay("tutor", tutor, _tutor_events(count, 0.15), folder, 15)
        yield _replay("crowded tutor", tutor, _tutor_events(300, 0.5), folder, None)
    yield _replay("default", load_persona(), _agent_events(1000), folder, None)
    for count in (10_000, 100_000):
        yield from _long_strand(count, folder)


def _replay(name: str, persona: Persona, events: list[dict], folder: Path, goal: float | None) -> Figure:
    path = folder / f"{name}-{len(events)}.strand"
    stances = [turn.stance for turn in _written(path, persona, events)]

    def hash_stances() -> None:
        for stance in stances:
            hashlib.sha256(json.dumps(stance, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    def replay() -> None:
        assert verify(path)["events"] == len(events)

    times = ratio(replay, hash_stances, rounds=max(2, 1500 // len(events)))
    return Figure(f"Verify {len(events):,} events, {name} persona", times, against=HASHING, goal=goal)


def _long_strand(count: int, folder: Path) -> Iterator[Figure]:
    path, state = folder / f"long-{count}.strand", folder / f"long-{count}.json"
    # One short of a checkpoint: the newest event is then as far from the last one as it can be.
    for turn in _written(path, load_persona(), _agent_events(count - 1)):
        last = turn.state
    write_state(state, last)

    def open_newest() -> StrandReader:
        reader = StrandReader(path)
        reader.poll()
        assert reader.view(reader.newest()).detail
        return reader

    yield Figure(
        f"Show the newest of {count:,} events", ratio(open_newest, bare_start, 5), against=BARE_START
    )
    tracemalloc.start()
    reader = open_newest()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure(f"Memory to show the newest of {count:,} events", peak / 2**20, "MB", "Python allocations")
    rows = iter(range(reader.newest(), 0, -1))

    def scroll() -> None:
        for _ in range(20):
            row = next(rows)
            reader.rows(row - 40, row), reader.view(row)

    yield Figure(
        f"Scroll back one of {count:,} events", ratio(scroll, bare_start, 10) / 20, against=BARE_START
    )

    # With bytecode cached, as it is in an installed copy.
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}

    def one_event() -> None:
        subprocess.run([sys.executable, "-c", _ONE_EVENT, path, state], check=True, env=cached)

    times = ratio(one_event, bare_start, 15)
    yield Figure(f"One event in a new process, after {count:,}", times, against=BARE_START, goal=8)
    host = StanceHost(strand=path, state=state)
    times = ratio(lambda: host.turn(["3 files changed"]), bare_start, 30)
    yield Figure(f"One turn of a running host, after {count:,}", times, against=BARE_START)


def _written(path: Path, persona: Persona, events: list[dict]) -> Iterator:
    engine, writer = Engine(persona), StrandWriter(str(path), persona, None, 1000)
    cursor = writer.begin(engine, engine.initial_state())
    for event in events:
        turn = engine.turn(cursor.state, event)
        cursor, _ = writer.append(cursor.position, turn)
        yield turn


def _tutor_events(count: int, chance: float) -> list[dict]:
    """Each input is set with `chance`, at random, so that no cache gains from a repeated day."""
    draw = random.Random(0)
    events = []
    for _ in range(count):
        options = dict.fromkeys(("confused", "error", "loss", "praise", "criticism", "claim_done"), True)
        options.update(sentiment=draw.choice(["negative", "positive"]), elapsed_hours=draw.uniform(0.1, 20))
        options.update(stakes=draw.randint(1, 99) / 100, time_pressure=draw.randint(1, 99) / 100)
        events.append({key: value for key, value in options.items() if draw.random() < chance})
    return events


def _agent_events(count: int) -> list[dict]:
    draw = random.Random(0)
    return [
        {
            "src": "env:host",
            "senses": {
                "security": draw.random() < 0.02,
                "tool_fail": draw.random() < 0.1,
                "tool_latency": (2 * draw.randint(1, 400) + 1) / 200,
            },
        }
        for _ in range(count)
    ]
