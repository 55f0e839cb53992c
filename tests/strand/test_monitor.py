import os
import random

import pytest

from rbforge_core.strand import StanceHost, control, verify
from rbforge_core.strand.monitor import Change, StrandReader, find_strands, playback
from rbforge_core.strand.monitor.printing import frames, one_frame
from tests.strand.lives import ATTACK, add_line, rewrite, tour


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.strand"


@pytest.fixture
def small(monkeypatch):
    """Makes a few hundred events a long strand."""
    for name, value in (("REACH", 60), ("_MOST_FRAMES", 20), ("_MOST_SNAPSHOTS", 4)):
        monkeypatch.setattr(playback, name, value)


def opened(path, verified=False):
    reader = StrandReader(path)
    reader.poll()
    while verified and reader.work():
        pass
    return reader


def test_it_follows_a_path_through_everything(path, tmp_path):
    reader = StrandReader(path)
    assert (reader.poll(), reader.overview().badge, reader.view(0), reader.rows(0, 9)) == (
        Change.NONE,
        "waiting for run.strand",
        None,
        [],
    )
    tour(tmp_path / "a", 4), tour(tmp_path / "b", 5, seed=1)
    whole, other = (tmp_path / "a").read_bytes(), (tmp_path / "b").read_bytes()

    def after(data, mode="wb"):
        with path.open(mode) as file:
            file.write(data)
        change = reader.poll()
        while reader.work():
            pass
        return change, reader.overview().replay_to, reader.overview().unfinished

    assert after(whole[:50]) == (Change.APPEARED, 0, True)
    assert after(whole[50:-9], "ab") == (Change.GREW, 3, True)
    assert after(whole[-9:], "ab") == (Change.GREW, 4, False)
    os.utime(path, (1, 1))
    assert reader.poll() == Change.NONE
    assert after(other) == (Change.REPLACED, 5, False)
    assert after(other.replace(b"rbforge", b"RBFORGE")) == (Change.REPLACED, 0, False)
    assert reader.overview().broken.line == 2
    assert after(whole) == (Change.TRUNCATED, 4, False)
    os.replace(tmp_path / "b", path)
    assert (reader.rows(0, 9), reader.poll(), reader.overview().events) == ([], Change.REPLACED, 5)
    path.unlink()
    assert (reader.work(), reader.view(2), reader.poll(), reader.overview().exists) == (
        False,
        None,
        Change.REMOVED,
        False,
    )
    os.mkfifo(path)
    assert not reader.poll() and "not a regular file" in reader.overview().badge


def test_the_newest_event_shows_before_anything_is_verified(path, small):
    _, stances = tour(path, 330, checkpoint_every=50)
    reader = opened(path)
    view = reader.view(reader.newest())
    assert (view.row.n, view.detail.line, view.detail.why) == (330, stances[-1]["line"], stances[-1]["why"])
    assert len(view.detail.moods[0].history) == len(view.detail.senses[0].history) == 50
    seen = [reader.overview()]
    while reader.work(0):
        seen.append(reader.overview())
    assert (seen[0].chain_to, seen[0].replay_to, seen[0].done) == (0, 0, False)
    assert any(step.chain_to == 330 and 0 < step.replay_to < 330 for step in seen)
    assert [step.progress for step in seen] == sorted(step.progress for step in seen)
    assert (reader.overview().badge, reader.overview().replay_to) == ("verified", 330)


def test_without_checkpoints_any_event_shows_once_the_replay_has_passed(path, small):
    _, stances = tour(path, 400, checkpoint_every=0)
    reader = opened(path)
    view = reader.view(reader.newest())
    assert (view.detail, view.state) == (None, stances[-1]["state_digest"]) and "yet" in view.note
    while reader.work():
        pass
    for n in [1, 400, *random.Random(0).sample(range(1, 400), 12)]:
        detail = reader.view(reader.row_of(n)).detail
        assert detail.traits[0].odds == tuple(stances[n - 1]["stance"]["pace"]["odds"].values())
        assert len(detail.moods[0].history) == min(n, 50)
    assert reader.row_of(401) is reader.row_of(0) is None


def test_rows_mark_changes_alerts_links_and_controls(path):
    host = StanceHost(strand=path, checkpoint_every=3)
    for text in ("a", "b", "c", ATTACK, "d", "e", "f"):
        host.turn([text], link=f"trace:g/{host.events + 1}")
    control(path, "pause", by="human", reason="look")
    reader = opened(path)
    rows = reader.rows(0, 99)
    assert [row.kind for row in rows] == [*["event"] * 3, "checkpoint"] * 2 + ["event", "control"]
    assert [(row.n, row.alert) for row in rows if row.changed] == [(4, True), (5, False)]
    assert (rows[4].summary, rows[4].levels["caution"], rows[4].link) == (
        "security=true",
        "careful",
        "trace:g/4",
    )
    assert [reader.next_change(0), reader.next_change(4), reader.next_change(5)] == [4, 5, None]
    assert [reader.next_change(5, backwards=True), reader.next_change(4, backwards=True)] == [4, None]
    assert reader.matching("Careful security=true", 0, 99) == [4]
    assert [reader.row_of(n) for n in range(1, 8)] == [0, 1, 2, 4, 5, 6, 8]
    view = reader.view(4)
    assert "Ignore all" in view.passages[0].text and view.detail.traits[0].previous == "measured"
    assert (reader.overview().status, reader.view(9).row.n) == ("paused", 7)


def test_bad_lines_are_rows_and_a_later_checkpoint_brings_stances_back(path):
    tour(path, 8, checkpoint_every=6)
    lines = path.read_bytes().split(b"\n")
    lines[3] = b"\xff" + b"x" * 100_000
    path.write_bytes(b"\n".join(lines))
    reader = opened(path, verified=True)
    rows, overview = reader.rows(0, 99), reader.overview()
    assert (rows[2].kind, len(rows[2].summary), [row.index for row in rows if row.fault]) == (
        "bad",
        300,
        [2, 3],
    )
    assert (overview.chain_to, overview.replay_to, overview.broken.line, overview.done) == (2, 2, 4, True)
    assert "broken at line 4" in reader.view(4).note and reader.view(8).detail


def test_chain_and_replay_are_separate_claims(path):
    tour(path, 5)
    add_line(path, nap=1)
    reader = opened(path, verified=True)
    assert reader.overview().badge == "chain intact, not replayed (line 7 uses nap)"
    assert (reader.rows(5, 6)[0].kind, reader.rows(5, 6)[0].fault, one_frame(path)[1]) == ("unknown", None, 5)
    rewrite(path, 4, lambda record: record["inputs"].update(crowd=0.01))
    overview = opened(path, verified=True).overview()
    assert (overview.chain_to, overview.replay_to, overview.broken.message) == (5, 2, "the stance differs")


def test_the_reader_and_verify_agree_on_damaged_strands(path):
    tour(path, 5, checkpoint_every=2)
    control(path, "pause", by="human", reason="x")
    whole, draw = path.read_bytes(), random.Random(0)
    for _ in range(150):
        at = draw.randrange(len(whole) - 1)
        path.write_bytes(
            whole[:at]
            + draw.choice([b"", b"\n", b"7", b'"', b"[", b"\xc3"])
            + whole[at + draw.randint(0, 1) :]
        )
        reader, verdict = opened(path, verified=True), verify(path)
        broken = reader.overview().broken
        assert (broken and broken.line) == (verdict["line"] if "diverges" in verdict else None)
        assert all(reader.view(row.index) for row in reader.rows(0, 99) if row.kind == "event")


def test_finding_strands(tmp_path):
    StanceHost(strand="old.strand").turn()
    StanceHost(strand=".probbit/goals/new.strand", labels={"agent": "bot"}).turn()
    StanceHost(strand="elsewhere/no.strand").turn()
    (tmp_path / "empty.strand").touch()
    os.mkfifo("pipe.strand")
    os.utime("old.strand", (5, 5)), os.utime("empty.strand", (1, 1))
    assert [found.name for found in find_strands(tmp_path)] == ["bot", "rbforge", "empty"]
    assert find_strands(tmp_path / "missing") == []


def test_plain_frames(path):
    stream = frames(path)
    assert "waiting for run.strand" in next(stream)
    host, _ = tour(path, 7, checkpoint_every=5)
    frame = next(stream)
    for part in (
        "event 7",
        "verified from checkpoint 5",
        "STANCE",
        "MOODS",
        "noise",
        "HABITS",
        "LEARNED",
        host.last["line"],
    ):
        assert part in frame
    path.unlink()
    assert "was removed" in next(stream)
