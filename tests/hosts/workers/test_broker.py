"""A broker that is absent, or that loses, repeats and alters what it carries."""

import json
import socket
import threading
import time

import pytest

from rbforge_core.base.errors import InputError, RBForgeError, RefusedError
from rbforge_core.hosts.workers import broker
from rbforge_core.hosts.workers.address import BrokerAddress
from rbforge_core.hosts.workers.broker import QUEUE, TASK, Broker
from rbforge_core.hosts.workers.channel import PeerChannel, PeerLostError
from rbforge_core.hosts.workers.messages import JobReply, QueuedJob
from rbforge_core.hosts.workers.signing import MessageSigner
from rbforge_core.hosts.workers.submitting.pool import WorkerPool
from rbforge_core.hosts.workers.submitting.runs import WorkerExecutor
from rbforge_core.tools.runs.running import Control
from rbforge_core.workspace import Workspace
from tests.hosts.batch.batches import marking_tool, marks
from tests.hosts.workers.cluster import free_port, url_of
from tests.support import rbforge, wait_for
from tests.tools.making import forged

JOB = QueuedJob("runs", "a-job", 0, 20, {})


def mark(pool, text, name="mark"):
    return Workspace().run(name, {"text": text}, Control(executor=WorkerExecutor(pool)))


@pytest.mark.parametrize("command", [["run", "measure"], ["agent", "a goal"], ["worker"]], ids=lambda c: c[0])
def test_an_unreachable_broker_is_one_line_without_the_password(command):
    forged()
    port = free_port()
    done = rbforge(*command, "--broker", url_of(port))
    assert done.returncode == 1
    assert done.stderr.startswith(f"error: cannot reach the broker redis://127.0.0.1:{port}/0: ")
    assert len(done.stderr.splitlines()) == 1
    assert "w0rd" not in done.stderr
    assert not Workspace().goals.recent()
    assert not Workspace().runs()


def test_a_server_that_never_answers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(broker, "_ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(RBForgeError, match="Timeout"):
        Broker.connect(url_of(silent.getsockname()[1]), pytest.fail)


def test_the_password_may_come_from_the_environment(server, monkeypatch):
    bare = f"valkey://127.0.0.1:{server.port}"
    monkeypatch.setenv("RBFORGE_BROKER_PASSWORD", "not-this-one")
    with pytest.raises(RBForgeError, match="password") as refusal:
        Broker.connect(bare, pytest.fail)
    assert "not-this-one" not in str(refusal.value)
    monkeypatch.setenv("RBFORGE_BROKER_PASSWORD", BrokerAddress.parse(server.url).password)
    assert Broker.connect(bare, pytest.fail).address.url() == server.url


@pytest.mark.parametrize(
    "url",
    [
        *("", "amqp://u:s3cret@host", "redis://", "redis://:s3cret/x@host", "redis://:s3cret@host:99999"),
        *(
            "redis://:s3cret@host/first",
            "redis://host?password=s3cret",
            "redis://:s3cret@[::1",
            "s3cret@host:1",
        ),
    ],
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(InputError, match="must be like") as refusal:
        BrokerAddress.parse(url)
    assert "s3cret" not in str(refusal.value)


def test_there_must_be_a_key_and_it_must_be_the_workers(server, standing, monkeypatch):
    forged()
    monkeypatch.delenv("RBFORGE_WORKER_KEY")
    with pytest.raises(InputError, match="RBFORGE_WORKER_KEY is not set"):
        Broker.connect(server.url, pytest.fail)
    monkeypatch.setenv("RBFORGE_WORKER_KEY", "short")
    monkeypatch.setenv("RBFORGE_WORKER_WAIT_SECONDS", "0.1")
    monkeypatch.setenv("RBFORGE_WORKER_LOST_SECONDS", "0.5")
    warnings = []
    pool = WorkerPool(Broker.connect(server.url, warnings.append))
    with pytest.raises(RBForgeError, match="have another RBFORGE_WORKER_KEY"):
        mark(pool, "", "measure")
    assert "guess" in warnings[0]


def test_a_signature_is_good_for_one_message_place_and_key():
    signer = MessageSigner(b"one")
    signed = signer.sign("here", {"n": 1})
    assert signer.verify("here", signed) == {"n": 1}
    flipped = [signed[:at] + bytes([signed[at] ^ 1]) + signed[at + 1 :] for at in range(len(signed))]
    tries = [(signer, "here", text) for text in (*flipped, signed[:-1], b"", b'{"n":1}')]
    for opener, place, text in [*tries, (signer, "there", signed), (MessageSigner(b"two"), "here", signed)]:
        with pytest.raises(RefusedError):
            opener.verify(place, text)


def test_a_worker_refuses_what_is_unsigned_altered_or_expired_and_goes_on(
    pool, server, standing, monkeypatch
):
    marking_tool()
    jobs, send, celery = [], pool.broker.send, pool.broker.celery
    monkeypatch.setattr(pool.broker, "send", lambda job: (jobs.append(job), send(job)))
    assert mark(pool, "first").ok
    job = jobs[0].to_dict()
    signed = pool.broker.signer.sign(QUEUE, job).decode()
    pool.broker.want(job["id"], 30)
    for deliver, words in [
        (lambda: celery.send_task(TASK, [json.dumps(job)]), "it is unsigned"),
        (lambda: celery.send_task(TASK, [job], {"more": 1}), "it is unsigned"),
        (lambda: celery.send_task(TASK, [signed.replace("first", "other")]), "it was altered"),
        (lambda: send(jobs[0]._replace(expires=time.time() - 100)), "it expired 10"),
        (lambda: celery.send_task(TASK, [signed], serializer="pickle"), "untrusted content"),
        (lambda: celery.send_task("celery.map", [{"task": TASK}, [signed]]), "unregistered task"),
        (lambda: server.client().lpush(QUEUE, b"\x1b[2J not JSON"), "not a message"),
        (lambda: server.client().lpush(QUEUE, b"{}"), "not a message"),
    ]:
        seen = len(standing.log)
        deliver()
        wait_for(lambda seen=seen, words=words: words in standing.log[seen:])
    assert mark(pool, "last").ok
    assert marks() == ["first", "last"]
    assert "\x1b" not in standing.log


def test_a_replayed_job_runs_nothing_even_with_all_that_its_submitter_said(
    pool, server, standing, monkeypatch
):
    marking_tool()
    monkeypatch.setenv("RBFORGE_WORKER_LOST_SECONDS", "2")
    pool, said = WorkerPool(pool.broker), []
    sign = pool.broker.signer.sign
    monkeypatch.setattr(pool.broker.signer, "sign", lambda *given: said.append(sign(*given)) or said[-1])
    assert mark(pool, "once").ok
    job, seen = pool.broker.signer.verify(QUEUE, said[0]), len(standing.log)
    pool.broker.want(job["id"], 30)
    pool.broker.celery.send_task(TASK, [said[0].decode()])
    hello = wait_for(lambda: pool.broker.collect(job["id"], 0.2))
    server.client().rpush(f"rbforge:mail:{job['id']}:{hello['word']}:down", *said[1:])
    wait_for(lambda: "the submitter was silent" in standing.log[seen:])
    assert marks() == ["once"]


def test_a_job_delivered_twice_runs_once_and_one_that_is_lost_is_sent_again(pool, monkeypatch, quick):
    marking_tool()
    pool, send, copies = WorkerPool(pool.broker), pool.broker.send, iter([2, 0])
    monkeypatch.setattr(pool.broker, "send", lambda job: [send(job) for _ in range(next(copies, 1))])
    assert mark(pool, "doubled").ok
    assert mark(pool, "lost").ok
    assert marks() == ["doubled", "lost"]


def test_a_job_that_is_slow_to_arrive_is_still_answered(pool, hasty, monkeypatch):
    forged()
    pool, send, timers = WorkerPool(pool.broker), pool.broker.send, []

    def send_late(job):
        assert len(timers) < 5, "each job is withdrawn before it arrives"
        timers.append(threading.Timer(1.4, send, [job]))
        timers[-1].start()

    monkeypatch.setattr(pool.broker, "send", send_late)
    assert mark(pool, "", "measure").ok
    for timer in timers:
        timer.cancel()


def test_a_channel_takes_only_signed_messages_in_order(url):
    connected = Broker.connect(url, pytest.fail)
    stranger = Broker(connected.address, MessageSigner(b"another key"))
    box, heard = "a-job:word:up", []

    def result(number, value):
        return {"number": number, "kind": "ask", "question": "report", "given": {"value": value}}

    stranger.post(box, result(1, "forged"))
    for number, value in [(1, "one"), (1, "one"), (2, "two"), (4, "four")]:
        connected.post(box, result(number, value))
    with PeerChannel.to_worker(connected, JOB, JobReply("w", "word")) as channel:
        channel.handlers = {"report": lambda value: heard.append(value)}
        with pytest.raises(PeerLostError, match="dropped a message from w"):
            while True:
                channel.serve_one()
    assert heard in (["one"], ["one", "two"])


def test_a_side_that_is_busy_for_long_is_not_lost(url):
    connected, job = Broker.connect(url, pytest.fail), JOB._replace(lost_seconds=1.6)
    with (
        PeerChannel.to_worker(connected, job, JobReply("w", "word")) as submitter,
        PeerChannel.to_submitter(connected, job, "word") as worker,
    ):
        worker.handlers = {"work": lambda: worker.over.wait(1.8)}
        threading.Thread(target=worker.serve_one).start()
        assert submitter.ask("work") is False
