"""HTTPS through the gateway, against the same client code calling the same loopback server directly."""

import json
import os
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measure import Figure
from rbforge_core.sandbox import Grant, Job, execute, secret_store
from tests.sandbox.web import write_certificate

# The client times itself, from connecting to the last byte, so that starting a process is in neither figure.
_CLIENT = """
import http.client, os, ssl, time

def run(host, path, count):
    connection = http.client.HTTPSConnection(host, context=ssl.create_default_context())
    headers = {"Authorization": "Bearer " + os.environ.get("TOKEN", "none")}
    start = time.perf_counter()
    for _ in range(count):
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        assert reply.status == 200
        while reply.read(1 << 20):
            pass
    connection.close()
    return time.perf_counter() - start
"""
_SERVER = """
import sys
from tests.sandbox.web import serving
with serving(sys.argv[1]) as server:
    print(server.port, flush=True)
    sys.stdin.read()
"""
_DOWNLOAD = "/?size=200000000"


def figures(folder: Path) -> Iterator[Figure]:
    certificate = str(write_certificate(folder / "api.pem"))
    command = [sys.executable, "-c", _SERVER, certificate]
    with (
        patch.dict(os.environ, SSL_CERT_FILE=certificate, no_proxy="*"),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
    ):
        host = f"127.0.0.1:{server.stdout.readline().strip()}"
        secret_store.save("TOKEN", [host], value="made_up_0123456789abcdefghijklmnopqrstuv")
        grants = {
            "a bare host": Grant(hosts=(host,)),
            "a rule": Grant(hosts=(f"GET {host}/*",)),
            "a rule and a secret": Grant(hosts=(f"GET {host}/*",), secrets=("TOKEN",)),
        }
        for under, grant in grants.items():
            small = _ratio(grant, {"host": host, "path": "/", "count": 100}, rounds=15)
            yield Figure(f"Gateway: 100 small requests, under {under}", small, against="direct", goal=3)
            large = _ratio(grant, {"host": host, "path": _DOWNLOAD, "count": 1}, rounds=5)
            yield Figure(f"Gateway: a 200 MB download, under {under}", large, against="direct", goal=2)
        if sys.platform == "linux":
            growth = _memory_growth(
                lambda: _through_gateway(grant, {"host": host, "path": _DOWNLOAD, "count": 1})
            )
            yield Figure("Gateway: the host's extra memory during that download", growth, "MB", goal=50)


def _through_gateway(grant: Grant, arguments: dict) -> float:
    ran = execute(Job(_CLIENT, "run", json.dumps(arguments), grant, timeout=120))
    assert not ran.error, ran.error
    return ran.result


def _ratio(grant: Grant, arguments: dict, rounds: int) -> float:
    direct: dict = {}
    exec(_CLIENT, direct)
    times = [(_through_gateway(grant, arguments), direct["run"](**arguments)) for _ in range(rounds)]
    through, straight = map(statistics.median, zip(*times, strict=True))
    return through / straight


def _memory_growth(work: Callable[[], object]) -> float:
    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before = peak = resident()
    worker = threading.Thread(target=work)
    worker.start()
    while worker.is_alive():
        worker.join(0.005)
        peak = max(peak, resident())
    return (peak - before) / 2**20
