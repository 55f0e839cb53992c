"""Input past each limit is refused in plain words, by a process held to little memory and CPU time."""

import json
import resource
from pathlib import Path

import pytest

from tests.strand.lives import tour
from tests.support import rbforge

MB = 1024 * 1024
CPU_SECONDS = 10
MEMORY = 1024 * MB
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def capped(*args):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))

    return rbforge(*args, preexec_fn=cap)


def refused(done, cause):
    said = done.stdout + done.stderr
    assert done.returncode in (1, 2) and cause in said and "Traceback" not in said, said[:2000]


def written(name, text):
    Path(name).write_text(text)
    return name


def huge(name):
    """Far larger than the cap, and sparse, so that it costs no disk."""
    with open(name, "ab") as file:
        file.truncate(4 * MEMORY)
    return name


def proposal(body="return {}", **fields):
    source = f"def run(text=''):\n    {body}\n"
    fields = {"name": "probe", "description": "Meets a limit.", "category": "analysis"} | fields
    return written("probe.json", json.dumps({"schema": TEXT, "implementation": source} | fields))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"body": "return {}" + "\n    # padding" * 20_000}, "source limit"),
        ({"schema": TEXT | {"description": "x" * 300_000}}, "schema limit"),
        ({"body": "return 'x' * 17_000_000"}, "result limit"),
        ({"body": "while True: print('x' * 9999)"}, "printed output limit"),
        ({"body": "return len(bytearray(600_000_000))"}, "run memory limit"),
    ],
    ids=["source", "schema", "result", "output", "memory"],
)
def test_a_proposal_past_a_limit(fields, cause):
    refused(capped("forge", proposal(**fields)), cause)


def test_a_run_past_its_time(monkeypatch):
    monkeypatch.setenv("RBFORGE_LIMIT_RUN_SECONDS", "1")
    refused(capped("forge", proposal("while True: pass")), "time limit")


def test_a_slow_pattern_cannot_stall_the_host():
    schema = {"type": "object", "properties": {"text": {"type": "string", "pattern": "^(a|aa|a?)+(?<!b)$"}}}
    assert capped("forge", proposal(schema=schema, expected_args={"text": "a"})).returncode == 0
    refused(capped("run", "probe", "--args", json.dumps({"text": "a" * 5000 + "!"})), "too long")


READERS = {
    "proposal": ["forge"],
    "arguments": ["run", "probe", "--args-file"],
    "persona": ["strand", "persona"],
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (lambda: huge("huge.json"), "is over the"),
        (lambda: written("deep.json", "[" * 200_000), "nesting limit"),
        (lambda: written("deep.yaml", "a: " + "[" * 200_000), "nesting limit"),
        (lambda: written("aliases.yaml", ALIASES), "alias"),
    ],
    ids=["size", "json-nesting", "yaml-nesting", "aliases"],
)
def test_a_file_past_a_limit(reader, file, cause):
    refused(capped(*READERS[reader], file()), cause)


@pytest.mark.parametrize("events", [0, 2])
def test_a_strand_line_past_the_limit(events):
    tour("huge.strand", events)
    with open("huge.strand", "a") as file:
        file.write("{")
    refused(capped("strand", "verify", huge("huge.strand")), "log line limit")
