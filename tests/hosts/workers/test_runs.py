import json
import signal
import threading
from pathlib import Path

import pytest

from rbforge_core.base.errors import RBForgeError
from rbforge_core.hosts.batch.batch import Batch
from rbforge_core.hosts.workers.broker import Broker, BrokerError
from rbforge_core.hosts.workers.submitting.pool import WorkerPool
from rbforge_core.hosts.workers.submitting.runs import WorkerExecutor
from rbforge_core.tools.runs.running import Control
from rbforge_core.workspace import Workspace
from tests.hosts.batch.batches import marking_tool, marks, permit_check, results, start, write_batch
from tests.hosts.workers.cluster import Server, SlowRelay
from tests.sandbox.web import serving
from tests.support import rbforge, wait_for
from tests.tools.making import READER, approved, forged, put, queued, section
from tests.tools.wheels import build_wheel


def run_on(pool, name="measure", text="abc", trial=False, **control):
    call = Workspace().trial if trial else Workspace().run
    return call(name, {"text": text}, Control(executor=WorkerExecutor(pool), **control))


def test_a_run_gives_what_a_local_one_does_and_is_recorded_with_its_worker(server, standing):
    forged(body="print('hi')\n    return {'text': text}")
    command = ["run", "measure", "--args", r'{"text": "é\ud800"}', "--format", "json"]
    local, remote = (json.loads(rbforge(*command, *more).stdout) for more in ([], ["--broker", server.url]))
    same = ("ok", "result", "stdout", "containment", "version")
    assert [remote[key] for key in same] == [local[key] for key in same]
    assert remote["worker"] == Workspace().past_run(remote["run_id"]).origin.worker == "steady"
    assert remote["metrics"]["usage_count"] == 2


def test_large_arguments_stay_out_of_the_queue(pool, monkeypatch):
    forged()
    sizes, send = [], pool.broker.send
    monkeypatch.setattr(
        pool.broker, "send", lambda job: (sizes.append(len(json.dumps(job.to_dict()))), send(job))
    )
    assert run_on(pool, text='é"' * 1_000_000).result == {"length": 2_000_000}
    assert max(sizes) < 10_000


def test_a_slow_link_carries_a_large_argument_and_a_silent_one_times_out(
    server, standing, quick, monkeypatch
):
    # The transfer takes four seconds, which is longer than the broker's timeout and the worker's.
    monkeypatch.setattr("rbforge_core.hosts.workers.broker._ANSWER_SECONDS", 1.5)
    forged()
    with SlowRelay(server.port, 5_000_000) as relay:
        notes = []
        slow = WorkerPool(Broker.connect(relay.url, pytest.fail), notes.append)
        assert run_on(slow, text="x" * 20_000_000).result == {"length": 20_000_000}
        assert not notes
        relay.flowing.clear()
        with pytest.raises(BrokerError, match="Timeout"):
            slow.broker.workers()


def test_a_slow_link_carries_a_large_result(server, standing, quick):
    forged(body="return {'text': text * 300_000}", expected_args={"text": "a"})
    with SlowRelay(server.port, 300_000) as relay:
        notes = []
        slow = WorkerPool(Broker.connect(relay.url, pytest.fail), notes.append)
        assert (run_on(slow).result, notes) == ({"text": "abc" * 300_000}, [])


def test_a_worker_contains_a_run_and_reports_what_was_refused(pool, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("within the worker's flags, but not granted")
    queued(implementation=READER)
    assert run_on(pool).outcome == "not_admitted"
    run = run_on(pool, text=str(secret), trial=True)
    assert (run.outcome, run.missing.read) == ("blocked", (str(secret),))
    assert Workspace().past_run(run.id).effects == run.effects != ()


def test_a_tool_sees_no_key_and_keeps_to_its_time(pool):
    approved(body="import os, time\n    time.sleep(60 * (text == 'slow'))\n    return sorted(os.environ)")
    assert not [name for name in run_on(pool).result if name.startswith("RBFORGE")]
    assert run_on(pool, text="slow", timeout=0.2).outcome == "timeout"


@pytest.mark.parametrize(
    ("grants", "flag"),
    [
        ({"read": ["/usr/share"]}, "--read /usr/share"),
        ({"exec": ["true"]}, "--exec "),
        ({"hosts": ["example.invalid:443"]}, "--host example.invalid:443"),
        ({"hosts": ["GET example.invalid/v1/*"]}, "--host 'GET example.invalid/v1/*'"),
        ({"secrets": ["TOKEN"]}, "--secret TOKEN"),
        ({"sections": ["notes", "plans"]}, "with --section plans"),
    ],
)
def test_a_worker_gives_no_more_than_its_flags(pool, grants, flag):
    approved(grants=grants)
    run = run_on(pool)
    assert (run.outcome, run.origin.worker) == ("refused", "steady")
    assert flag in run.error


def test_a_worker_uses_its_own_secret_and_no_value_crosses_the_broker(
    url, hire, tmp_path_factory, monkeypatch
):
    body = (
        "import os, urllib.request as web\n"
        "    auth = {'Authorization': os.environ['TOKEN']}\n"
        "    request = web.Request('http://127.0.0.1:' + text, headers=auth)\n"
        "    return web.urlopen(request).read().decode()"
    )
    grants = {"hosts": ["GET 127.0.0.1/*"], "secrets": ["TOKEN"]}
    approved(body=body, grants=grants, expected_args={"text": "80"})
    Workspace().set_secret("TOKEN", ["127.0.0.1"], value="the-submitters-value")
    home = str(tmp_path_factory.mktemp("state"))
    with monkeypatch.context() as patch:
        patch.setenv("RBFORGE_HOME", home)
        Workspace().set_secret("TOKEN", ["127.0.0.1"], variable="CI_TOKEN")
    hire(["own"], "--host", "127.0.0.1", "--secret", "TOKEN", RBFORGE_HOME=home, CI_TOKEN="the-workers-value")
    with serving() as api:
        run = run_on(WorkerPool(Broker.connect(url, pytest.fail)), text=f"{api.port}/?echo")
    assert api.seen[0].headers["Authorization"] == "the-workers-value"
    assert run.result == run.requests[0].reply.body == "rbforge-secret-TOKEN-placeholder"


def test_sections_are_the_submitters(pool):
    body = "import rbforge_memory as m\n    m.update(text, m.read(text) + 1)\n    return m.read(text)"
    approved(body=body, grants={"sections": ["notes.count"]})
    put("notes.count", 41)
    assert run_on(pool, text="notes.count").result == section("notes.count") == 42
    assert run_on(pool, text="notes.other").outcome == "blocked"


def test_a_batch_travels_in_chunks_of_which_few_are_in_flight(pool):
    class Counting(WorkerExecutor):
        sizes, flying, most = [], set(), 0

        def execute(self, chunk, stop):
            self.flying.add(chunk)
            self.sizes.append(len(chunk.jobs))
            self.most = max(self.most, len(self.flying))
            super().execute(chunk, stop)
            self.flying.remove(chunk)

    forged()
    given, chunks = [], Counting(pool)
    Batch(permit_check("measure"), write_batch("x" * n for n in range(80)), chunks).run(given.append)
    assert [json.loads(line)["result"]["length"] for line in given] == list(range(80))
    assert len(chunks.sizes) < 50
    assert 1 < chunks.most <= 4


def test_an_approval_withdrawn_while_the_job_waits_is_honoured(url, hire, server, tmp_path):
    marking_tool()
    with start("run", "mark", "--args", '{"text": "a"}', "--broker", url) as run:
        assert "waiting: no worker is on" in run.stderr.readline()
        Workspace().review("test").revoke("mark", "second thoughts")
        hire(["late"], "--write", tmp_path)
        assert "second thoughts" in run.communicate(timeout=60)[1]
    assert (run.returncode, marks()) == (1, [])


def test_a_run_can_be_cancelled_on_its_worker(pool):
    forged(body="import time\n    time.sleep(60 * (text == 'slow'))\n    return {}")
    cancel = threading.Event()
    threading.Timer(0.5, cancel.set).start()
    assert run_on(pool, text="slow", timeout=100, cancel=cancel).outcome == "cancelled"


def test_a_batch_outlives_one_of_its_two_workers(url, hire, hasty):
    forged(body="import time\n    time.sleep(0.01)\n    return {'length': len(text)}")
    workers = hire(["a", "b"])
    with start(
        "run", "measure", "--batch", write_batch("x" * n for n in range(120)), "--broker", url
    ) as batch:
        found = []
        while len({one["worker"] for one in found}) < 2:
            found.append(json.loads(batch.stdout.readline()))
        # The main process alone: its pool must not live on.
        workers["a"].process.kill()
        found += results(batch.stdout.read())
    assert batch.returncode == 0
    assert [one["result"]["length"] for one in found] == list(range(120))
    assert found[-1]["worker"] == "b"
    assert Workspace().tool("measure").metrics.usage_count == 120


def test_a_granted_run_on_a_killed_worker_is_unknown_and_the_rest_of_its_chunk_runs(
    url, hire, quick, tmp_path
):
    marking_tool()
    texts = [*map(str, range(8)), "hold", *map(str, range(8, 20))]
    doomed = hire(["a"], "--write", tmp_path)["a"]
    with start("run", "mark", "--batch", write_batch(texts), "--broker", url, "--timeout", 100) as batch:
        wait_for(lambda: "hold" in marks())
        doomed.signal(signal.SIGKILL)
        Path("out/go").touch()
        hire(["b"], "--write", tmp_path)
        found = results(batch.communicate(timeout=90)[0])
    assert [one["outcome"] for one in found] == ["unknown" if text == "hold" else "ok" for text in texts]
    assert "outcome unknown: worker a" in found[8]["error"]
    assert sorted(marks()) == sorted(texts)


def test_a_broker_that_restarts_empty_loses_nothing_and_one_that_stays_away_is_an_error(
    server, hire, hasty, tmp_path_factory, monkeypatch
):
    forged(body="import time\n    time.sleep(0.01)\n    return {'length': len(text)}")
    own = Server(tmp_path_factory.mktemp("broker"))
    with own:
        worker = hire(["a"], on=own.url)["a"]
        pool = WorkerPool(Broker.connect(own.url, pytest.fail))
        batch = start(
            "run", "measure", "--batch", write_batch("x" * n for n in range(60)), "--broker", own.url
        )
        first = batch.stdout.readline()
    with own, batch:
        found = results(first + batch.stdout.read())
    assert [one["result"]["length"] for one in found] == list(range(60))
    assert not [words for words in ("w0rd", "<class", "Deprecation") if words in worker.log]
    monkeypatch.setenv("RBFORGE_WORKER_WAIT_SECONDS", "0.2")
    with pytest.raises(RBForgeError, match=r"gave up .* cannot reach the broker"):
        run_on(WorkerPool(pool.broker))
    assert Workspace().runs()[0].outcome == "cancelled"


def test_a_worker_installs_the_locked_packages_for_itself(url, hire, wheels):
    approved(body="import tabulate\n    return [tabulate.VERSION, tabulate.__file__]")
    build_wheel(wheels, "tabulate", "2.0")
    hire(["own"])
    version, file = run_on(WorkerPool(Broker.connect(url, pytest.fail))).result
    assert version == "1.0"
    assert "/own/state/packages/" in file
