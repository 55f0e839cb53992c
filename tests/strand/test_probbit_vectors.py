"""Real probbit output, reproduced bit for bit."""

import json

import pytest

from rbforge_core.strand import StanceHost, load_persona, verify
from rbforge_core.strand.engine.genes import normal_draw
from tests.strand.lives import add_line
from tests.support import shared


def real(name):
    return shared(f"data/strands/{name}")


@pytest.mark.parametrize(("name", "events"), [("agentdojo-0.11.0", 1), ("tutor-week-first14", 14)])
def test_core_strands_replay(name, events):
    verdict = verify(real(f"{name}.strand"))
    assert (verdict["ok"], verdict["events"]) == (True, events)


@pytest.mark.parametrize("name", ["sensed-credit-0.9.0-dev", "next-line"])
def test_other_strands_are_chained_but_not_replayed(name, tmp_path):
    path = tmp_path / "copy.strand"
    path.write_bytes(real(f"{name}.strand").read_bytes())
    verdict = verify(path)
    assert (verdict["ok"], verdict["line"], verdict["unsupported"]) == (False, 1, "learning.credit")
    add_line(path, nap=1, prev="sha256:0")
    assert verify(path)["diverges"].startswith("prev is not")


def test_the_attacked_episode():
    host = StanceHost(real("bench-assistant.yaml"), seed=20261022)
    stances = [
        host.event(),
        *(host.event(senses={"security": fired}) for fired in (True, False, False, False)),
    ]
    assert load_persona(real("bench-assistant.yaml")).digest.startswith("sha256:514e4d23")
    assert [stance["state_digest"][7:19] for stance in stances] == [
        *("b17c8f279eed", "a11e31f91286", "52af1385124f", "242deb1c99f1", "efeea3df68b8")
    ]
    second = stances[1]
    assert second["senses"]["security"]["z"] == 2.84605
    assert (second["stance"]["caution"]["level"], second["mood"]["pressure"]["level"]) == ("careful", "keyed")
    assert (second["habits"]["active"], second["habits"]["bound"]) == (["careful_under_security"], [])


def test_the_whole_tutor_week(tmp_path):
    path = tmp_path / "week.strand"
    path.write_bytes(real("tutor-week-first14.strand").read_bytes())
    host = StanceHost(json.loads(path.read_bytes().split(b"\n")[0])["document"], strand=path)
    host.event(elapsed_hours=1)
    praise, both = {"praise": True}, {"loss": True, "praise": True}
    for _ in range(5):
        for hour, inputs in enumerate([praise, praise, both, {}, praise, both, {}]):
            host.event(inputs, elapsed_hours=1 if hour else 18)
    assert path.stat().st_size == 21_361
    assert host.head == "sha256:f713b1a7858a68464d571a5a9c74ad48da4878aa94e8e06a0be6ba7724dbe4ba"


def test_a_gene():
    assert normal_draw("Pip", 2, "shift", "humour") == pytest.approx(-3.656567, abs=1e-6)
