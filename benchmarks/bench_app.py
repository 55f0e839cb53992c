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
from functools import partial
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
FEW = 10
ROUNDS = 21
KEY_ROUNDS = 15
ESCAPE, CANCEL, HOME = b"\x1b", b"\x03", b"\x1b[H"
# The filter holds `marker_0000`: one more digit leaves one tool, and rubbing it out brings back the rest.
FILTERING = (b"1", b"1 of "), (b"\x7f", b"_00005")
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

    def press(self, keys: bytes) -> None:
        os.write(self._fd, keys)
        self.drain(0.5)

    def idle_percent(self) -> float:
        """The share of one core that it takes when nothing happens."""
        self.drain(1)
        before = self.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        return 100 * (self.cpu_seconds() - before) / IDLE_SECONDS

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
    few, few_waiting = (filled(folder, FEW, waiting=waiting).path for waiting in (False, True))
    yield from opening_review(few_waiting)
    for count in (1_000, 10_000):
        yield from active_tools(filled(folder, count).path, few, f"{count:,} tools")
        yield from waiting_tools(filled(folder, count, waiting=True).path, few_waiting, f"{count:,} waiting")


def opening_review(memory: Path) -> Iterator[Figure]:
    painted, rehearsed = [], []
    for _ in range(ROUNDS):
        empty = start_time(Terminal("-c", EMPTY_APP))
        address = f"review:{FIRST_ROW.decode()}"
        with closing(Terminal("-m", "rbforge_tui", "open", address, "--memory", str(memory))) as review:
            painted.append((review.wait_for(b"ASKS") - review.started, empty))
            rehearsed.append((review.wait_for(b"It would") - review.started, empty))
    yield Figure("Review on screen", _ratio(painted), against="an empty Textual app", goal=2)
    yield Figure("Review's first rehearsal on screen", _ratio(rehearsed), against="an empty Textual app")


def active_tools(memory: Path, baseline: Path, size: str) -> Iterator[Figure]:
    pairs = [(start_time(workbench(memory)), start_time(Terminal("-c", EMPTY_APP))) for _ in range(ROUNDS)]
    yield Figure(f"Registry on screen, {size}", _ratio(pairs), against="an empty Textual app", goal=2)
    with closing(settled(memory)) as many, closing(settled(baseline)) as few:
        keys = partial(_keys, many, few, size)
        # A move is painted once the detail shows the new tool.
        yield from keys("moving in the Registry", b"", (b"j", b"marker 1."), (b"k", b"marker 0."))
        yield from keys("filtering the Registry", b"/marker_0000", *FILTERING)
        yield Figure(f"The app idle, {size}", many.idle_percent(), "%", "one core", goal=2)
        yield Figure(f"The app's peak memory, {size}", many.peak_megabytes(), "MB", goal=120)
        many.press(ESCAPE)
        few.press(ESCAPE)
        yield from keys("changing pane", b"", (b"3", b"DESCRIPTION"), (b"1", b"FAILED"))
        yield from keys("moving in the Sandbox's list", b"3" + HOME, (b"j", b"_00001"), (b"k", b"_00000"))
        yield from keys("filtering the Sandbox's list", b"/marker_0000", *FILTERING)
        many.press(b"\r\r")
        few.press(b"\r\r")
        yield from keys("typing an argument", b"", ("Ω".encode(),) * 2, ("Ψ".encode(),) * 2)


def waiting_tools(memory: Path, baseline: Path, size: str) -> Iterator[Figure]:
    with closing(settled(memory)) as many, closing(settled(baseline)) as few:
        keys = partial(_keys, many, few, size)
        yield from keys("going to Review and back", b"", (b"2", b"ASKS"), (b"1", b"FAILED"))
        yield from keys("moving in Review", b"2", (b"j", b"marker 2"), (b"k", b"marker 1"))
        yield from keys("opening and closing the grant sheet", b"", (b"a", b"SAVES"), (CANCEL, b"reject"))
        yield from keys("filtering Review", b"/marker_0000", *FILTERING)
        yield Figure(f"The app's peak memory, {size}", many.peak_megabytes(), "MB", goal=120)


def _keys(
    many: Terminal, few: Terminal, size: str, work: str, before: bytes, *keys: tuple[bytes, ...]
) -> Iterator[Figure]:
    """Time `keys`, each with the text that shows it was painted, after typing `before`."""
    many.press(before)
    few.press(before)
    pairs = [(many.key_to_paint(*key), few.key_to_paint(*key)) for key in keys * (KEY_ROUNDS + 1)]
    # The first round loads the pane's code. Of the keys, the one that fares worst is reported.
    worst = max((pairs[len(keys) + at :: len(keys)] for at in range(len(keys))), key=_ratio)
    took = 1000 * statistics.median(pair[0] for pair in worst)
    yield Figure(
        f"Key to paint, {work}, {size}", _ratio(worst), against=f"{FEW} tools; {took:.0f} ms", goal=2
    )


def _ratio(pairs: list[tuple[float, float]]) -> float:
    work, baseline = zip(*pairs, strict=True)
    return statistics.median(work) / statistics.median(baseline)
