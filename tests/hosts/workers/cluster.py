"""A broker of our own on a free loopback port, and real workers on it."""

import os
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import suppress

from tests.support import wait_for

SERVER = shutil.which("redis-server") or shutil.which("valkey-server")
PASSWORD = "p@ss/w0rd-of-the-broker"
KEY = "a key that is long enough for tests"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def url_of(port, database=0):
    return f"redis://:p%40ss%2Fw0rd-of-the-broker@127.0.0.1:{port}/{database}"


class Server:
    def __init__(self, folder):
        self.port, self.folder = free_port(), folder
        self.url = url_of(self.port)

    def __enter__(self):
        log = self.folder / "broker.log"
        log.write_text("")
        options = ["--port", self.port, "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]
        self.process = subprocess.Popen([SERVER, *map(str, options), "--logfile", log], cwd=self.folder)
        wait_for(lambda: "Ready to accept" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def client(self, database=0):
        from redis import Redis

        return Redis("127.0.0.1", self.port, database, PASSWORD)


class SlowRelay(socketserver.ThreadingTCPServer):
    """A slow link to a server on loopback. Clear `flowing` and it falls silent."""

    daemon_threads = True

    def __init__(self, port, bytes_a_second):
        super().__init__(("127.0.0.1", 0), None)
        self._port, self._rate = port, bytes_a_second
        self.url = url_of(self.server_address[1])
        self.flowing = threading.Event()
        self.flowing.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.flowing.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _address):
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            threading.Thread(target=self._copy, args=(server, client), daemon=True).start()
            self._copy(client, server)

    def _copy(self, source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and self.flowing.wait():
                time.sleep(len(data) / self._rate)
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


class Worker:
    """It has a state folder of its own, as on another machine, and starts in an empty folder."""

    program = ("-m", "rbforge_tui")

    def __init__(self, url, name, folder, *flags, slots=1, **environment):
        self.name, home = name, folder / name
        (home / "cwd").mkdir(parents=True)
        self._log = home / "log"
        command = ["worker", "--broker", url, "--name", name, "--concurrency", slots, *flags]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, *self.program, *map(str, command)],
                cwd=home / "cwd",
                env=os.environ | {"RBFORGE_HOME": str(home / "state")} | environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        wait_for(lambda: " is ready " in self.log or self.process.poll() is not None, 90)
        assert self.process.poll() is None, self.log
        return self

    def signal(self, number):
        """To the worker and its pool."""
        os.killpg(self.process.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                self.signal(signal.SIGKILL)
        self.process.wait()
