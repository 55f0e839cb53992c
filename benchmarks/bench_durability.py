"""The full-size form of the tests that nothing is lost."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure
from tests.tools import crowd


def figures(folder: Path) -> Iterator[Figure]:
    memory = folder / "crowd.rbmem"
    reported = crowd.forge_at_once(memory, processes=8, each=25)
    lost = 200 - len(reported) + len(crowd.lost(memory, reported))
    yield Figure("tools lost by 8 processes forging 25 each", lost, "tools", "of 200", goal=0)
    memory = folder / "killed.rbmem"
    reported = crowd.forge_and_kill(memory, kills=200)
    lost = len(crowd.lost(memory, reported))
    yield Figure("tools lost to 200 kills", lost, "tools", f"of {len(reported)} reported stored", goal=0)
