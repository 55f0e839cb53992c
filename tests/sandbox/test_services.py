"""Whatever the host does for a tool goes through the services that the caller passed."""

import socket

import pytest

from rbforge_core.sandbox import Outcome, execute
from rbforge_core.sandbox.newpaths import NewPaths
from rbforge_core.sandbox.services import HostServices
from tests.sandbox.tools import job

READS_FROM_HOST = "import socket; return socket.create_connection(('api.test', 80)).recv(99).decode()"


class StandInNetwork(HostServices):
    def __init__(self):
        super().__init__()
        self.connected = []

    def resolve(self, name, port):
        raise AssertionError("nothing should be looked up")

    def connect(self, name, port, granted, deadline, has_ended):
        self.connected.append((name, port))
        ours, theirs = socket.socketpair()
        with ours:
            ours.sendall(b"stand-in")
        return theirs


def test_a_stand_in_can_answer_a_connection():
    services = StandInNetwork()
    ran = execute(job(READS_FROM_HOST, {"hosts": "api.test"}), services=services)
    assert (ran.result, services.connected) == ("stand-in", [("api.test", 80)])


def test_the_grant_is_checked_before_the_services_are_asked():
    services = StandInNetwork()
    ran = execute(job(READS_FROM_HOST, {"hosts": "other.test"}), services=services)
    assert (ran.outcome, services.connected) == (Outcome.BLOCKED, [])


def test_mode_changes_go_to_the_given_supervisor(workspace):
    class NothingWritable(HostServices):
        def supervisor(self, listener, pid, writable):
            return super().supervisor(listener, pid, ())

    (workspace / "a.txt").touch(0o600)
    changes = job("import os; os.chmod('a.txt', 0o400)", {"write": "a.txt"}, workspace)
    assert execute(changes, services=NothingWritable()).outcome is Outcome.BLOCKED
    assert (workspace / "a.txt").stat().st_mode & 0o777 == 0o600
    assert execute(changes).outcome is Outcome.OK


def test_new_paths_are_made_by_the_given_services(workspace):
    class NoPaths(NewPaths):
        def prepare(self, granted):
            pass

    services = HostServices()
    services.new_paths = NoPaths
    writes = job("open('new.txt', 'w').write('x')", {"write": "new.txt"}, workspace)
    assert execute(writes, services=services).outcome is Outcome.BLOCKED
    assert list(workspace.iterdir()) == []
    assert execute(writes).outcome is Outcome.OK


def test_sections_and_services_cannot_both_be_given():
    with pytest.raises(TypeError, match="not both"):
        execute(job("return 1"), sections={}, services=HostServices())
