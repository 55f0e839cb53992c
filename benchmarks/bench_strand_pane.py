"""The Strand pane in a real pseudo-terminal: the newest event, key to paint, memory and idle cost."""

import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.bench_app import Terminal, _ratio
from benchmarks.bench_strand import _agent_events, _written
from benchmarks.measure import Figure
from rbforge_core.strand import load_persona

FEW = 10
ROUNDS = 3
KEYS = 14
VERIFIED = "✓ no damage".encode()


def figures(folder: Path) -> Iterator[Figure]:
    few = _strand(folder, FEW)
    with closing(_opened(few)) as baseline:
        baseline.wait_for(VERIFIED)
        for count in (10_000, 100_000):
            # One short of a checkpoint: the newest event is then as far from the last one as it can be.
            yield from _at_size(_strand(folder, count - 1), count - 1, few, baseline)


def _at_size(path: Path, count: int, few: Path, baseline: Terminal) -> Iterator[Figure]:
    size, against = f"{count + 1:,} events", f"{FEW} events"
    starts = [(_start_time(path, count), _start_time(few, FEW)) for _ in range(ROUNDS)]
    yield Figure(f"The newest event on screen, {size}", _ratio(starts), against=against)
    with closing(_opened(path)) as many:
        many.wait_for(_title(count))
        shown = time.perf_counter()
        if count > 10_000:
            pairs = _key_times(many, count, baseline, pause=0.3)
            yield Figure(
                f"Key to paint in Strand while verifying, {size}", _ratio(pairs), against=against, goal=2
            )
        yield Figure(f"Verified in the background, {size}", many.wait_for(VERIFIED) - shown, "s")
        pairs = _key_times(many, count, baseline, pause=0)
        yield Figure(f"Key to paint in Strand, {size}", _ratio(pairs), against=against, goal=2)
        milliseconds = 1000 * statistics.median(pair[0] for pair in pairs)
        yield Figure(f"Key to paint in Strand, {size}", milliseconds, "ms", goal=50)
        many.key_to_paint(b"f", b"FOLLOWING")
        yield Figure(f"Following a quiet strand, {size}", many.idle_percent(), "%", "one core", goal=2)
        yield Figure(f"The app's peak memory in Strand, {size}", many.peak_megabytes(), "MB", goal=120)


def _strand(folder: Path, count: int) -> Path:
    path = folder / f"pane-{count}" / "run.strand"
    path.parent.mkdir()
    for _ in _written(path, load_persona(), _agent_events(count)):
        pass
    return path


def _opened(path: Path) -> Terminal:
    return Terminal(
        "-m", "rbforge_tui", "strand", "monitor", str(path), "--memory", str(path.with_name("memory.rbmem"))
    )


def _title(number: int) -> bytes:
    return f"EVENT {number:,}".encode()


def _start_time(path: Path, count: int) -> float:
    with closing(_opened(path)) as terminal:
        return terminal.wait_for(_title(count)) - terminal.started


def _key_times(many: Terminal, count: int, few: Terminal, pause: float) -> list[tuple[float, float]]:
    """Each key moves the selection, and is painted once the detail shows that event.

    Verifying stands back after a key, so a `pause` lets it be under way again when the next one comes.
    """
    pairs = []
    for turn in range(KEYS):
        key, back = (b"j", 0) if turn % 2 else (b"k", 1)
        time.sleep(pause)
        pairs.append(
            (many.key_to_paint(key, _title(count - back)), few.key_to_paint(key, _title(FEW - back)))
        )
    return pairs
