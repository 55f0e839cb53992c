from contextlib import ExitStack
from itertools import count

import pytest

from rbforge_core.hosts.workers.broker import Broker
from rbforge_core.hosts.workers.submitting.pool import WorkerPool
from tests.hosts.workers.cluster import KEY, SERVER, Server, Worker, url_of
from tests.support import needs

_DATABASES = count()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    needs(SERVER, "redis-server or valkey-server")
    with Server(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("RBFORGE_WORKER_KEY", KEY)


@pytest.fixture
def quick(monkeypatch):
    """Losses are noticed soon."""
    monkeypatch.setenv("RBFORGE_WORKER_LOST_SECONDS", "2")


@pytest.fixture
def hasty(monkeypatch):
    """Sooner still, for tests in which a worker that is wrongly taken for lost does no harm."""
    monkeypatch.setenv("RBFORGE_WORKER_LOST_SECONDS", "1")


@pytest.fixture(scope="session")
def standing(server, tmp_path_factory):
    """One worker for the tests that do it no harm. It may write, and take goals, in any test's folder."""
    root = tmp_path_factory.getbasetemp()
    flags = ("--write", root, "--section", "notes", "--workspace", root)
    secrets = {"RBFORGE_WORKER_KEY": KEY, "OPENAI_API_KEY": ""}
    with Worker(
        server.url, "steady", tmp_path_factory.mktemp("workers"), *flags, slots=2, **secrets
    ) as worker:
        yield worker.ready()


@pytest.fixture
def pool(server, standing):
    return WorkerPool(Broker.connect(server.url, pytest.fail))


@pytest.fixture
def url(server):
    """An empty database of that server."""
    database = 1 + next(_DATABASES) % 15
    server.client(database).flushdb()
    return url_of(server.port, database)


@pytest.fixture
def hire(url, tmp_path_factory):
    """Starts workers on `url`, and gives them by name."""
    with ExitStack() as stack:

        def start(names, *flags, on=url, **environment):
            folder = tmp_path_factory.mktemp("workers")
            started = [stack.enter_context(Worker(on, name, folder, *flags, **environment)) for name in names]
            return {worker.name: worker.ready() for worker in started}

        yield start
