"""Logs that hold no ordinary traceback: AWS Lambda's, a missing fixture's and a crashed worker's."""

import json

import pytest

from rbforge_core.debugger.kit import cluster_failing_tests, triage_traceback
from tests.debugger.programs import PYTEST, log_of

FRAMES = [
    '  File "/var/task/main.py", line 9, in handle\n    return bill(event)\n',
    '  File "/var/task/billing.py", line 3, in bill\n    charge(event)\n',
    '  File "/var/runtime/botocore/client.py", line 50, in call\n    raise error\n',
]
LOGGED = f"[ERROR] Declined: no {{funds}}\nTraceback (most recent call last):\n{''.join(FRAMES)}"
REPORT = {"errorMessage": "no {funds}", "errorType": "Declined", "requestId": "7", "stackTrace": FRAMES}
LAMBDA_LOGS = {
    "text": f"START RequestId: 7\n{LOGGED}END RequestId: 7\n",
    "as the runtime writes it": LOGGED.replace("\n", "\r").replace("  ", "\xa0\xa0"),
    "joined by the console": LOGGED.replace("\n", " "),
    "after a stream's name": f"2025-05-01T10:00:00.100000+00:00 2025/05/01/[$LATEST]ab {LOGGED}",
    "a message of two lines": LOGGED.replace("}\n", "}\ntry later\n"),
    "indented JSON": "Response:\n" + json.dumps(REPORT, indent=2),
    "JSON in a CI log": "".join(f"10:00:00 {line}\n" for line in json.dumps(REPORT, indent=2).split("\n")),
    "a JSON line": json.dumps({"timestamp": "2025-05-01T10:00:00Z", "log_level": "ERROR", **REPORT}),
    "frames as lists": json.dumps(REPORT | {"stackTrace": [["/var/task/billing.py", 3, "bill", "charge()"]]}),
}


def cause_of(log, *keys):
    cause = triage_traceback.run(log)["root_cause"]
    return tuple(cause[key] for key in keys)


@pytest.mark.parametrize("log", LAMBDA_LOGS.values(), ids=LAMBDA_LOGS)
def test_a_lambda_error(log):
    found = cause_of(log, "exception", "message", "file", "line")
    assert found == ("Declined", "no {funds}", "/var/task/billing.py", 3)


@pytest.mark.parametrize(
    "log",
    [
        "[ERROR] Runtime.ImportModuleError: no yaml\nTraceback (most recent call last):\nEND RequestId: 7",
        '{"errorMessage": "no yaml", "errorType": "Runtime.ImportModuleError", "stackTrace": []}',
    ],
)
def test_a_lambda_error_with_no_frames(log):
    assert cause_of(log, "exception", "message") == ("ImportModuleError", "no yaml")


def test_a_loggers_line_does_not_replace_a_whole_tracebacks_exception():
    assert cause_of(f"{LOGGED}TimeoutError: slow\n", "exception") == ("TimeoutError",)


@pytest.mark.parametrize("form", ["long", "short"])
def test_a_missing_fixture_is_blamed_on_the_function_that_asks_for_it(tmp_path, form):
    files = {
        "conftest.py": "import pytest\n@pytest.fixture\ndef shop(till): ...",
        "test_a.py": "def test_direct(basket): ...\ndef test_through(shop): ...",
    }
    clusters = cluster_failing_tests.run(log_of(tmp_path, files, *PYTEST, f"--tb={form}"))["clusters"]
    assert [(each["file"], each["function"], each["message"]) for each in clusters] == [
        (str(tmp_path / "test_a.py"), "test_direct", "fixture 'basket' not found"),
        (str(tmp_path / "conftest.py"), "shop", "fixture 'till' not found"),
    ]


def test_pytest_does_not_blame_a_handled_miss_either(tmp_path):
    source = "def test_it():\n    try:\n        {}[1]\n    except KeyError:\n        len(5)"
    assert cause_of(log_of(tmp_path, {"test_a.py": source}, *PYTEST), "exception", "line") == ("TypeError", 5)


@pytest.mark.parametrize(
    ("crash", "options", "line"),
    [("os._exit(1)", "-v", None), ("os.kill(os.getpid(), 9)", "--tb=no", None), ("os.abort()", "-q", 4)],
)
def test_a_worker_that_crashes(tmp_path, crash, options, line):
    source = (
        f"import os, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\ndef test_it():\n    {crash}"
    )
    xdist = ("-p", "xdist.plugin", "-n1", "--max-worker-restart=0")
    log = log_of(tmp_path, {"test_a.py": source}, *PYTEST, *xdist, options)
    message, file, found_line = cause_of(log, "message", "file", "line")
    assert message.startswith("worker 'gw0' crashed"), log
    assert (file.endswith("test_a.py"), found_line) == (True, line)
