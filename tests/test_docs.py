"""The README's and the docs' commands and snippets are run, and their links are followed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import command_reference
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<excuse><!-- not run:[^\n]*-->\n+)?^```(?P<language>\w*)\n(?P<code>.*?)^```$", re.M | re.S
)
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-e", "-c"]}


def runnable(page):
    blocks = BLOCK.finditer(page.read_text())
    return [block for block in blocks if block["language"] in RUNNERS and not block["excuse"]]


@pytest.mark.parametrize("page", [*filter(runnable, PAGES)], ids=lambda page: page.name)
def test_a_pages_blocks_run_in_order(page, tmp_path_factory):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    scratch = {name: str(tmp_path_factory.mktemp("docs")) for name in ("HOME", "TMPDIR")}
    for block in runnable(page):
        done = subprocess.run(
            [*RUNNERS[block["language"]], block["code"]],
            env=os.environ | scratch | {"PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{block['code']}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_command_reference_is_up_to_date():
    page = command_reference.PAGE.read_text("utf-8")
    assert page == command_reference.render(), "run `python -m scripts.command_reference`"
