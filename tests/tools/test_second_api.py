import subprocess
import sys
from pathlib import Path

import pytest

from rbforge_core import ForgeResult, forge_tool
from rbforge_core.base.errors import RBForgeError
from rbforge_core.harness import ToolHarness
from rbforge_core.validation import ToolSpecError
from rbforge_core.workspace import Workspace
from tests.tools.making import proposal


def test_a_tool_is_forged_and_called_and_the_call_is_recorded():
    path = Path("deep/tools.rbmem")
    result = forge_tool(**proposal(), memory_path=path)
    assert isinstance(result, ForgeResult) and result.ok and result.registered and result.sandbox.ok
    assert (result.section_path, result.registry_size) == ("tools.custom.measure", 1)
    assert "active" in result.message
    assert ToolHarness(path).call_forged("measure", {"text": "abc"}) == {"length": 3}
    assert Workspace(path).runs("measure", 1)[0].arguments == '{"text":"abc"}'
    with pytest.raises(RBForgeError, match=r"bad_arguments.*text"):
        ToolHarness(path).call_forged("measure", {"text": 1})
    with pytest.raises(KeyError):
        ToolHarness(path).call_forged("unknown", {})


def test_a_high_impact_tool_waits_and_cannot_be_called():
    result = forge_tool(**proposal(), high_impact=True)
    assert result.review_required and not result.registered and "review" in result.message
    with pytest.raises(RBForgeError, match="not_admitted"):
        ToolHarness("memory.rbmem").call_forged("measure", {"text": "a"})


def test_a_failed_test_is_a_result():
    result = forge_tool(**proposal(body="return 1 / 0"))
    assert not (result.ok or result.registered or result.sandbox.ok)
    assert "ZeroDivisionError" in result.sandbox.stderr and "ZeroDivisionError" in result.message


def test_a_bad_proposal_and_a_bad_store_raise_different_errors():
    with pytest.raises(ToolSpecError, match="name") as refusal:
        forge_tool(**proposal("Bad Name"))
    assert isinstance(refusal.value, ValueError)
    Path("taken").touch()
    with pytest.raises(RBForgeError, match="taken") as failure:
        forge_tool(**proposal(), memory_path="taken/memory.rbmem")
    assert not isinstance(failure.value, ToolSpecError)


def test_the_package_loads_the_engine_only_when_it_is_used():
    code = (
        "import sys, rbforge_core\n"
        "print([name for name in sys.modules if name.startswith('rbforge_core.')])\n"
        "print(rbforge_core.harness.ToolHarness.__name__, hasattr(rbforge_core, 'other'))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\nToolHarness False\n"
