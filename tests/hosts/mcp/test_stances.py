import json
import os
from pathlib import Path

import pytest

from rbforge_core.hosts.mcp import stances
from rbforge_core.strand import StanceHost
from rbforge_core.strand.persona.default import DEFAULT_PERSONA
from rbforge_core.workspace import Workspace
from tests.support import SAVED_FORMS, saved_as


def call(tool, fails=False, memory="space/memory.rbmem", **arguments):
    answer, failed = stances.call(Workspace(memory), stances.BY_NAME[f"probbit_{tool}"], arguments)
    assert failed == fails, answer
    return answer["error"]["message"] if failed else answer


@pytest.fixture(autouse=True)
def _workspace():
    Path("space").mkdir()


def test_state_is_passed_back_and_a_strand_verifies():
    state = call("persona_init", persona=DEFAULT_PERSONA, seed=3)
    turn = call("persona_turn", state=state, inputs={}, persona=None)
    first = call("live_event", seed=3, strand_path="logs/a.strand")
    assert first["stance"] == turn["stance"]
    assert call("live_event", state=first["state"], strand_path="logs/a.strand")["strand"]["events"] == 2
    assert call("live_verify", strand_path="logs/a.strand")["ok"]
    text = Path("space/logs/a.strand").read_text()
    assert call("live_verify", strand=text.replace('"n":1', '"n":5'))["ok"] is False


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_persona_file_is_read_however_it_was_saved(form):
    path = saved_as(form, json.dumps(DEFAULT_PERSONA, indent=1), Path("space/p.json"))
    assert call("persona_init", persona_path=str(path.absolute())) == call("persona_init")


def test_an_agent_cannot_grade_itself_or_write_its_hosts_strand():
    assert "never from the agent" in call("live_event", True, event={"senses": {"security": False}})
    StanceHost(strand="space/s.strand", labels={"host": "Claude Code"}).turn()
    assert "kept by Claude Code" in call("live_event", True, strand_path="s.strand")
    assert call("live_verify", strand_path="s.strand")["events"] == 1


def test_bad_arguments_are_named():
    assert "state" in call("persona_turn", True)
    assert "seed" in call("persona_init", True, seed="x")
    assert "not both" in call("persona_init", True, persona={}, persona_path="p.json")
    assert "either" in call("live_verify", True)
    assert "cannot read" in call("persona_init", True, persona_path="missing.yaml")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../out.strand", "outside"),
        ("../space-2/out.strand", "outside"),
        ("up/out.strand", "outside"),
        ("dangling.strand", "outside"),
        ("memory.strand", "memory file"),
        ("hard.strand", "memory file"),
        ("notes.txt", "ends in .strand"),
        ("soft.strand", "ends in .strand"),
        ("pipe.strand", "not a regular file"),
        ("state/x.strand", "state folder"),
        ("a\0.strand", "cannot be a path"),
        ("x" * 5000 + ".strand", "too long"),
        ("other.strand", "other.strand"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_strand_path_can_harm_no_other_file(path, cause, monkeypatch):
    monkeypatch.setenv("RBFORGE_HOME", "space/state")
    for name, text in {"memory.strand": "", "notes.txt": "", "other.strand": "not a strand\n"}.items():
        Path("space", name).write_text(text)
    for name, target in {"up": "..", "dangling.strand": "../out.strand", "soft.strand": "notes.txt"}.items():
        Path("space", name).symlink_to(target)
    os.link("space/memory.strand", "space/hard.strand")
    os.mkfifo("space/pipe.strand")

    def sizes():
        return {entry.path: entry.stat(follow_symlinks=False).st_size for entry in os.scandir("space")}

    before = sizes()
    assert cause in call("live_event", True, "space/memory.strand", strand_path=path)
    assert sizes() == before and os.listdir() == ["space"]


def test_reading_is_confined_too(tmp_path):
    Path("p.json").write_text(json.dumps(DEFAULT_PERSONA))
    assert "outside" in call("persona_init", True, persona_path=str(tmp_path / "p.json"))
    assert "outside" in call("live_verify", True, strand_path="../a.strand")
    assert "ends in" in call("persona_init", True, persona_path=".env")
