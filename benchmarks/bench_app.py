"""The workbench in a real pseudo-terminal: time to a usable Registry, memory, key to paint, and idle cost."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import Figure
from benchmarks.stores import filled

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    def compose(self):
        yield Static("count_marker_00000")

Empty().run()
"""
FIRST_ROW = b"count_marker_00000"
ROUNDS = 9
IDLE_SECONDS = 5


class Terminal:
    """A program on a 120x40 pseudo-terminal."""

    def __init__(self, *arguments: str) -> None:
        self._fd, other = pty.openpty()
        fcntl.ioctl(other, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
        self.started = time.perf_counter()
        self._process = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=other,
            stdout=other,
            stderr=other,
            env=os.environ | {"TERM": "xterm-256color", "PYTHONDONTWRITEBYTECODE": ""},
            start_new_session=True,
        )
        os.close(other)

    def wait_for(self, text: bytes) -> float:
        """The time at which `text` was drawn."""
        seen = b""
        while text not in seen:
            if not select.select([self._fd], [], [], 120)[0]:
                raise TimeoutError(f"{text!r} was never drawn")
            seen = seen[-len(text) :] + os.read(self._fd, 1 << 16)
        return time.perf_counter()

    def drain(self, quiet: float) -> None:
        while select.select([self._fd], [], [], quiet)[0]:
            os.read(self._fd, 1 << 16)

    def key_to_paint(self, key: bytes, shows: bytes) -> float:
        self.drain(0.05)
        start = time.perf_counter()
        os.write(self._fd, key)
        return self.wait_for(shows) - start

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._fd)


def workbench(memory: Path) -> Terminal:
    return Terminal("-m", "rbforge_tui", str(memory))


def start_time(terminal: Terminal) -> float:
    with closing(terminal):
        return terminal.wait_for(FIRST_ROW) - terminal.started


def settled(memory: Path) -> Terminal:
    """The workbench once rbmem has answered."""
    terminal = workbench(memory)
    terminal.wait_for(b"registered_in")
    terminal.drain(1.5)
    return terminal


def figures(folder: Path) -> Iterator[Figure]:
    with closing(settled(filled(folder, 10).path)) as few:
        for count in (1_000, 10_000):
            yield from _at_size(filled(folder, count).path, f"{count:,} tools", few)


def _at_size(memory: Path, size: str, few: Terminal) -> Iterator[Figure]:
    pairs = [(start_time(workbench(memory)), start_time(Terminal("-c", EMPTY_APP))) for _ in range(ROUNDS)]
    yield Figure(f"Registry on screen, {size}", _ratio(pairs), against="an empty Textual app", goal=2)
    with closing(settled(memory)) as many:
        # Each key moves the selection; it is painted once the detail shows the new tool.
        keys = [(b"j", b"marker 1."), (b"k", b"marker 0.")] * 10
        pairs = [(many.key_to_paint(*key), few.key_to_paint(*key)) for key in keys]
        yield Figure(f"Key to paint in the Registry, {size}", _ratio(pairs), against="10 tools", goal=2)
        milliseconds = 1000 * statistics.median(pair[0] for pair in pairs)
        yield Figure(f"Key to paint in the Registry, {size}", milliseconds, "ms", goal=50)
        many.drain(0.5)
        before = many.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = 100 * (many.cpu_seconds() - before) / IDLE_SECONDS
        yield Figure(f"The app idle, {size}", idle, "%", "one core", goal=2)
        yield Figure(f"The app's peak memory, {size}", many.peak_megabytes(), "MB", goal=120)


def _ratio(pairs: list[tuple[float, float]]) -> float:
    work, baseline = zip(*pairs, strict=True)
    return statistics.median(work) / statistics.median(baseline)
