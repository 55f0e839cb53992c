"""Python as people write it: threads, rich results and hinted arguments, with no grant."""

import json
import os
import textwrap

import pytest

from rbforge_core.sandbox import Job, Outcome, execute
from tests.sandbox.tools import result, run


def call(source, **arguments):
    return execute(Job(textwrap.dedent(source), "run", json.dumps(arguments), timeout=60))


@pytest.mark.parametrize("platform", ["full", "abi1", "no-landlock"])
def test_threads_need_no_grant(sandboxes, platform):
    body = """
        import asyncio, threading
        from concurrent.futures import ThreadPoolExecutor
        together = threading.Barrier(48)
        with ThreadPoolExecutor(48) as pool:
            places = sorted(pool.map(lambda _: together.wait(30), range(48)))
        return places == list(range(48)), asyncio.run(asyncio.to_thread(abs, -1))
    """
    assert result(body, sandbox=sandboxes[platform]) == [True, 1]


def test_a_thread_is_as_confined_as_its_tool(workspace):
    (workspace / "file").write_text("private")
    body = """
        from concurrent.futures import ThreadPoolExecutor
        return ThreadPoolExecutor().submit(lambda: open(path).read()).result()
    """
    ran = run(body, arguments={"path": str(workspace / "file")})
    assert (ran.outcome, ran.missing.read) == (Outcome.BLOCKED, (str(workspace / "file"),))


def test_a_thread_pool_from_multiprocessing_needs_no_grant_and_a_process_pool_says_how_to_ask():
    body = "import multiprocessing.pool as pools; return pools.{}(2).map(abs, [-1, -2])"
    assert result(body.format("ThreadPool")) == [1, 2]
    assert '"exec": ["python"]' in run(body.format("Pool")).error


def test_processes_share_queues_and_locks_under_exec():
    body = """
        import multiprocessing as mp
        mp.set_start_method("spawn")
        queue, done, total = mp.Queue(), mp.Event(), mp.Value("i", 0)
        def work(number):
            with total.get_lock():
                total.value += number
            queue.put(number * number)
            done.wait(30)
        workers = [mp.Process(target=work, args=[number]) for number in range(3)]
        for worker in workers: worker.start()
        squares = sorted(queue.get(timeout=30) for _ in workers)
        done.set()
        for worker in workers: worker.join()
        return squares, total.value, mp.Semaphore(0).acquire(timeout=0.01)
    """
    assert result(body, {"exec": "true"}) == [[0, 1, 4], 3, False]
    shared = run("import multiprocessing; return multiprocessing.Manager()", {"exec": "true"})
    assert "no Manager" in shared.error


def test_a_result_is_converted_as_a_person_would_expect():
    source = """
        import collections, dataclasses, datetime as dt, decimal, enum, fractions, ipaddress, pathlib, uuid
        class Size(enum.Enum):
            BIG = dt.date(2020, 1, 2)
        @dataclasses.dataclass
        class Box:
            size: Size
            tags: set
        async def run():
            return {
                "box": Box(Size.BIG, {"b", "c", "a"}),
                "times": [dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC), dt.time(4, 5), dt.timedelta(0, -90)],
                "text": (decimal.Decimal("1.10"), pathlib.Path("a/b"), uuid.UUID(int=1)),
                "more": [fractions.Fraction(1, 3), ipaddress.ip_network("192.0.2.0/24"), ValueError("no")],
                "by day": collections.Counter([dt.date(2020, 1, 2)]),
                "file": pathlib.Path(__file__).parent == pathlib.Path.cwd(),
            }
    """
    assert call(source).result == {
        "box": {"size": "2020-01-02", "tags": ["a", "b", "c"]},
        "times": ["2020-01-02T03:00:00+00:00", "04:05:00", "-PT90S"],
        "text": ["1.10", "a/b", "00000000-0000-0000-0000-000000000001"],
        "more": ["1/3", "192.0.2.0/24", "ValueError: no"],
        "by day": {"2020-01-02": 1},
        "file": True,
    }


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (
            "{'rows': [{1}, {'png': b'x'}]}",
            "result['rows'][1]['png'] is not JSON: it is of type bytes; decode",
        ),
        ("{'sums': {(1, 2): 3}}", "result['sums'] is not JSON: its key (1, 2) is a tuple"),
        ("{'mean': float('nan')}", "result['mean'] is not JSON: JSON has no number nan"),
        ("{__import__('decimal').Decimal(1): 1, '1': 2}", "it has the key '1' twice"),
    ],
)
def test_what_cannot_be_converted_is_named_by_its_place(value, words):
    ran = run(f"return {value}")
    assert ran.outcome is Outcome.NOT_JSON
    assert words in ran.error


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"])
def test_arguments_become_what_their_hints_name(header):
    source = f"""
        {header}
        import dataclasses, datetime, decimal, enum, pathlib
        class Unit(enum.Enum):
            KG = "kg"
        @dataclasses.dataclass
        class Item:
            price: decimal.Decimal
            unit: Unit
        def run(items: list[Item], day: datetime.date | None, path: pathlib.Path, note: "no such name"):
            return [items[0].price * 3, items[0].unit.name, day.year, path.suffix, note]
    """
    ran = call(source, items=[{"price": 0.1, "unit": "kg"}], day="2020-01-02", path="a.txt", note=[1])
    assert ran.result == ["0.3", "KG", 2020, ".txt", [1]], ran.error


def test_local_time_follows_the_hosts_zone(monkeypatch):
    body = "import time; return time.localtime(0).tm_hour"
    for zone, hour in [("Asia/Tokyo", 9), ("EST5", 19), (":UTC", 0)]:
        monkeypatch.setenv("TZ", zone)
        assert result(body) == hour


def test_a_refusal_that_only_a_packages_error_names_is_a_missing_grant(workspace):
    (workspace / "a.csv").touch()
    body = """
        import ctypes
        if ctypes.CDLL(None).open(b"a.csv", 0) < 0:
            raise RuntimeError('IO Error: Cannot open file "a.csv": Permission denied')
    """
    ran = run(body, workspace=workspace, in_workspace=True)
    assert (ran.outcome, ran.missing.read) == (Outcome.BLOCKED, (str(workspace / "a.csv"),))


def test_packages_can_read_about_their_own_process_and_no_other(workspace):
    body = "return bool(open(path).read())"
    assert result(body, arguments={"path": "/proc/self/maps"}, packages=str(workspace))
    for path in ("/proc/self/environ", f"/proc/{os.getpid()}/status"):
        assert run(body, arguments={"path": path}, packages=str(workspace)).outcome is Outcome.BLOCKED
