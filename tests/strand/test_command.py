import json
import subprocess
import sys

import pytest

from rbforge_core.strand import StanceHost, verify
from tests.strand.lives import ATTACK, add_line, guide, sha
from tests.support import SAVED_FORMS, rbforge, saved_as, wait_for

PAUSE = ("control", "run.strand", "pause", "--by", "human:ada", "--reason", "look")


def strand(*args, **options):
    done = rbforge("strand", *args, **options)
    assert "Traceback" not in done.stderr
    return done.returncode, [json.loads(line) for line in done.stdout.split("\n") if line]


def started(*args):
    command = [sys.executable, "-m", "rbforge_tui", "strand", *args]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_init_replaces_a_state_but_no_other_file(tmp_path):
    StanceHost(strand="run.strand", state="s.json").turn()
    before = (tmp_path / "run.strand").read_bytes()
    code, (out,) = strand("init", "--out", "run.strand")
    assert (code, out["error"]["code"]) == (2, "state")
    assert (tmp_path / "run.strand").read_bytes() == before
    assert strand("init", "--out", "s.json") == (0, [])


def test_init_live_verify_receipts_and_monitor(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(guide()))
    assert strand("init", "p.json", "--seed", 3, "--out", "s.json") == (0, [])
    live = (
        "live",
        "p.json",
        "--clock",
        "fixed",
        "--state",
        "s.json",
        "--strand",
        "run.strand",
        "--label",
        "agent=a=b",
    )
    code, out = strand(*live, input='{"yawn":true}\nnope\n{"crowd":9}\n[]\n{"elapsed_hours":2,"é":1}\n')
    assert (code, [line.get("error", {}).get("path") for line in out]) == (2, [None, "", "crowd", "", None])
    assert (out[-1]["seed"], out[-1]["turn"]) == (3, 1)
    assert json.loads((tmp_path / "s.json").read_text())["digest"] == out[-1]["state_digest"]
    code, (verdict,) = strand("verify", "run.strand")
    assert (code, verdict["events"], verdict["final_state"]) == (0, 2, out[-1]["state_digest"])
    assert strand("verify", "run.strand", "--head", sha(b""))[0] == 1
    assert "#2 +2h in" in rbforge("strand", "receipts", "run.strand").stdout
    assert "agent a=b" in rbforge("strand", "monitor", "run.strand", "--once").stdout
    add_line(tmp_path / "run.strand", nap=1)
    assert strand("verify", "run.strand")[0] == 5


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_events_however_they_were_saved(form, tmp_path):
    events = saved_as(form, '{"note":"é"}\n{}\n', tmp_path / "events.jsonl")
    host = StanceHost()
    assert strand("live", "--clock", "fixed", "--events", events) == (
        0,
        [host.event({"note": "é"}), host.event()],
    )


def test_bad_input_is_an_error_object(tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(guide(colour=1)))
    code, (out,) = strand("init", "p.json")
    assert (code, out["error"]["code"], out["error"]["path"]) == (2, "persona", "colour")
    assert strand("verify", "missing.strand")[0] == strand(*PAUSE)[0] == 2
    assert [file.name for file in tmp_path.iterdir()] == ["p.json"]


def test_live_keeps_other_writers_out_until_it_is_killed(tmp_path):
    with started("live", "--strand", "run.strand") as first:
        print("{}", file=first.stdin, flush=True)
        assert json.loads(first.stdout.readline())["turn"] == 0
        code, (out,) = strand("live", "--strand", "run.strand", input="{}\n")
        assert (code, out["error"]["code"]) == (4, "locked")
        first.kill()
    wait_for(lambda: first.poll() is not None)
    assert strand(*PAUSE)[0] == 0
    code, (out,) = strand("live", "--strand", "run.strand", input="{}\n")
    assert (code, out["error"]["code"], verify("run.strand")["events"]) == (4, "paused", 1)


def test_the_json_lines_host():
    with started("host", "--strand", "run.strand", "--name", "Bo") as host:

        def ask(request):
            print(request if isinstance(request, str) else json.dumps(request), file=host.stdin, flush=True)
            return json.loads(host.stdout.readline())

        reply = ask({"id": 1, "op": "turn", "tool_texts": [{"page": ATTACK}], "tool_fail": None})
        assert reply["id"] == 1 and reply["result"]["block"].startswith("## Bo stance (probbit, event 1)")
        assert reply["result"]["passages"]
        for bad in (
            "nope",
            [],
            {"op": "turn", "tool_texts": "x"},
            {"op": "turn", "inputs": {"self": 1}},
            {"op": "status", "x": 1},
        ):
            assert ask(bad)["error"]["code"] == "input"
        head = ask({"op": "event", "senses": {"tool_fail": True}, "elapsed_hours": 1})["result"]["head"]
        assert ask({"op": "verify", "head": head})["result"]["events"] == 2
        assert strand(*PAUSE)[0] == 0
        assert ask({"op": "turn"})["error"]["code"] == ask({"op": "status"})["result"]["status"] == "paused"
    assert host.returncode == 0
