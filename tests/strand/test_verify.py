import codecs
import io
import shlex
import sys

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.strand import StanceHost, control, receipts, verify, verify_text
from rbforge_core.strand.canonical import digest
from rbforge_core.strand.engine.state import with_digest
from rbforge_core.strand.log import lines
from rbforge_core.strand.log.receipts import receipt_lines
from tests.strand.lives import add_line, rewrite, sha, tiny, tour


@pytest.fixture
def path(tmp_path):
    """Lines: header, events 1-3, checkpoint, event 4, pause, resume, event 5."""
    path = tmp_path / "a.strand"
    host, _ = tour(path, 4, checkpoint_every=3)
    control(path, "pause", by="human", reason="lunch \u2028 break")
    control(path, "resume", by="env:timer", reason="back")
    host.event({"thanks": True})
    return path


def head_of(path):
    return sha(path.read_bytes().split(b"\n")[-2])


def test_a_sound_strand(path):
    verdict = verify(path, head=head_of(path)[7:].upper())
    expected = {"ok": True, "events": 5, "persona": "Guide", "seed": 7, "last_line": head_of(path)}
    assert verdict.items() >= (expected | {"checkpoints": 1, "controls": 2, "status": "active"}).items()
    assert verdict["normals"]["noise"]["n"] == 4
    assert verdict["normals"]["noise"]["max_move_50"] > 0


def test_a_mark_and_crlf_change_nothing_and_can_be_continued(path):
    before = verify(path)
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert verify(path) == before
    assert tour(path, 1)[0].verify()["events"] == 6


def test_with_a_head_every_edited_byte_is_caught_in_its_own_line(tmp_path):
    path = tmp_path / "a.strand"
    mood = {"id": "m", "levels": ["low", "high"], "half_life_hours": 1}
    inputs = [{"id": "lift", "kind": "flag", "default": True, "effects": {"m": 1}}]
    host = StanceHost(tiny(moods=[mood], inputs=inputs), state="s.json")
    host.event()
    host = StanceHost(host.persona, state="s.json", strand=path, checkpoint_every=2)
    host.event({"note": True}), host.event()
    control(path, "pause", by="human", reason="why")
    head, text = control(path, "resume", by="human", reason="ok").head, path.read_text()
    for at, character in enumerate(text):
        line = text.count("\n", 0, at) + 1
        verdict = verify_text(text[:at] + chr(ord(character) ^ 1) + text[at + 1 :], head=head)
        assert verdict["line"] == line, (at, verdict)
        assert "diverges" in verdict


def test_only_a_head_shows_a_cut_or_grown_tail(path):
    head, whole = head_of(path), path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"\n", 0, -1) + 1])
    assert verify(path)["ok"]
    assert "cut" in verify(path, head=head)["diverges"]
    assert verify_text(whole.decode(), head=head_of(path))["line"] == 9
    with pytest.raises(InputError, match="64 hex"):
        verify(path, head="abc")


def test_a_removed_event_is_not_blamed_on_the_line_before(path):
    lines = path.read_text().splitlines(keepends=True)
    assert verify_text("".join([lines[0], *lines[2:]]), head=head_of(path))["line"] == 2


@pytest.mark.parametrize("at", ["2026-13-01T00:00:00Z", "2026-02-30T00:00:00Z", "2026-01-01T25:00:00Z"])
def test_a_control_needs_a_time_that_exists(path, at):
    with pytest.raises(InputError, match="UTC time"):
        control(path, "erase", by="human", reason="why", at=at)


def test_a_writer_never_advises_cutting_a_whole_line(path):
    text = path.read_text()
    for data, advice in ((text[:-1].encode(), "add the newline"), (text.encode("utf-16"), "not UTF-8")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=advice):
            control(path, "erase", by="human", reason="why")


def test_a_line_still_being_written_is_named_and_not_counted(path):
    text = path.read_text()
    assert verify_text(text[:-20]).items() >= {"ok": True, "events": 4, "unfinished_line": 9}.items()
    assert verify_text(text[:-1])["events"] == 5
    assert verify_text(text[:-1] + "x")["line"] == 9


@pytest.mark.parametrize(
    ("line", "change", "message"),
    [
        (1, lambda r: r.update(probbit_strand=2), "not a probbit strand"),
        (1, lambda r: r["document"].update(traits=1), "the persona document: traits"),
        (1, lambda r: r["document"].update(comment=""), "the persona digest does not match"),
        (1, lambda r: r["state"].update(turn=3), "the initial state"),
        (1, lambda r: r.update(seed=1), "the header is not as written"),
        (3, lambda r: r.update(n=3), "n is not 2"),
        (3, lambda r: r["inputs"].update(crowd=0.01), "the stance differs"),
        (3, lambda r: r["inputs"].update(crowd="x"), "the event is refused"),
        (3, lambda r: r.update(state="sha256:0"), "the state differs"),
        (9, lambda r: r["inputs"].pop("elapsed_hours"), "the line differs"),
        (3, lambda r: r["inputs"].update(crowd=1.0), "not canonical JSON"),
        (5, lambda r: r["stance"].update(line=""), "the checkpoint's state or stance differs"),
        (7, lambda r: r.update(control="resume"), "control line: cannot resume"),
        (7, lambda r: r.update(by="self"), "control line: by"),
    ],
)
def test_a_forged_line_with_a_mended_chain(path, line, change, message):
    rewrite(path, line, change)
    verdict = verify(path)
    assert (verdict["line"], verdict["diverges"][: len(message)]) == (line, message)


def test_an_event_cannot_follow_a_pause(path):
    rewrite(path, 8, lambda record: record.update(control="erase"))
    assert verify(path) == {"ok": False, "line": 9, "diverges": "an event while the strand is paused"}


@pytest.mark.parametrize(
    "junk",
    [b"", b"[1]", b"\xff", b"[" * 100_000, b'{"a":"\\ud800"}', b'{"a":1e999}', b"9" * 5000, b" " * 20_000],
)
def test_junk_is_a_verdict(path, junk, monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_LOG_LINE", "200KB" if junk.strip() else "10KB")
    path.write_bytes(path.read_bytes() + junk + b"\n")
    assert (verify(path)["line"], verify(path)["diverges"][:8]) == (10, "not JSON")
    path.write_bytes(junk)
    assert verify(path)["line"] == 1


def test_a_newer_line_is_unsupported_unless_the_chain_breaks_later(path):
    add_line(path, nap={"rho": 0.5})
    assert verify(path).items() >= {"ok": False, "line": 10, "unsupported": "nap"}.items()
    add_line(path, nap=1, prev="")
    assert verify(path)["line"] == 11


def test_a_state_from_a_newer_engine_is_unsupported(tmp_path):
    path = tmp_path / "a.strand"
    StanceHost(strand=path).verify()
    rewrite(path, 1, lambda record: record.update(state=with_digest(record["state"] | {"appetite": 1})))
    assert verify(path)["unsupported"] == "state.appetite"


def test_from_a_checkpoint_earlier_lines_are_trusted(path):
    sound = verify(path, from_checkpoint=True)
    assert (sound["from_checkpoint"], sound["final_state"]) == (3, verify(path)["final_state"])
    rewrite(path, 2, lambda record: record["inputs"].update(crowd=0.01))
    assert (verify(path)["line"], verify(path, from_checkpoint=True)["ok"]) == (2, True)
    rewrite(path, 6, lambda record: record["inputs"].update(crowd=0.01))
    assert verify(path, from_checkpoint=True)["line"] == 6


def test_another_engine_may_name_another_tier_and_gets_the_doubt_over_ties(tmp_path):
    path = tmp_path / "a.strand"
    stance = StanceHost(tiny(traits=[{"id": "a", "levels": ["low", "high"]}]), strand=path).event()
    stance["engine"]["tier"] = "frontier"
    rewrite(path, 2, lambda record: record.update(stance=digest(stance)))
    assert verify(path)["diverges"] == "the stance differs"
    rewrite(path, 1, lambda record: record.update(engine="probbit 0.15.0"))
    assert verify(path)["ok"]
    rewrite(path, 2, lambda record: record.update(stance=""))
    assert "exact ties" in verify(path)["diverges"]


@pytest.mark.parametrize(("answer", "ok"), [('{"ok":true,"verified_by":"probbit 9"}', True), ("oops", False)])
def test_an_installed_probbit_is_asked_about_what_we_cannot_replay(path, tmp_path, monkeypatch, answer, ok):
    program = tmp_path / "stand-in"
    check = "assert sys.argv[1:3] == ['live', 'verify'] and 'nap' in open(sys.argv[3]).read()"
    command = shlex.join([sys.executable, "-c", f"import sys\n{check}\nprint({answer!r})"])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PROBBIT_BIN", str(program))
    assert verify(path)["verified_by"].startswith("rbforge")
    add_line(path, nap=1)
    for verdict in (verify(path), verify_text(path.read_text())):
        assert (verdict["ok"], verdict.get("verified_by")) == (ok, f"probbit 9 ({program})" if ok else None)


def test_receipts_list_events_past_controls_and_stop_at_a_difference(path):
    report = receipts(path)
    assert ([event["n"] for event in report["events"]], report["skipped"], report["all_match"]) == (
        [1, 2, 3, 4, 5],
        3,
        True,
    )
    rewrite(path, 3, lambda record: record["inputs"].update(note="\x1b[2J\u202e"))
    report = receipts(path)
    assert ([event["matches"] for event in report["events"]], report["all_match"]) == ([True, False], False)
    text = "\n".join(receipt_lines(report))
    assert "DIFFERS" in text and "<U+202E>" in text and "chain: broken at line 3" in text


@pytest.mark.parametrize("block", [1, 2, 3, 7, 64])
def test_reading_backwards_across_blocks(block, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK", block)
    data = b"ab1\n\nab2\r\nxab\nab\nab" + b"3" * 20
    every = list(lines.lines_from(io.BytesIO(data)))
    for opening in (b"", b"ab"):
        wanted = [line for line in reversed(every) if line.text.startswith(opening)]
        assert list(lines.lines_back(io.BytesIO(data), len(data), opening)) == wanted
        assert list(lines.lines_back(io.BytesIO(data), every[-1].start, opening)) == wanted[1:]
