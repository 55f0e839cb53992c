"""Check that tools written without our rules in mind work at their first forge and approval.

    python -m scripts.check_proposals FILE [NAME...]

FILE holds `forge_tool`'s fields: one proposal on each line of JSON, or a YAML list such as
ordinary_tools.yaml. Each is forged in a sample workspace, approved if it waits, and run on its expected_args.
Port 18731 stands for an HTTP server and 18732 for Redis, which this script starts on loopback. It needs a
package index, git, rg, ruff, pytest and redis-server.

One that lacks a secret or time is counted apart if its first error says how to ask, and asking makes it work.
"""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import redis
import yaml
from PIL import Image

from rbforge_core.base.data import Json
from rbforge_core.base.errors import RBForgeError
from rbforge_core.workspace import Workspace

WORKS, ASKS, FAILS = "works", "works after asking as told", "FAILS"
_HTTP_PORT, _REDIS_PORT = "18731", "18732"
_FILES = {
    "data/sales.csv": "day,region,units,price\n2026-01-05,north,3,9.5\n2026-01-06,south,,4.25\n"
    "2026-02-01,north,7,8\n",
    "data/app.log": "2026-01-05 10:00:01 INFO up\n2026-01-05 10:00:09 ERROR down\n",
    "inbox/My Notes.TXT": "notes\n",
    "repo/calc.py": "import os\n\n\ndef add(a, b):\n    return a + b\n",
    "repo/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
_OFFICE = "http://schemas.openxmlformats.org"
_LINKS, _TYPES = (
    f"{_OFFICE}/officeDocument/2006/relationships",
    "application/vnd.openxmlformats-officedocument",
)
_WORKBOOK = {
    "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types"><Override '
    f'PartName="/xl/workbook.xml" ContentType="{_TYPES}.spreadsheetml.sheet.main+xml"/></Types>',
    "xl/workbook.xml": f'<workbook xmlns="{_OFFICE}/spreadsheetml/2006/main" xmlns:r="{_LINKS}"><bookViews>'
    '<workbookView/></bookViews><sheets><sheet name="One" sheetId="1" r:id="a"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">'
    f'<Relationship Id="a" Type="{_LINKS}/worksheet" Target="one.xml"/></Relationships>',
    "xl/one.xml": f'<worksheet xmlns="{_OFFICE}/spreadsheetml/2006/main"><sheetData>'
    '<row r="1"><c r="A1"><v>1</v></c><c r="B1"><v>2.5</v></c></row></sheetData></worksheet>',
}


class _Echo(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.dumps({"path": self.path}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def make_workspace() -> None:
    for name, text in _FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Image.linear_gradient("L").save("data/pic.png")
    with zipfile.ZipFile("data/book.xlsx", "w") as book:
        for name, text in _WORKBOOK.items():
            book.writestr(name, text)
    with closing(sqlite3.connect("data/app.db")) as database:
        database.executescript("create table users (id, name); insert into users values (1, 'a'), (2, 'b')")
    git = ["git", "-C", "repo", "-c", "user.name=Example", "-c", "user.email=example@localhost"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *words], check=True)


@contextmanager
def servers() -> Iterator[dict[str, str]]:
    """The port of each server, by the port that stands for it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Echo) as web,
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as store,
    ):
        threading.Thread(target=web.serve_forever, daemon=True).start()
        try:
            _fill_redis(port)
            yield {_HTTP_PORT: str(web.server_port), _REDIS_PORT: str(port)}
        finally:
            store.terminate()
            web.shutdown()


def _fill_redis(port: int) -> None:
    for _ in range(100):
        try:
            redis.Redis("127.0.0.1", port).set("greeting", "hello")
            return
        except redis.ConnectionError:
            time.sleep(0.1)
    sys.exit("redis-server did not start")


def attempt(workspace: Workspace, fields: Json) -> tuple[bool, str]:
    """Whether it worked, and its result or its first error."""
    forged = workspace.forge(fields)
    if not forged["ok"]:
        return False, f"forge: {forged['error']}"
    try:
        if forged["status"] == "review_queued":
            workspace.review("check").approve(forged["name"], forged["digest"])
    except RBForgeError as error:
        return False, f"approve: {error}"
    run = workspace.run(forged["name"], fields.get("expected_args", {}))
    return run.ok, json.dumps(run.result) if run.ok else f"run: {run.error}"


def as_told(workspace: Workspace, fields: Json, error: str) -> Json | None:
    """The proposal with the secret or the limits that the error says to ask for."""
    if limits := re.search(r"limits=(\{[^{}]+\})", error):
        return fields | {"limits": json.loads(limits[1])}
    if secret := re.search(r'grants=\{"secrets": \["(\w+)"', error):
        grants = fields.get("grants", {})
        workspace.set_secret(secret[1], grants.get("hosts", []), value="a-sample-token")
        return fields | {"grants": grants | {"secrets": [secret[1]]}}
    return None


def check(workspace: Workspace, fields: Json) -> tuple[str, str]:
    worked, said = attempt(workspace, fields)
    if worked:
        return WORKS, said
    if asking := as_told(workspace, fields, said):
        worked, then = attempt(workspace, asking)
        return (ASKS, said) if worked else (FAILS, then)
    return FAILS, said


def main(file: Path, names: list[str]) -> int:
    text, counts = file.read_text(), Counter[str]()
    with tempfile.TemporaryDirectory() as top, servers() as ports:
        text = re.sub("|".join(ports), lambda port: ports[port[0]], text)
        is_yaml = file.suffix in (".yaml", ".yml")
        proposals = yaml.safe_load(text) if is_yaml else map(json.loads, text.strip().splitlines())
        os.environ["RBFORGE_HOME"] = f"{top}/state"
        os.environ["PATH"] = os.pathsep.join((os.path.dirname(sys.executable), os.environ["PATH"]))
        os.mkdir(f"{top}/work")
        with chdir(f"{top}/work"):
            make_workspace()
            for fields in proposals:
                if not names or fields["name"] in names:
                    verdict, said = check(Workspace(), fields)
                    counts[verdict] += 1
                    print(
                        f"{fields['name']}: {verdict}: {said[: 120 if verdict == WORKS else 600]}", flush=True
                    )
    print(f"{counts[WORKS]} of {counts.total()} work at once, and {counts[ASKS]} more after asking as told")
    return int(bool(counts[FAILS]))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]) if sys.argv[1:] else __doc__)
