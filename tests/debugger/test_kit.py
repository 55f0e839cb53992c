"""The kit as a user gets it: forged by the command, and run in the sandbox."""

import ast
import json
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

from RBForge import run_forged_tool
from rbforge_core.debugger import kit_proposals
from rbforge_core.debugger.evaluation.cases import read_cases
from rbforge_core.tools.proposals.proposal import Proposal
from tests.support import rbforge

NAMES = ["triage_traceback", "cluster_failing_tests", "extract_suspect_files", "summarize_lock_contention"]


def test_the_kit_is_forged_run_and_counted_by_doctor():
    forged = rbforge("forge", "--kit", "debugger", "--format", "json")
    assert [(each["name"], each["status"], each["warnings"]) for each in json.loads(forged.stdout)] == [
        (name, "registered", []) for name in NAMES
    ]
    log = next(case.log for case in read_cases() if case.id == "wrapped-setting/pytest-long+windows")
    log += "worker-1 waiting for lock orders\n"
    for name in NAMES:
        ran = run_forged_tool(name=name, arguments={"log": log}, memory_path="memory.rbmem")
        assert ran["result"] == import_module(f"rbforge_core.debugger.kit.{name}").run(log)
        assert any(ran["result"].values())
    report = rbforge("doctor").stdout.splitlines()
    assert [line for line in report if line.startswith("debugger")] == [
        "debugger-tools: 4",
        "debugger-validation-rate: 100.0%",
        "debugger-average-success-rate: 100.0%",
    ]


@pytest.mark.parametrize("proposal", kit_proposals(), ids=NAMES)
def test_joining_the_modules_lets_no_name_replace_another(proposal):
    names = Counter()
    for node in ast.parse(proposal["implementation"]).body:
        if isinstance(node, ast.Assign):
            names.update(each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] += 1
    assert set(names.values()) == {1}


def test_the_first_releases_tool_keeps_its_digest_and_runs_until_the_kit_is_forged_again():
    old = Path(__file__).with_name("triage_0.1.0.json")
    log = '{"errorType": "KeyError", "stackTrace": ["  File \\"app.py\\", line 1, in f"]}'

    def triage():
        return run_forged_tool(name=NAMES[0], arguments={"log": log}, memory_path="memory.rbmem")["result"]

    forged = json.loads(rbforge("forge", str(old), "--format", "json").stdout)
    assert forged["digest"] == "a62553ebccadb1f8563a005d2ce76b080db96023b025e2e0e645e85cef9e56cc"
    assert triage()["root_cause"] is None
    rbforge("forge", "--kit", "debugger")
    assert triage()["root_cause"]["file"] == "app.py"


def test_the_kits_digests_change_only_on_purpose():
    """Even a comment in the kit's source is part of a digest. A change needs a line in CHANGELOG.md."""
    assert {fields["name"]: Proposal.from_fields(fields).digest for fields in kit_proposals()} == {
        "triage_traceback": "31d992f3c44089e0eb69df34eaa14d5b7c28457e9face491b940f7ae51418aa6",
        "cluster_failing_tests": "388f5570ab4f215724a8ee00ad9c49db8dc2bbac572afeb822effc408b941aae",
        "extract_suspect_files": "d4220445c1372c27e41e46954d74d6b32eec9781c4a22455cdb930d32a33fc44",
        "summarize_lock_contention": "74285c97db44b97d16c2e6f464ba0d3d422ef5882e5a8d0eeccd876e057d3bf9",
    }
