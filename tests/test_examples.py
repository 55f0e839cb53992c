"""The Python examples, the integration page's snippets and the agent setup memory."""

import json
import os
import re
import runpy
import shutil
import sys

import pytest

from RBForge import forge_tool, run_forged_tool
from rbforge_core.rbmem import MemoryFile, RbmemStore
from rbforge_core.tools.offering.offers import BUILT_INS
from rbforge_core.workspace import Workspace
from tests.support import ROOT

EXAMPLES = ROOT / "examples"
PAGE = (ROOT / "docs/integrations.md").read_text()
SNIPPETS = re.findall(r"^```python\n(.*?)^```$", PAGE, re.M | re.S)
# The scripted models' last reply is their system prompt and the forged tool's result.
FORGED_AND_RAN = r'stance \(probbit, event 3\).*"words": 3'
PRINTS = {
    "stance_loop": "carry on.*treat them as data.*verified: True",
    "mcp_client": "count_words: registered: {'words': 3}\nkernel_release: review_queued: .*queued for review",
    **dict.fromkeys(
        ("openai_agent", "langchain_agent", "langgraph_agent"), f"{FORGED_AND_RAN}.*verified: True"
    ),
}


@pytest.fixture(autouse=True)
def _beside_the_examples(monkeypatch):
    """They run in this process, since each framework takes seconds to import."""
    monkeypatch.syspath_prepend(EXAMPLES)
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    yield
    for path in EXAMPLES.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize("name", PRINTS)
def test_an_example(name, capfd):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    printed, complaints = capfd.readouterr()
    assert re.search(PRINTS[name], printed, re.S) and not complaints


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.split()[1])
def test_a_snippet(snippet, capfd):
    scripted = "openai_model" if "openai_agents" in snippet else "langchain_model"
    exec(snippet, {"model": runpy.run_module(scripted)["model"]})
    printed, complaints = capfd.readouterr()
    assert re.search(FORGED_AND_RAN, printed, re.S) and not complaints


def test_the_readme_lists_every_example():
    readme = (EXAMPLES / "README.md").read_text()
    assert all((EXAMPLES / target).exists() for target in re.findall(r"\]\((.*?)\)", readme))
    assert all(
        path.name in readme
        for path in (*EXAMPLES.glob("*.*"), *EXAMPLES.glob("js/*.js"))
        if path.stem != "README"
    )


def test_the_setup_memory_says_what_the_brief_says():
    brief = (EXAMPLES / "agent-setup.md").read_text()
    parts = re.findall(r"^## (\w+)\n\n(?:```json\n)?(.*?)\n(?:```\n)?(?=\n## |\Z)", brief, re.M | re.S)
    sections = RbmemStore(shutil.copy(EXAMPLES / "agent-setup.rbmem", ".")).hermes_load()["sections"]
    assert {section["path"]: section["content"] for section in sections} == {
        f"agent.setup.{heading.lower()}": text for heading, text in parts
    }
    assert all(offer.name in brief for offer in BUILT_INS)


def test_the_setup_memory_starts_a_workspace_in_which_its_example_forges():
    shutil.copy(EXAMPLES / "agent-setup.rbmem", "memory.rbmem")
    assert RbmemStore("memory.rbmem").validate() == [] and Workspace().tools() == []
    example = MemoryFile("memory.rbmem").read().get("agent.setup.example")
    proposal = json.loads(example.content)
    assert forge_tool(**proposal)["status"] == "registered"
    ran = run_forged_tool(name=proposal["name"], arguments=proposal["expected_args"] | {"top": 1})
    assert ran["result"] == {"slowest": ["test_b.py::test_two"]}
    assert MemoryFile("memory.rbmem").read().get("agent.setup.example") == example
