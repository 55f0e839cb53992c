import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from rbforge_core.base.errors import InputError, RefusedError
from rbforge_core.hosts.batch.batch import Batch
from rbforge_core.hosts.batch.cores import LocalExecutor
from rbforge_core.workspace import Workspace
from tests.hosts.batch.batches import marking_tool, marks, permit_check, results, start, write_batch
from tests.support import SAVED_FORMS, rbforge, saved_as, wait_for
from tests.tools.making import forged, queued


def run_batch(name="measure", path="in.jsonl", *, after=None, executor=None, trial=False, **options):
    """`after` is called with the results so far and the event that stops the batch."""
    given, stop = [], threading.Event()

    def give(line):
        given.append(json.loads(line))
        if after:
            after(given, stop)

    with closing(executor or LocalExecutor(1 if after else 3)) as cores:
        check = permit_check(name, trial)
        return given, Batch(check, path, cores).run(give, stop=stop, **options)


def stop_at(count):
    return lambda given, stop: len(given) == count and stop.set()


def leftovers():
    db = Workspace().registry.ledger.db
    return len(db.rows("SELECT 1 FROM batches UNION ALL SELECT 1 FROM batch_lines"))


def test_results_keep_the_inputs_order_and_bad_lines_keep_their_places():
    forged(body="import time\n    time.sleep(0.3 * (text == 'slow'))\n    return {'n': 8 // len(text)}")
    lines = [b'{"text": "slow"}', b"{oops", b"", b"[1]", b'{"text": 5}', b'{"text": ""}', b'"\xff"']
    lines += [b"[" * 500 + b"]" * 500, b'{"text": NaN}', b'{"text": "\\ud800\\u001b"}']
    Path("in.jsonl").write_bytes(b"\n".join(lines))
    done = rbforge("run", "measure", "--batch", "in.jsonl")
    found = results(done.stdout)
    assert [one["line"] for one in found] == [1, 2, 4, 5, 6, 7, 8, 9, 10]
    assert [one["result"] for one in found if one["ok"]] == [{"n": 2}, {"n": 4}]
    causes = ["line 2 is not JSON", "JSON object", "text", "ZeroDivision", "UTF-8", "nesting", "finite"]
    assert all(cause in one["error"] for cause, one in zip(causes, found[1:-1], strict=True))
    assert done.returncode == 1
    assert "done: 9 of 9 lines, 7 failed" in done.stderr
    assert Workspace().past_run(found[0]["run_id"]).result == {"n": 2}
    assert not leftovers()


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_however_the_file_was_saved(form, tmp_path):
    forged()
    path = saved_as(form, '{"text": "é"}\n{"text": "ab"}\n', tmp_path / "in.jsonl")
    assert [one["result"]["length"] for one in run_batch(path=path)[0]] == [1, 2]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_named_as_the_cause(indent):
    forged()
    Path("in.jsonl").write_text(json.dumps([{"text": "a"}], indent=indent))
    assert "one JSON object on each line" in run_batch()[0][0]["error"]


def test_a_line_over_the_limit_costs_only_itself(monkeypatch):
    forged()
    monkeypatch.setenv("RBFORGE_LIMIT_ARGUMENTS", "1KB")
    found, _ = run_batch(path=write_batch(["a", "b" * 5000, "cc"]))
    assert [one["ok"] for one in found] == [True, False, True]
    assert "RBFORGE_LIMIT_ARGUMENTS" in found[1]["error"]


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["measure", "--batch", "empty.jsonl"], 0, "0 of 0 lines"),
        (["measure", "--batch", "absent.jsonl"], 2, "cannot read absent.jsonl"),
        (["mesure", "--batch", "empty.jsonl"], 1, "did you mean measure"),
        (["measure", "--batch", "empty.jsonl", "--args", "{}"], 2, "the file's lines"),
        (["measure", "--restart"], 2, "for --batch"),
    ],
)
def test_usage(args, code, words):
    forged()
    Path("empty.jsonl").touch()
    done = rbforge("run", *args)
    assert (done.returncode, done.stdout) == (code, "")
    assert words in done.stderr


def test_runs_overlap():
    marking_tool()
    write_batch(["hold1", "hold2", "hold3", "last"])
    release = threading.Thread(target=lambda: (wait_for(lambda: len(marks()) == 3), Path("out/go").touch()))
    release.start()
    assert [one["ok"] for one in run_batch("mark")[0]] == [True] * 4
    release.join()


def test_a_pipe_is_answered_line_by_line_and_can_be_stopped_while_it_is_open():
    forged()
    with start("run", "measure", "--batch", "-", stdin=subprocess.PIPE) as batch:
        for text in ("a", "bb"):
            print(json.dumps({"text": text}), file=batch.stdin, flush=True)
            assert json.loads(batch.stdout.readline())["result"] == {"length": len(text)}
        batch.send_signal(signal.SIGINT)
        assert batch.wait(30) == 1
        assert batch.stderr.read().splitlines()[-1].startswith("stopped: 2 lines")
    assert not leftovers()


def test_a_reader_that_leaves_ends_the_batch_quietly():
    forged()
    with start("run", "measure", "--batch", write_batch(["a"] * 5000)) as batch:
        batch.stdout.readline()
        batch.stdout.close()
        assert batch.wait(30) == 1
        assert "Traceback" not in batch.stderr.read()
    assert Workspace().tool("measure").metrics.usage_count < 1000


def test_a_killed_batch_is_continued_and_no_granted_line_runs_twice():
    marking_tool()
    texts = ["a", "b", "hold", "c", "d"]
    command = ["run", "mark", "--batch", write_batch(texts), "--jobs", 1]
    with start(*command) as batch:
        wait_for(lambda: "hold" in marks())
        with pytest.raises(RefusedError, match="already running"):
            run_batch("mark")
        batch.kill()
    done = rbforge(*command)
    assert "continuing: 3 lines" in done.stderr
    found = results(done.stdout)
    assert [one["outcome"] for one in found] == ["ok", "ok", "unknown", "ok", "ok"]
    assert [one["line"] for one in found] == [1, 2, 3, 4, 5]
    assert marks() == texts
    assert Workspace().past_run(found[2]["run_id"]).outcome == "unknown"
    assert not leftovers()


def test_ctrl_c_lets_a_granted_run_end():
    marking_tool()
    command = ["run", "mark", "--batch", write_batch(["hold", *map(str, range(200))]), "--jobs", 1]
    with start(*command, start_new_session=True) as batch:
        wait_for(marks)
        os.killpg(batch.pid, signal.SIGINT)
        Path("out/go").touch()
        out, err = batch.communicate(timeout=60)
    assert results(out)[0]["ok"]
    assert len(results(out)) == len(marks()) < 200
    assert "the same command" in err


def test_a_stopped_batch_is_continued_without_repeats():
    forged()
    write_batch(["x" * size for size in range(40)])
    first, progress = run_batch(after=stop_at(5))
    assert progress.can_continue
    assert not progress.complete
    again, progress = run_batch(resume=True)
    assert again[: len(first)] == first
    assert [one["result"]["length"] for one in again] == list(range(40))
    assert Workspace().tool("measure").metrics.usage_count == 40
    with pytest.raises(InputError, match="no interrupted batch"):
        run_batch(resume=True)


@pytest.mark.parametrize("change", ["restart", "file", "shorter", "tool"])
def test_old_results_are_not_given_for_other_work(change):
    forged()
    write_batch(["a"] * 20)
    first, _ = run_batch(after=stop_at(3))
    if change == "tool":
        forged(body="return {'length': 2}")
    elif change != "restart":
        write_batch(["aa"] * 20 if change == "file" else ["a"])
    again, _ = run_batch(resume=False if change == "restart" else None)
    assert again[0]["run_id"] > first[-1]["run_id"]


def test_a_changed_file_never_reruns_a_granted_tool_unasked():
    marking_tool()
    texts = [str(number) for number in range(20)]
    write_batch(texts)
    run_batch("mark", after=stop_at(2))
    before = marks()
    write_batch(["new", *texts])
    with pytest.raises(RefusedError, match=r"line 1 of in\.jsonl has changed"):
        run_batch("mark")
    assert marks() == before


def test_a_revocation_stops_the_rest_which_runs_after_a_new_approval():
    digest = marking_tool()["digest"]
    texts = [str(number) for number in range(12)]
    write_batch(texts)
    review = Workspace().review("test")
    first, progress = run_batch(
        "mark", after=lambda given, _: len(given) == 2 and review.revoke("mark", "no")
    )
    assert len(first) == 12
    assert first[-1]["outcome"] == "not_admitted"
    assert progress.can_continue
    review.approve("mark", digest)
    assert all(one["ok"] for one in run_batch("mark")[0])
    assert sorted(marks()) == sorted(texts)


def test_a_batch_keeps_to_one_version():
    forged()
    write_batch(["a"] * 12)
    found, _ = run_batch(after=lambda given, _: len(given) == 1 and forged(body="return {'length': 7}"))
    assert {one["result"]["length"] for one in found if one["ok"]} == {1}
    assert "replaced by version 2" in found[-1]["error"]


def test_a_queued_tool_runs_only_as_a_trial():
    queued()
    write_batch(["a"])
    assert run_batch()[0][0]["outcome"] == "not_admitted"
    assert run_batch(trial=True)[0][0]["result"] == {"length": 1}


def test_input_is_read_only_a_little_ahead():
    forged()
    os.mkfifo("endless")
    written = 0

    def write():
        nonlocal written
        with pytest.raises(BrokenPipeError), open("endless", "wb", buffering=0) as pipe:
            while True:
                written += pipe.write(b'{"text": "%s"}\n' % (b"x" * 10_000))

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    run_batch(path="endless", after=stop_at(30))
    writer.join(30)
    assert 300_000 < written < 3_000_000


def test_a_single_run_loads_nothing_that_only_other_work_needs():
    forged()
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "rbforge_tui",
        "run",
        "measure",
        "--args",
        '{"text": ""}',
        "--memory",
        "memory.rbmem",
    ]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rbforge_core.tools.runs.running" in loaded
    unused = [
        "celery",
        "redis",
        "textual",
        "jsonschema",
        "rbforge_core.hosts",
        "rbforge_core.conversations",
        "rbforge_core.sandbox.staging",
        "rbforge_core.tools.checks.source",
        "rbforge_core.tools.forge",
        "rbforge_core.tools.rehearsal",
        "rbforge_core.tools.review",
        "rbforge_core.tools.undo",
    ]
    assert not [name for name in unused if name in loaded]
