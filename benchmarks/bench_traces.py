"""The Traces pane in a real pseudo-terminal: opening a long trace, key to paint, memory and idle cost."""

import json
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path

from benchmarks.bench_app import Terminal, _ratio
from benchmarks.measure import Figure
from rbforge_core.agent import ScriptedModel
from rbforge_core.agent.ledger_store import LedgerStore
from rbforge_core.guardrails import Guardrails
from rbforge_core.workspace import Workspace

FEW = 10
ROUNDS = 3
KEYS = 14
AGAINST = f"{FEW} steps"
LOOK = ("list_dir", {"path": "."})
CALL = json.dumps({"name": "search", "arguments": {"query": "flaky test"}})
NO_MORE = b"No later step"

Place = tuple[Path, str]


def figures(folder: Path) -> Iterator[Figure]:
    for kind, write in (("a goal", _goal), ("a file", _file)):
        few = write(folder / f"{kind} {FEW}", FEW)
        with closing(_opened(few)) as baseline:
            baseline.wait_for(_title(1))
            for count in (10_000, 100_000):
                many = write(folder / f"{kind} {count}", count)
                yield from _at_size(many, f"{kind} of {count:,} steps", count, few, baseline)


def _at_size(place: Place, size: str, count: int, few: Place, baseline: Terminal) -> Iterator[Figure]:
    starts = [(_start_time(place), _start_time(few)) for _ in range(ROUNDS)]
    yield Figure(f"The first step on screen, {size}", _ratio(starts), against=AGAINST)
    with closing(_opened(place)) as many:
        shown = many.wait_for(_title(1))
        if count > 10_000:
            pairs = _key_times(many, baseline, pause=0.3)
            yield Figure(f"Key to paint in Traces while reading, {size}", _ratio(pairs), "x", AGAINST, goal=2)
        many.key_to_paint(b"#%d\r" % count, _title(count))
        # This is answered only when the whole trace has been read.
        many.key_to_paint(b"n", NO_MORE)
        yield Figure(f"Read in the background, {size}", time.perf_counter() - shown, "s")
        many.key_to_paint(b"\x1b[H", _title(1))
        pairs = _key_times(many, baseline, pause=0)
        yield Figure(f"Key to paint in Traces, {size}", _ratio(pairs), against=AGAINST, goal=2)
        milliseconds = 1000 * statistics.median(pair[0] for pair in pairs)
        yield Figure(f"Key to paint in Traces, {size}", milliseconds, "ms", goal=50)
        many.key_to_paint(b"f", b"FOLLOWING")
        yield Figure(f"Following a quiet trace, {size}", many.idle_percent(), "%", "one core", goal=2)
        yield Figure(f"The app's peak memory in Traces, {size}", many.peak_megabytes(), "MB", goal=120)


def _goal(folder: Path, count: int) -> Place:
    """Two real steps, a retry and a call, stored over and over."""
    folder.mkdir()
    workspace = Workspace(folder / "memory.rbmem")
    goals, store = workspace.goals, LedgerStore(workspace.registry.ledger)
    sample, goal_id = (goals.create(text, {"stance": False}).goal_id for text in ("sample", "long"))
    goals.run(sample, ScriptedModel([LOOK, "Let me think.", LOOK, ("done", {"reason": "seen"})]))
    opening = [event for event in goals.steps(sample, 0, 1) if event.type in ("start", "tools")]
    pair = [goals.steps(sample, step, step) for step in (2, 3)]
    steps = enumerate(islice(cycle(pair), count), 1)
    events = (replace(event, iteration=number) for number, step in steps for event in step)
    with workspace.registry.ledger.db.transaction():
        for number, event in enumerate(chain(opening, events), 2):
            store.append(replace(event, goal_id=goal_id, id=number))
    return workspace.path, goal_id


def _file(folder: Path, count: int) -> Place:
    """The same for a guardrail trace."""
    path = folder / "run.jsonl"
    guardrails = Guardrails(["search", "answer"], "answer", ["search"], trace=path)
    guardrails.check("Let me think.")
    guardrails.record(guardrails.check(CALL).tool_calls or ())
    settings, *pair = path.read_text().splitlines(keepends=True)
    with path.open("w") as file:
        file.write(settings)
        for _ in range(count // 2):
            file.writelines(pair)
    return folder / "memory.rbmem", path.name


def _opened(place: Place) -> Terminal:
    return Terminal("-m", "rbforge_tui", f"trace:{place[1]}/1", "--memory", str(place[0]))


def _title(number: int) -> bytes:
    return f"STEP {number:,}".encode()


def _start_time(place: Place) -> float:
    with closing(_opened(place)) as terminal:
        return terminal.wait_for(_title(1)) - terminal.started


def _key_times(many: Terminal, few: Terminal, pause: float) -> list[tuple[float, float]]:
    """Each key moves the selection, and is painted once the detail shows that step.

    Reading stands back after a key, so a `pause` lets it be under way again when the next one comes.
    """
    pairs = []
    for turn in range(KEYS):
        key, step = (b"k", 1) if turn % 2 else (b"j", 2)
        time.sleep(pause)
        pairs.append((many.key_to_paint(key, _title(step)), few.key_to_paint(key, _title(step))))
    return pairs
