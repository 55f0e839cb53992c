"""Timing work against a baseline in the same rounds, so that a figure holds on a busy or slower machine."""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

BARE_START = "bare python -I -S start"


@dataclass(frozen=True)
class Figure:
    """One measured result. `goal` is the most it may be, or with `at_least` the least."""

    work: str
    value: float
    unit: str = "x"
    against: str = ""
    goal: float | None = None
    at_least: bool = False

    @property
    def met(self) -> bool:
        return self.goal is None or (self.value >= self.goal if self.at_least else self.value <= self.goal)


def bare_start() -> None:
    subprocess.run([sys.executable, "-I", "-S", "-c", "pass"], check=True)


def ratio(
    work: Callable[[], object], baseline: Callable[[], object], rounds: int = 30, pause: float = 0.0
) -> float:
    """Median time of `work` over median time of `baseline`, in shuffled order after one warm-up each."""
    times: dict[Callable[[], object], list[float]] = {work: [], baseline: []}
    shuffler = random.Random(0)
    for _ in range(rounds + 1):
        for call in shuffler.sample(list(times), 2):
            time.sleep(pause)
            start = time.perf_counter()
            call()
            times[call].append(time.perf_counter() - start)
    return statistics.median(times[work][1:]) / statistics.median(times[baseline][1:])
