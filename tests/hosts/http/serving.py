"""The real `rbforge serve` as a process on loopback, and a client that holds it to its OpenAPI document."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import jsonschema

from tests.agent.server import done
from tests.support import wait_for

TOKEN = "a-token-for-the-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Server:
    def __init__(self, process, folder, output, messages):
        self.process, self.folder, self._output, self._messages = process, folder, output, messages
        wait_for(lambda: "listening on" in self.output() or process.poll() is not None, 90)
        assert process.poll() is None, self.messages()
        self.port = int(re.search(r"listening on http://.*:(\d+)", self.output())[1])
        self.url = f"http://127.0.0.1:{self.port}"
        made = re.search(r"RBFORGE_TOKEN=(\S+)", self.output())
        self.client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {made[1] if made else TOKEN}"},
            timeout=90,
            trust_env=False,
            verify=False,
            limits=httpx.Limits(max_connections=None),
        )
        self.document = self.client.get("/openapi.json").json()

    def output(self):
        return self._output.read_text()

    def messages(self):
        return self._messages.read_text()

    def ask(self, method, path, status, body=None, **options):
        """The JSON of an answer that has that status, and the shape that the document gives for it."""
        if body is not None:
            options["content"] = json.dumps(body)
        response = self.client.request(method, path, **options)
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/json"
        self.check(response.json(), self._shape(method, path, status))
        return response.json()

    def check(self, value, schema):
        jsonschema.Draft202012Validator(schema | {"components": self.document["components"]}).validate(value)

    def _shape(self, method, path, status):
        for template, operations in self.document["paths"].items():
            operation = operations.get(method.lower())
            if operation and re.fullmatch(re.sub(r"{\w+}", "[^/]+", template), path.partition("?")[0]):
                return operation["responses"][str(status)]["content"]["application/json"]["schema"]
        return {"$ref": "#/components/schemas/Error"}

    def start(self, goal="a goal", **settings):
        return self.ask("POST", "/goals", 201, {"goal": goal, "settings": settings})["goal_id"]

    @contextmanager
    def stream(self, goal_id, query="", **headers):
        """Each event's data, and each comment as text."""
        with self.client.stream("GET", f"/goals/{goal_id}/events{query}", headers=headers) as response:
            assert response.status_code == 200
            assert response.headers["content-type"].startswith("text/event-stream")
            yield _frames(response.iter_lines())

    def events(self, goal_id, query="", **headers):
        with self.stream(goal_id, query, **headers) as frames:
            return [frame for frame in frames if isinstance(frame, dict)]

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 90)

    def threads(self):
        return len(os.listdir(f"/proc/{self.process.pid}/task"))

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


def _frames(lines):
    fields = {}
    for line in lines:
        if line.startswith(":"):
            yield line[1:].strip()
        elif line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif fields:
            event = json.loads(fields.pop("data"))
            assert fields == {"id": str(event["id"]), "event": event["type"]}
            yield event
            fields = {}


@contextmanager
def serving(*flags, folder=".", **environment):
    """No server may print a traceback, whatever it is sent."""
    with tempfile.TemporaryDirectory() as logs:
        output, messages = Path(logs, "output"), Path(logs, "messages")
        with output.open("w") as stdout, messages.open("w") as stderr:
            process = subprocess.Popen(
                [sys.executable, "-m", "rbforge_tui", "serve", "--port", "0", *map(str, flags)],
                cwd=folder,
                env=os.environ | {"RBFORGE_TOKEN": TOKEN} | environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        try:
            server = Server(process, Path(folder), output, messages)
            with closing(server.client):
                yield server
            process.terminate()
            process.wait(60)
            assert "Traceback" not in server.messages(), server.messages()
        finally:
            process.kill()
            process.wait()


def head(method, path, **headers):
    """The start of a request, as it goes over the wire."""
    named = {"Host": "localhost", **BEARER} | {key.replace("_", "-"): value for key, value in headers.items()}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in named.items())]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()


class Held:
    """An item of a model's script that answers only once it is let go."""

    def __init__(self, reply=None):
        self.asked, self._go = threading.Event(), threading.Event()
        self._reply = reply or done()

    def __call__(self, _body):
        self.asked.set()
        self._go.wait(120)
        return self._reply

    def wait(self):
        assert self.asked.wait(90)

    def let_go(self):
        self._go.set()
