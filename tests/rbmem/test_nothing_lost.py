"""Many writers, kills, a full disk, and a program that rewrites the file in place. All are real processes."""

import os
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from rbforge_core.rbmem import MemoryFile, RbmemError, Snapshot, lock, torn_reads
from tests.rbmem.samples import HEADER, ORCHARD, memory, put, section

WRITER = """
import sys
from rbforge_core.rbmem import MemoryFile
path, name, count = sys.argv[1:]
file = MemoryFile(path)
for number in range(int(count)):
    file.change(lambda edit: edit.put_json(f"{name}.{number}", "x" * 2000))
    print(f"{name}.{number}", flush=True)
"""
HOLDER = """
from rbforge_core.rbmem import MemoryFile
with MemoryFile("m.rbmem").lock():
    print("held", flush=True)
    input()
"""
# As `rbmem` does, but it stops at a chosen byte until it is told to go on.
PAUSING_REWRITER = """
import sys
data = open("m.rbmem", "rb").read()
with open("m.rbmem", "wb", buffering=0) as file:
    file.write(data[: int(sys.argv[1])])
    print("paused", flush=True)
    sys.stdin.readline()
    file.write(data[int(sys.argv[1]) :])
"""
BUSY_REWRITER = """
import time
pieces = open("m.rbmem", "rb").read().split(b"[SECTION")
print("started", flush=True)
for _ in range(60):
    with open("m.rbmem", "wb", buffering=0) as file:
        file.write(pieces[0])
        for piece in pieces[1:]:
            file.write(b"[SECTION" + piece)
    time.sleep(0.004)
"""
CUTS = {
    "empty": 0,
    "meta": len(HEADER),
    "inside": len(HEADER) + 40,
    "boundary": ORCHARD.encode().index(b"[SECTION: v"),
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells that a file is open for writing")


@contextmanager
def started(source, *arguments):
    command = [sys.executable, "-c", source, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def waiting(monkeypatch):
    """Set once a `MemoryFile` has decided to wait. However slow the machine, the file stays fresh."""
    event, wait = threading.Event(), MemoryFile._wait
    monkeypatch.setattr(MemoryFile, "_wait", lambda *arguments: (event.set(), wait(*arguments)))
    for name in ("_WHILE_OPEN", "_SUSPECT_TO_READ", "_SUSPECT_TO_WRITE"):
        monkeypatch.setattr(torn_reads, name, 600)
    return event


def test_processes_and_threads_lose_nothing_by_any_path():
    Path("folder").mkdir()
    Path("folder/link").symlink_to("../m.rbmem")
    shared = MemoryFile(Path("m.rbmem"))

    def write(number):
        if number % 2:
            return [put(shared, f"w{number}.{count}") for count in range(10)]
        with started(WRITER, "folder/link" if number % 4 else "m.rbmem", f"w{number}", 10) as process:
            return process.communicate()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert len(Snapshot.parse(Path("m.rbmem").read_bytes()).paths()) == 80


def test_a_kill_loses_nothing_that_was_reported():
    file, delays, reported = memory(), random.Random(0), {"apples", "vault"}
    for attempt in range(10):
        with started(WRITER, file.path, f"k{attempt}", 10**6) as process:
            reported.add(process.stdout.readline().strip())
            time.sleep(delays.uniform(0, 0.01))
            process.kill()
            reported.update(process.stdout.read().split("\n")[:-1])
        snapshot = Snapshot.parse(file.path.read_bytes())
        assert snapshot.damage is None and reported <= set(snapshot.paths())
    put(file)
    assert sorted(os.listdir()) == ["m.rbmem"]


def test_a_disk_without_room_leaves_the_file_as_it_was():
    file = memory()
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n" + WRITER
    failed = subprocess.run(
        [sys.executable, "-c", limited, "m.rbmem", "a", "1"], capture_output=True, text=True
    )
    assert "RbmemError: cannot write m.rbmem: File too large" in failed.stderr
    assert file.path.read_bytes() == ORCHARD.encode() and sorted(os.listdir()) == ["m.rbmem"]


@linux
@pytest.mark.parametrize("cut", CUTS.values(), ids=CUTS)
@pytest.mark.parametrize("use", [put, MemoryFile.read])
def test_a_paused_rewrite_is_waited_out_by_a_newcomer(cut, use, waiting):
    file = memory()
    with started(PAUSING_REWRITER, cut) as rewriter, ThreadPoolExecutor() as pool:
        rewriter.stdout.readline()
        result = pool.submit(use, file)
        assert waiting.wait(30)
        rewriter.communicate("\n")
        assert {"apples", "pears", "vault"} <= set(result.result().paths())


@pytest.mark.parametrize("cut", CUTS.values(), ids=CUTS)
@pytest.mark.parametrize("remembered_by", ["reader", "lock file"])
def test_a_shrunken_file_is_waited_out_though_nobody_has_it_open(cut, remembered_by, waiting):
    file = memory()
    whole = (file.read() if remembered_by == "reader" else put(MemoryFile(file.path), "zz")).data
    file.path.write_bytes(whole[:cut])
    with ThreadPoolExecutor() as pool:
        result = pool.submit(put, file)
        assert waiting.wait(30)
        file.path.write_bytes(whole)
        assert {"apples", "pears", "vault", "new"} <= set(result.result().paths())


@linux
def test_no_read_is_torn_under_constant_rewriting():
    memory(HEADER + "".join(section(f"s{number:03}") for number in range(200)))
    with started(BUSY_REWRITER) as rewriter:
        rewriter.stdout.readline()
        counts = {len(MemoryFile(Path("m.rbmem")).read().paths())}
        while rewriter.poll() is None:
            counts.add(len(MemoryFile(Path("m.rbmem")).read().paths()))
    assert counts == {200}


@linux
def test_a_stalled_rewrite_is_an_error_and_is_not_written_on(monkeypatch):
    monkeypatch.setattr("rbforge_core.rbmem.file.TIMEOUT_SECONDS", 0.05)
    file = memory()
    file.read()
    with started(PAUSING_REWRITER, CUTS["boundary"]) as rewriter:
        rewriter.stdout.readline()
        os.utime(file.path, (time.time() - 5,) * 2)
        with pytest.raises(RbmemError, match="another program"):
            put(file)
        rewriter.communicate("\n")
    assert file.path.read_bytes() == ORCHARD.encode()


def test_a_lockless_write_in_between_is_kept():
    file, seen = memory(), []

    def apply(edit):
        if not seen:
            file.path.write_bytes((ORCHARD + section("zz")).encode())
        seen.append("zz" in edit.snapshot)
        edit.put_json("new", 1)

    assert {"new", "zz"} <= set(file.change(apply).paths()) and seen == [False, True]


def test_our_own_removals_are_not_waited_for(waiting):
    file = memory()
    file.read()
    MemoryFile(file.path).change(lambda edit: edit.delete("vault"))
    assert put(file).paths() == ["apples", "new", "pears"] and not waiting.is_set()


def test_an_empty_file_that_stays_empty_is_new():
    Path("m.rbmem").touch()
    assert put(MemoryFile(Path("m.rbmem"))).paths() == ["new"]


def test_a_holder_that_never_lets_go_is_an_error(monkeypatch):
    monkeypatch.setattr(lock, "TIMEOUT_SECONDS", 0.05)
    file = memory()
    with started(HOLDER) as process:
        process.stdout.readline()
        with pytest.raises(RbmemError, match="another writer"):
            put(file)
    with file.lock():
        assert "new" in put(MemoryFile(file.path))
