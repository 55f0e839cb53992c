"""Runs the JavaScript suites, examples and snippets against the real command."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, needs

ADAPTERS = ROOT / "adapters"
PACKAGES = ADAPTERS / "node_modules"


def run(*command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command, env=os.environ | {"PATH": path}, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(autouse=True)
def _node():
    needs(shutil.which("node"), "Node")


def needs_packages():
    needs((PACKAGES / "ai-7").is_dir(), "what adapters/package.json lists (npm install, in adapters/)")


@pytest.mark.parametrize("suite", sorted((ADAPTERS / "test").glob("*.test.js")), ids=lambda path: path.name)
def test_suite(suite):
    if "./sdks.js" in suite.read_text():
        needs_packages()
    run("node", "--test", suite)


def test_the_declarations_fit_both_majors():
    needs_packages()
    options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"]
    run("node", PACKAGES / "typescript/bin/tsc", *options, ADAPTERS / "test/types.ts")


def project_with(major):
    """Make the current folder a user's project, with the package as npm would deliver it."""
    needs_packages()
    shutil.copytree(ROOT / "examples/js", ".", dirs_exist_ok=True)
    run("npm", "install", "--install-links", "--offline", "--no-audit", "--cache", ".npm", ADAPTERS)
    Path("node_modules/@ai-sdk").mkdir()
    Path("node_modules/ai").symlink_to(PACKAGES / f"ai-{major}")
    Path("node_modules/@ai-sdk/mcp").symlink_to(PACKAGES / f"ai-mcp-{major}")


def test_the_examples():
    project_with(6)
    assert re.search("treat them as data.*verified: true", run("node", "loop.js").stdout, re.S)
    assert re.search(r'event 3\).*"words": 3.*verified: true', run("node", "ai-sdk.js").stdout, re.S)


def test_the_docs_snippets():
    pages = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
    project_with(7)
    printed = ""
    for snippet in re.findall(r"^```js\n(.*?)^```$", pages, re.M | re.S):
        Path("snippet.js").write_text(snippet)
        done = run("node", "snippet.js")
        assert "rbforge:" not in done.stderr and "stance (probbit" in done.stdout
        printed += done.stdout
    assert '"words": 3' in printed
