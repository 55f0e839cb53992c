"""The kit as a user gets it: forged by the command, and run in the sandbox."""

import ast
import json
from collections import Counter
from importlib import import_module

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


def test_the_kits_digests_are_those_of_the_first_release():
    """Approvals and stored tools hold these. Even a comment in the kit's source is part of a digest."""
    assert {fields["name"]: Proposal.from_fields(fields).digest for fields in kit_proposals()} == {
        "triage_traceback": "a62553ebccadb1f8563a005d2ce76b080db96023b025e2e0e645e85cef9e56cc",
        "cluster_failing_tests": "d4cc596956eb0934f13ef4fa67aca065db1de5f910e88091f71f1843a5d191e2",
        "extract_suspect_files": "133d057ee20e53aae498291c0951ccbd3d86c1d433085bdd15b5130656331196",
        "summarize_lock_contention": "92a668751063666be842ddc89384cb6d81ec6b06e9b3748d7d61ee2cbefd6d58",
    }
