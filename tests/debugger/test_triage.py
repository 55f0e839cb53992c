"""The root cause and the suspect, on what real programs print."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbforge_core.debugger.evaluation.cases import read_cases
from rbforge_core.debugger.kit import (
    cluster_failing_tests,
    extract_suspect_files,
    summarize_lock_contention,
    triage_traceback,
)
from tests.debugger.programs import PYTEST, log_of

triage = triage_traceback.run
CASES = read_cases()
PLAIN = [case for case in CASES if "+" not in case.id]
MAIN = "from app.work import work\nwork()\n"

# Each gives the exception at the root, the line of app/work.py that is the suspect, and that file.
PROGRAMS = {
    "context": ("ValueError", 2, "def work():\n try: int('a')\n except ValueError: len(5)"),
    "a miss that was handled": ("TypeError", 3, "def work():\n try: {}[1]\n except KeyError: len(5)"),
    "misses in a row": (
        "OSError",
        7,
        "import os\ndef work():\n try: os.environ['_ _']\n except KeyError:\n  try: work.cached\n"
        "  except AttributeError: load()\ndef load(): raise OSError",
    ),
    "a miss that is reported": (
        "KeyError",
        2,
        "def work():\n try: {}[1]\n except KeyError:\n  raise OSError",
    ),
    "a fault that a broad handler caught": (
        "KeyError",
        4,
        "def work():\n try: total()\n except Exception: len(5)\ndef total(): {}[1]",
    ),
    "from None": ("OSError", 3, "def work():\n try: {}[1]\n except KeyError: raise OSError from None"),
    "a cause never raised": (
        "Gone",
        3,
        "class Gone(Exception): ...\ndef work():\n raise OSError from Gone('y')",
    ),
    "a name in lower case": (
        "oops",
        3,
        "class oops(Exception): ...\ndef work():\n raise oops('KeyError: 1')",
    ),
    "a local class": ("EOF", 3, "def work():\n class EOF(Exception): ...\n raise EOF"),
    "accents": ("Échec", 3, "class Échec(Exception): ...\ndef work():\n raise Échec('où')"),
    "members never raised": (
        "ValueError",
        2,
        "def work():\n raise ExceptionGroup('all', [ValueError(1), TypeError(2), TypeError(3)])",
    ),
    "except*": ("KeyError", 2, "def work():\n try: {}[1]\n except* KeyError: raise OSError('x')"),
    "generated code": ("SyntaxError", 2, "def work():\n eval('1 +')"),
    "a progress bar": (
        "KeyError",
        4,
        "import sys\ndef work():\n print('5%|#\\r60%|###', end='', file=sys.stderr, flush=True)\n {}[1]",
    ),
    "ignored in __del__": (
        "KeyError",
        5,
        "class N:\n def __del__(self): None.x\ndef work():\n N(); N()\n {}[1]",
    ),
}


@pytest.mark.parametrize(("exception", "line", "source"), PROGRAMS.values(), ids=PROGRAMS)
def test_the_root_cause_and_its_line(tmp_path, exception, line, source):
    found = triage(log_of(tmp_path, {"main.py": MAIN, "app/work.py": source}))
    cause = found["root_cause"]
    assert (found["top_exception"], cause["file"], cause["line"]) == (
        exception,
        str(tmp_path / "app/work.py"),
        line,
    )


def test_what_a_program_survived_ranks_below_what_ended_it(tmp_path):
    source = """
        import logging
        def work():
            for _ in range(3):
                try: {}[1]
                except KeyError: logging.exception("trying again")
            len(5)
    """
    log = log_of(tmp_path, {"main.py": MAIN, "app/work.py": source})
    found = triage(log)
    assert found["top_exception"] == "TypeError"
    assert [(cause["exception"], cause["count"]) for cause in found["other_causes"]] == [("KeyError", 3)]
    assert triage(log[: log.rindex("Traceback")])["top_exception"] == "KeyError"


def test_an_installed_package_is_the_suspect_only_if_it_is_marked_or_alone(tmp_path):
    home = ".venv/lib/python3.11/site-packages"
    use = f"import sys; sys.path.append({home!r}); import shop.cart"
    files = {"main.py": use, f"{home}/shop/cart.py": "import json\njson.loads('{')"}
    log = log_of(tmp_path, files)

    def suspects(log, **options):
        found = extract_suspect_files.run(log, **options)["suspects"]
        return [each["file"].rpartition("/")[2] for each in found]

    assert suspects(log) == ["main.py"]
    assert triage(log)["root_cause"]["raised_at"]["file"].endswith("json/decoder.py")
    assert suspects(log, own_code=["shop/"]) == ["cart.py"]
    assert suspects(log_of(tmp_path, files, "-c", use)) == ["cart.py"]


PREFIXES = {
    "azure": "2025-03-09T10:15:{n:02}.1234567Z ",
    "gh run view": "test (3.11)\tRun pytest\t2025-03-09T10:15:{n:02}.1234567Z ",
    "github's old viewer": "Sun, 09 Mar 2025 10:15:{n:02} GMT ",
    "teamcity": "[10:15:{n:02}]{mark}:\t [Step 2/3] ",
    "buildkite": "\x1b_bk;t=17415153000{n:02}\x07",
    "heroku": "2025-03-09T10:15:{n:02}.123456+00:00 app[web.1]: ",
    "airflow": "[2025-03-09 10:15:{n:02},123] {{subprocess.py:93}} INFO - ",
    "a level that varies": "2025-03-09 10:15:{n:02},123 {level} ",
    "a zone": "2025-03-09 10:15:{n:02} UTC ",
    "an American date": "3/9/2025 10:15:{n:02} AM ",
    "a bar": "10:15:{n:02} | ",
    "seconds elapsed": "[{n:5}.250] ",
    "cloud build": 'Step #1 - "test": ',
    "a colour written out": "^[[0;31m",
    "an indent": "      ",
}


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
def test_a_prefix_and_crlf_change_no_answer(prefix):
    for case in PLAIN:
        log = "".join(
            prefix.format(n=n % 60, mark=" W"[n % 2], level="ERROR" if n % 4 else "INFO") + line + "\r\n"
            for n, line in enumerate(case.log.splitlines())
        )
        assert triage(log)["root_cause"] == triage(case.log)["root_cause"], case.id


@pytest.mark.parametrize("runner", [(*PYTEST, "-v", "-rA"), (*PYTEST, "-qrP"), ("-m", "unittest")])
def test_a_passing_run_gives_an_empty_finding_and_hides_no_later_crash(tmp_path, runner):
    tests = """
        import logging, unittest, warnings
        class Test(unittest.TestCase):
            def test_timeout_error(self):
                try: {}[1]
                except KeyError: logging.exception("expected")
                warnings.warn("ValueError ahead", UserWarning)
            @unittest.expectedFailure
            def test_known(self): len(5)
    """
    log = log_of(tmp_path, {"test_it.py": tests}, *runner)
    assert "Traceback" in log
    assert not any(triage(log).values())
    assert triage(log + log_of(tmp_path, {"main.py": "1 / 0"}))["top_exception"] == "ZeroDivisionError"


@pytest.mark.parametrize(
    "tool", [triage_traceback, cluster_failing_tests, extract_suspect_files, summarize_lock_contention]
)
@pytest.mark.parametrize(
    "log", ["", " \r\n\n", "INFO started\nINFO 0 errors, 0 failed\nRan 3 tests in 0.1s\n\nOK\n"]
)
def test_no_failure_gives_no_guess(tool, log):
    assert not any(tool.run(log).values())


def test_a_traceback_that_is_cut_off_names_its_place_and_no_exception():
    log = PLAIN[0].log
    cause = triage(log[: log.rindex("KeyError")])["root_cause"]
    assert (cause["exception"], cause["function"]) == (None, "price_of")


def test_the_counts_and_the_score():
    log = (
        "FAILED tests/test_a.py::test_b\nTraceback (most recent call last):\n"
        '  File "app/a.py", line 4, in get\nTimeoutError: slow\nError and Errors are not names\n'
    )
    found = triage(log)
    assert found["exception_types"] == {"TimeoutError": 1}
    assert (found["traceback_count"], found["error_line_count"]) == (1, 4)
    assert found["debugger_signal_score"] == round(0.25 + 0.08 + 0.10 + 4 * 0.03, 4)


def test_a_log_with_too_much_to_read_says_so_and_is_read_at_its_end():
    found = triage("ConnectionError: again\n\n" * 60_000 + PLAIN[0].log)
    assert (found["truncated"], found["top_exception"]) == (True, "KeyError")


LINES = sorted({re.sub(r"\d+", "1", line) for case in CASES for line in case.log.splitlines()})


@settings(max_examples=150)
@given(st.lists(st.sampled_from(LINES) | st.text(max_size=20), max_size=40))
def test_any_jumble_of_lines_is_read_and_no_file_is_made_up(lines):
    log = "\n".join(lines)
    cluster_failing_tests.run(log)
    summarize_lock_contention.run(log)
    suspects = triage(log)["suspect_files"]
    assert suspects == extract_suspect_files.run(log)["suspect_files"]
    assert all(re.split(r"[/\\]", file)[-1] in log for file in suspects)
