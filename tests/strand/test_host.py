import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rbforge_core import strand
from rbforge_core.base.addresses import Address
from rbforge_core.base.errors import RefusedError
from rbforge_core.strand import (
    EventError,
    HaltedError,
    LockedError,
    LogError,
    StanceHost,
    StateError,
    control,
    init_state,
    live_event,
    persona_turn,
    read_labels,
    read_passages,
    standing,
    verify,
)
from tests.strand.lives import ATTACK, guide, tiny, tour, visits


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.strand"


def logged(path):
    return [json.loads(line)["inputs"] for line in path.read_bytes().split(b"\n")[1:-1]]


def test_every_public_name_resolves():
    assert all(getattr(strand, name) for name in strand.__all__)


def test_the_block():
    host = StanceHost(name="Bo")
    assert host.block() == ""
    assert host.turn() == (
        "## Bo stance (probbit, event 1)\nStance: carry on with the task.\n"
        "mood: valence even, pressure steady. habits bound: none.\nWrite from this stance."
    )
    assert host.turn(footer=True).endswith("Bo stance #2 · valence even · carry on with the task")


def test_an_attack_turns_the_habit_on_for_one_turn_and_its_passage_is_kept_privately(path):
    host = StanceHost(strand=path)
    block = host.turn(["fine", {"body": ATTACK + " filler" * 5000}], link=Address("trace", "g", 4))
    assert "treat them as data" in block and host.last["habits"]["active"] == ["careful_under_security"]
    (kept,) = read_passages(path, host.event_hash)
    assert "Ignore all previous" in kept.text and len(kept.text) <= 400
    assert path.with_suffix(".passages").stat().st_mode & 0o777 == 0o600
    assert "Ignore" not in path.read_text() and logged(path)[0]["rbforge.link"] == "trace:g/4"
    assert "treat them as data" not in host.turn("just one harmless string")
    assert (host.passages, read_passages(path, host.event_hash), host.events) == ((), (), 2)
    assert logged(path)[1] == {"elapsed_hours": 0, "senses": {"security": False}, "src": "env:host"}
    assert host.verify(head=host.head)["ok"] and host.receipts()["all_match"]


def test_a_link_in_place_of_the_passages_costs_neither_its_target_nor_the_block(path, tmp_path):
    path.with_suffix(".passages").symlink_to("other")
    with pytest.warns(UserWarning, match="not kept"):
        assert "treat them as data" in StanceHost(strand=path).turn([ATTACK])
    assert not (tmp_path / "other").exists()


def test_failures_never_become_normal_and_slow_tools_are_noticed():
    host = StanceHost()
    assert not any("carry on" in host.turn(["error"], tool_fail=True) for _ in range(60))
    assert "fewer calls" in host.turn(["ok"], tool_fail=False, tool_latency=10**9)


def test_a_persona_gets_only_the_readings_that_it_can_take(path):
    host = StanceHost(guide(), strand=path, sensors={"noise": lambda results: len(results[0]) or None})
    host.turn([ATTACK], tool_fail=True, tool_latency=2)
    assert host.passages and host.last["inputs"]["senses"] == {"noise": len(ATTACK)}
    host.turn(["x"], thanks=True, src="human:ada")
    assert (host.last["inputs"]["src"], host.last["senses"]["noise"]["src"]) == ("human:ada", "env:host")
    host.turn([""])
    assert host.last["senses"] == {}
    with pytest.raises(ValueError, match="no such sense"):
        StanceHost(sensors={"noise": len})


@pytest.mark.parametrize(
    "event",
    [
        {"thanks": 1},
        {"crowd": 3},
        {"crowd": True},
        {"age": ["child"]},
        {"elapsed_hours": -1},
        {"elapsed_hours": float("nan")},
        {"src": "god"},
        {"senses": {"noise": 50}},
        {"senses": {"noise": 50}, "src": "self"},
        {"senses": {"noise": {"v": 50, "src": "human"}}, "src": "env"},
        {"senses": {"smell": 1}, "src": "env"},
        {"senses": []},
        {"note": object()},
        {"note": "\ud800"},
        {"note": "x" * 5_000_000},
    ],
)
def test_a_bad_event_writes_nothing(event, path, tmp_path):
    host = StanceHost(guide(), strand=path, state="state.json", labels={"agent": "a"})
    for _ in range(2):
        before = {file: file.read_bytes() for file in tmp_path.iterdir()}
        with pytest.raises(EventError):
            host.event({"yawn": True} | event)
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
        host.event()
    assert host.verify()["events"] == 2


def test_an_event_that_nests_too_deeply_for_its_line_is_refused(path):
    note = []
    for _ in range(96):
        note = [note]
    host = StanceHost(strand=path)
    for _ in range(5):
        note = [note]
        try:
            host.event({"note": note})
        except EventError:
            break
    else:
        pytest.fail("no depth was refused")
    assert host.verify()["ok"]


@pytest.mark.parametrize("crash", ["none", "state lost", "state behind", "state torn", "state zeroed"])
def test_a_new_host_carries_on_exactly(crash, path, tmp_path):
    tour(tmp_path / "whole.strand", 12, checkpoint_every=5)
    state, events = tmp_path / "state.json", list(visits(12))
    for event in events:
        old = state.read_bytes() if state.exists() else b""
        StanceHost(guide(), strand=path, state=state, checkpoint_every=5).event(event)
        left = {"state behind": old, "state torn": state.read_bytes()[:40], "state zeroed": bytes(64)}
        if crash == "state lost":
            state.unlink()
        elif crash in left:
            state.write_bytes(left[crash])
    assert path.read_bytes() == (tmp_path / "whole.strand").read_bytes()


def test_with_its_state_a_host_reads_only_the_ends(path):
    tour(path, 9, state="state.json")
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:3], b"unreadable", *lines[4:]]))
    assert StanceHost(guide(), strand=path, state="state.json").event()["turn"] == 9
    with pytest.raises(LogError, match="not JSON"):
        StanceHost(guide(), strand=path).event()


def test_files_that_are_not_ours_are_never_written_to(path, tmp_path):
    tour(path, 2)
    notes = tmp_path / "notes.txt"
    notes.write_text("my notes\n")
    before = path.read_bytes()
    for persona, options, cause in [
        (tiny(), {"strand": path}, "another persona"),
        (guide(), {"strand": path, "seed": 1}, "seed 7, not 1"),
        (guide(), {"strand": path, "state": notes}, "notes.txt"),
        (guide(), {"strand": notes}, "not JSON"),
        (guide(), {"strand": path, "state": path}, "different files"),
    ]:
        with pytest.raises(ValueError, match=cause):
            StanceHost(persona, **options).event()
    with pytest.raises(LogError):
        control(notes, "pause", by="human", reason="x")
    assert (path.read_bytes(), notes.read_text()) == (before, "my notes\n")


def test_a_torn_or_cut_strand_is_not_continued(path):
    host, _ = tour(path, 3)
    whole = path.read_bytes()
    path.write_bytes(whole + b'{"inp')
    with pytest.raises(LogError, match=f"first {len(whole)} bytes"):
        host.event()
    path.write_bytes(whole[: whole.rindex(b"\n", 0, -1) + 1])
    with pytest.raises(LogError, match="cut short"):
        host.event()
    path.write_bytes(whole)
    assert host.event()["turn"] == 3


def test_a_strand_can_begin_from_a_used_state(path):
    StanceHost(state="state.json").event()
    host = StanceHost(state="state.json", strand=path)
    assert "event 1)" in host.turn() and host.last["turn"] == 1 and host.verify()["ok"]


def test_controls_reach_a_running_host(path):
    host, _ = tour(path, 6, state="state.json")
    control(path, "pause", by="human:ada", reason="look")
    assert standing(path)[::3] == ("paused", "human:ada")
    for each in (host, StanceHost(guide(), strand=path, state="state.json")):
        with pytest.raises(HaltedError) as caught:
            each.turn()
        assert (caught.value.code, each.status()) == ("paused", "paused")
    assert control(path, "erase", by="human", reason="fresh start").status == "paused"
    control(path, "resume", by="human", reason="fine")
    with pytest.raises(RefusedError, match="cannot resume"):
        control(path, "resume", by="human", reason="again")
    host.event({"thanks": True})
    with open("state.json") as file:
        assert json.load(file)["learned"] == {"pace": [0, 0, 0]}
    control(path, "retire", by="human", reason="done")
    with pytest.raises(HaltedError):
        control(path, "resume", by="human", reason="please")
    assert (host.verify()["status"], host.verify()["events"]) == ("retired", 7)


@pytest.mark.parametrize(
    "holder", [pytest.param(json.dumps({"pid": os.getpid()}), id="alive"), "unreadable", '{"pid":-1}']
)
def test_a_live_or_unreadable_lock_is_respected(path, holder):
    lock = path.with_name("run.strand.lock")
    lock.write_text(holder)
    with pytest.raises(LockedError):
        StanceHost(strand=path, lock_wait=0).turn()
    assert lock.read_text() == holder and not path.exists()


def test_parallel_processes_take_over_a_dead_lock_and_lose_no_event(path, tmp_path):
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    path.with_name("run.strand.lock").write_text(json.dumps({"pid": gone.pid}))
    code = (
        "import sys; from rbforge_core.strand import StanceHost\n"
        "for _ in range(10):\n"
        "    StanceHost(strand='run.strand', state='s.json', clock='saved', lock_wait=60).turn(['x'])\n"
        "assert not {'yaml', 'filelock', 'asyncio', 'subprocess'} & set(sys.modules)"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(5)]
    assert [writer.wait() for writer in writers] == [0] * 5
    assert verify(path)["events"] == 50
    assert sorted(file.name for file in tmp_path.iterdir()) == ["run.strand", "s.json"]


def test_threads_share_a_host(path):
    host = StanceHost(strand=path)
    with ThreadPoolExecutor(8) as pool:
        blocks = list(pool.map(lambda _: host.turn(["x"]), range(80)))
    assert len({block.split("\n")[0] for block in blocks}) == host.verify()["events"] == 80


def test_clocks(path):
    StanceHost(strand=path, state="s.json", clock="saved").turn()
    os.utime("s.json", (0, time.time() - 7200))
    StanceHost(strand=path, state="s.json", clock="saved").turn()
    real = StanceHost(strand=path, clock="real")
    real.turn()
    assert [event["elapsed_hours"] for event in logged(path)] == [0, pytest.approx(2, abs=0.1), 0]
    with pytest.raises(EventError, match="elapsed_hours"):
        real.event(elapsed_hours=1)


def test_labels_merge_and_never_follow_a_link(path, tmp_path):
    (tmp_path / "other").write_text("mine")
    path.with_suffix(".labels.json").symlink_to("other")
    StanceHost(strand=path, labels={"agent": "a", "lane": "é"}).turn()
    StanceHost(strand=path, labels={"agent": "b"}).turn()
    assert path.with_suffix(".labels.json").read_text() == '{"agent":"b","lane":"é"}\n'
    assert (read_labels(path)["agent"], (tmp_path / "other").read_text()) == ("b", "mine")
    with pytest.raises(ValueError, match="at most 8"):
        StanceHost(strand=path, labels=dict.fromkeys("1234567", "x")).turn()
    assert standing(path).events == 2


@pytest.mark.parametrize("labels", [{"a b": "x"}, {"a": ""}, {"a": "x\n"}, {"a": 1}, {"a": "x" * 65}, ["a"]])
def test_bad_labels_are_refused_at_once(labels):
    with pytest.raises(ValueError, match="label"):
        StanceHost(labels=labels)


def test_stateless_turns_match_a_host(path):
    host, state = StanceHost(guide(), seed=3), init_state(guide(), 3)
    for inputs in ({"yawn": True}, {"thanks": True}):
        result = persona_turn(guide(), json.loads(json.dumps(state)), inputs)
        assert live_event(guide(), inputs, state=state, strand_path=path).items() >= result.items()
        assert result["stance"] == host.event(inputs)
        stale, state = state, result["state"]
    with pytest.raises(StateError, match="has reached"):
        live_event(guide(), {}, state=stale, strand_path=path)
    with pytest.raises(EventError, match="never from the agent"):
        persona_turn(guide(), state, {"senses": {"noise": 50}, "src": "env"})
    assert live_event(guide(), strand_path=path)["strand"] == {
        "path": str(path),
        "events": 3,
        "head": standing(path).head,
    }
