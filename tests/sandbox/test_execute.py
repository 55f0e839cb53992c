import json
import subprocess
import sys
import threading

import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.sandbox import Effect, Grant, Job, Outcome, execute
from tests.sandbox.tools import job, result, run

WITHOUT_FILES = {
    "zoneinfo": "zoneinfo.ZoneInfo('Europe/Paris').tzname(datetime.datetime(2020, 7, 1)) == 'CEST'",
    "mimetypes": "mimetypes.guess_type('a.html')[0] == 'text/html'",
    "decimal": "decimal.Decimal('0.1') * 3 == decimal.Decimal('0.3')",
    "hashlib": "hashlib.sha3_256(b'').hexdigest().startswith('a7ffc6')",
    "sqlite3": "sqlite3.connect(':memory:').execute('select 2 + 2').fetchone() == (4,)",
    "uuid": "uuid.uuid4() != uuid.uuid4()",
    "asyncio": "asyncio.run(asyncio.sleep(0.001, 5)) == 5",
    "logging": "logging.getLogger().warning('careful') is None",
    "codecs": "codecs.encode('é語', 'gb18030').decode('gb18030') == 'é語'",
    "ssl": "ssl.create_default_context().check_hostname",
    "urllib.request": "urllib.request.Request('http://host.test/').host == 'host.test'",
    "subprocess": "subprocess.PIPE == -1",
    "lzma": "lzma.decompress(lzma.compress(b'a')) == b'a'",
    "xml.etree.ElementTree": "xml.etree.ElementTree.fromstring('<a b=\"c\"/>').get('b') == 'c'",
    "time": "time.strptime('2020', '%Y').tm_year == 2020",
    "platform": "platform.system() == 'Linux'",
}


@pytest.mark.parametrize("features", ["full", "no-landlock"])
@pytest.mark.parametrize("module", WITHOUT_FILES)
def test_harmless_modules_work_and_leave_no_effects(module, features, sandboxes):
    body = f"import datetime, {module}\nreturn {WITHOUT_FILES[module]}"
    ran = run(body, sandbox=sandboxes[features], observe=True)
    assert (ran.result, ran.effects) == (True, ()), ran.traceback


@pytest.mark.parametrize("features", ["full", "no-landlock"])
def test_the_standard_library_imports_as_it_does_outside(features, sandboxes):
    skipped = {"antigravity", "this", "idlelib", "turtle", "turtledemo", "tkinter", "curses", "readline"}
    names = sorted(name for name in sys.stdlib_module_names - skipped if not name.startswith("_"))
    imports = job(
        """
        failed = []
        for name in names:
            try:
                __import__(name)
            except ImportError:
                failed.append(name)
        return failed
        """,
        arguments={"names": names},
    )
    script = f"{imports.source}\nprint(*run({names}))"
    outside = subprocess.run(
        [sys.executable, "-IS", "-c", script], capture_output=True, text=True, check=True
    )
    ran = sandboxes[features].execute(imports)
    assert (ran.result, ran.missing) == (outside.stdout.split(), Grant()), ran.traceback


def test_scratch_serves_tempfile_and_sqlite():
    body = """
        import pathlib, shutil, sqlite3, tempfile
        with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as file:
            (pathlib.Path(name) / "a" / "b").mkdir(parents=True)
            with sqlite3.connect(name + "/a/db") as database:
                database.execute("create table t (x)")
            return file.write(b"abc")
    """
    ran = run(body, observe=True)
    assert (ran.result, ran.effects) == (3, ()), ran.traceback


def test_each_run_has_its_own_random_numbers_and_state():
    body = "import json, random; seen = hasattr(json, 'mark'); json.mark = 1; return seen, random.random()"
    seen, numbers = zip(*(result(body) for _ in range(5)), strict=True)
    assert not any(seen)
    assert len(set(numbers)) == 5


def test_ordinary_module_code_works():
    source = (
        "from __future__ import annotations\r\nfrom dataclasses import asdict, dataclass\r\n"
        "@dataclass\r\nclass Point:\r\n    x: int\r\n"
        "async def locate(x): return asdict(Point(x))\r\n"
        "if __name__ == '__main__':\r\n    raise RuntimeError\r\n"
    )
    assert execute(Job(source, "locate", '{"x": 3}')).result == {"x": 3}


def test_a_traceback_shows_the_tool_and_not_the_sandbox():
    ran = run("import json\ndef parse(): return json.loads('{')\nreturn parse()")
    assert (ran.outcome, ran.line, ran.returncode) == (Outcome.EXCEPTION, 3, 1)
    assert ran.error.startswith("line 3: JSONDecodeError")
    assert "return parse()" in ran.traceback
    assert "_inside" not in ran.traceback


@pytest.mark.parametrize(
    ("body", "outcome", "words"),
    [
        ("raise SystemExit(3)", Outcome.EXCEPTION, "SystemExit: 3"),
        ("exit()", Outcome.EXCEPTION, "SystemExit"),
        ("return (", Outcome.EXCEPTION, "line 2: SyntaxError"),
        ("return run()", Outcome.EXCEPTION, "RecursionError"),
        ("input()", Outcome.EXCEPTION, "EOFError"),
        ("raise ValueError('\\ud800')", Outcome.EXCEPTION, "\\ud800"),
        ("raise PermissionError('admins only')", Outcome.EXCEPTION, "admins only"),
        ("return {'a': [1, object()]}", Outcome.NOT_JSON, "result['a'][1] is not JSON"),
        ("return float('nan')", Outcome.NOT_JSON, "result is not JSON"),
        ("a = []; a.append(a); return a", Outcome.NOT_JSON, "contains itself"),
        ("return 'x' * (17 << 20)", Outcome.LIMIT, "RBFORGE_LIMIT_RESULT"),
        ("a = []\nfor _ in range(200): a = [a]\nreturn a", Outcome.LIMIT, "RBFORGE_LIMIT_NESTING"),
        ("while True: print('x' * 1000)", Outcome.LIMIT, "RBFORGE_LIMIT_OUTPUT"),
        ("import os; os._exit(7)", Outcome.CRASHED, "exit code 7"),
        ("import ctypes; ctypes.string_at(0)", Outcome.CRASHED, "Segmentation"),
    ],
)
def test_each_failure_names_its_cause(body, outcome, words):
    ran = run(body)
    assert ran.outcome is outcome
    assert words in ran.error
    assert ran.containment == "landlock+seccomp"


def test_memory_that_fills_slowly_is_reported(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_MEMORY", "64MB")
    ran = run("held = []\nwhile True: held.append([len(held)])")
    assert ran.outcome is Outcome.MEMORY


def test_a_wrong_call_says_so():
    assert "no function named 'main'" in execute(Job("x = 1", "main", "{}")).error
    assert "unexpected keyword argument 'b'" in execute(Job("def f(): pass", "f", '{"b": 1}')).error
    with pytest.raises(InputError):
        run("pass", timeout=0)


def test_a_timeout_keeps_what_was_printed():
    ran = run("print('so far', end=''); import time; time.sleep(600)", timeout=1)
    assert (ran.outcome, ran.returncode, ran.stdout) == (Outcome.TIMEOUT, 124, "so far")


def test_output_is_live_and_a_run_can_be_cancelled():
    cancel, heard = threading.Event(), []
    waits = job("print('é', end=''); import time; time.sleep(600)")
    ran = execute(waits, on_output=lambda text: (heard.append(text), cancel.set()), cancel=cancel)
    assert (ran.outcome, heard) == (Outcome.CANCELLED, ["é"])
    assert execute(job("print('again')"), cancel=cancel).stdout == ""


def test_streams_stay_apart_from_the_result():
    ran = run(
        "import sys; print('{}'); print('oops', file=sys.stderr); sys.stdout.close(); return ['\\ud800é']"
    )
    assert (ran.stdout, ran.stderr, ran.result) == ("{}\n", "oops\n", ["\ud800é"])
    assert ran.peak_memory > 1 << 20


def test_32_mb_of_arguments_fit_the_default_limits():
    line = "2026-01-01 ERROR the disk is full 🙂 " + "." * 40 + "\n"
    count = (32 << 20) // (len(line.encode()) + 1) - 1
    source = "def run(log): return sum('ERROR' in line for line in log.splitlines())"
    ran = execute(Job(source, "run", json.dumps({"log": line * count}, ensure_ascii=False), timeout=120))
    assert ran.result == count, ran.error


def test_a_trial_reports_what_was_tried(workspace):
    body = """
        import ctypes, os, subprocess, urllib.request, rbforge_memory
        for attempt in (
            lambda: open("absent.txt"),
            lambda: os.makedirs("out"),
            lambda: subprocess.run(["git", "log", "-1"]),
            lambda: urllib.request.urlopen("http://tool.test/"),
            lambda: rbforge_memory.read("notes"),
            lambda: ctypes.CDLL(None).getpid(),
        ):
            try:
                attempt()
            except OSError:
                pass
    """
    ran = run(body, workspace=workspace, observe=True, in_workspace=True)
    assert ran.outcome is Outcome.BLOCKED
    assert ran.effects == (
        Effect("read", f"{workspace}/absent.txt", False),
        Effect("write", f"{workspace}/out/", False),
        Effect("exec", "git", False, "git log -1"),
        Effect("hosts", "tool.test:80", False),
        Effect("sections", "notes", False),
        Effect("native", "getpid", True),
    )
    assert ran.missing == Grant.of((effect.key, effect.target) for effect in ran.effects[:5])


def test_a_relative_name_in_scratch_is_reported_against_the_workspace(workspace):
    ran = run("open('report.md', 'w'); open('notes.txt')", workspace=workspace, observe=True)
    assert ran.outcome is Outcome.BLOCKED
    assert ran.missing == Grant(read=(f"{workspace}/notes.txt",))
    assert Effect("write", "report.md", True, "in scratch") in ran.effects


def test_a_syntax_error_in_parsed_text_is_no_effect(workspace):
    ran = run("import ast; ast.parse('1 +')", workspace=workspace, observe=True)
    assert (ran.outcome, ran.effects) == (Outcome.EXCEPTION, ())


def test_a_swallowed_refusal_blocks_the_run_but_does_not_excuse_a_bug(workspace):
    walks = f"import os; found = list(os.walk({str(workspace)!r}))\n"
    ran = run(walks + "return found")
    assert (ran.outcome, ran.result, ran.missing) == (Outcome.BLOCKED, None, Grant(read=(str(workspace),)))
    ran = run(walks + "return 1 / 0")
    assert ran.outcome is Outcome.EXCEPTION
    assert f"refused: read {workspace}" in ran.error


def test_effects_survive_a_kill_and_are_capped(workspace):
    body = """
        import os, time
        for number in range(1000):
            try:
                open(f"{number}")
            except OSError:
                pass
        os._exit(1)
    """
    ran = run(body, workspace=workspace, in_workspace=True)
    assert (ran.outcome, len(ran.effects)) == (Outcome.CRASHED, 200)
    assert "and 195 more" in ran.error
