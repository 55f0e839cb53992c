import pytest

from rbforge_core.base.errors import InputError
from rbforge_core.tools.checks import check_source, entry_point
from tests.checks.proposals import proposal

RUN = "\ndef run(): return 1\n"


def refusal(source, properties=(), **fields):
    with pytest.raises(InputError) as error:
        check_source(proposal(source, properties, **fields))
    return str(error.value)


HARMLESS = [
    "from __future__ import annotations",
    "import ast, csv, difflib, textwrap, shlex, base64, random, time, zlib, xml.etree.ElementTree",
    "import re\nre.compile('a')",
    "from re import compile\ncompile('a')",
    "import urllib.parse\nurllib.parse.quote('a')",
    "from urllib import parse",
    "import os.path\nos.path.basename('a')",
    "import os\nos.path.join('a').upper()",
    "from os.path import splitext, join",
    "from os import path as p\np.dirname('a')",
    "from pathlib import PurePosixPath",
    "from pathlib import Path\n(Path(__file__).parent / 'a').with_suffix('.b')",
    "import asyncio, threading, concurrent.futures\nconcurrent.futures.ThreadPoolExecutor()",
    "from multiprocessing.pool import ThreadPool",
    "import os, tempfile\nopen(os.path.join(tempfile.mkdtemp(), 'a'), 'w')",
    "from http import HTTPStatus",
    "import io\nio.StringIO()",
    "import sys\nprint(sys.maxsize, file=sys.stderr)",
    "def f(open, high): return open + high",
    "def f(door): door.open(); door.compile(); door.eval()",
    "def compile(rule): return rule\ncompile(1)",
    "[open for open in range(3)]",
    "class Door:\n    def open(self): pass",
    "import ast\nast.literal_eval('1')",
    "pattern = '\\d'",
    "import os, sys\nsys.setrecursionlimit(5000); sys.version_info[0]; os.linesep",
    "import sys\nif __name__ == '__main__':\n    import click, subprocess\n    open(sys.argv[1])",
    "try:\n    import tomllib\nexcept ImportError:\n    import tomli as tomllib",
    "try:\n    import yaml\nexcept (OSError, ModuleNotFoundError):\n    yaml = None",
]
POWERFUL = [
    ("import os", "import in implementation: os (line 1)"),
    ("import os\nos.path.join(os.getcwd())", "import in implementation: os (line 2: os.getcwd)"),
    (
        "import os.path\nos.system('true')",
        "import in implementation: os (line 2: os.system). Ask for the prog",
    ),
    ("from os.path import exists", "import in implementation: os (line 1: os.path.exists)"),
    ("from os.path import *\nexists('a')", "import in implementation: os (line 2: os.path.exists)"),
    ("from os import *", "import in implementation: os"),
    ("import posixpath\nposixpath.exists('a')", "import in implementation: os"),
    ("import random\nrandom._os.listdir()", "import in implementation: os"),
    ("def f():\n    import subprocess", "import in implementation: subprocess (line 2)"),
    ("import urllib.request", "import in implementation: urllib (line 1: urllib.request). Ask for the hosts"),
    ("from pathlib import Path", "import in implementation: pathlib"),
    ("from pathlib import Path\nPath('a').read_text()", "import in implementation: pathlib"),
    ("from multiprocessing import Pool", "import in implementation: multiprocessing"),
    (
        "import os\nos.environ['KEY']",
        "import in implementation: os (line 2: os.environ). A tool does not get",
    ),
    ("import socket, pickle", "import in implementation: socket"),
    ("import builtins", "import in implementation: builtins"),
    ("import rbforge_memory", "import in implementation: rbforge_memory (line 1). Ask for the sections"),
    ("open('a')", "call in implementation: open (line 1). Take the text as an argument"),
    ("if __name__ == '__main__': pass\nelse: open('a')", "call in implementation: open"),
    ("__name__ = '__main__'\nif __name__ == '__main__': open('a')", "call in implementation: open"),
    ("try: import socket\nexcept ImportError: pass", "import in implementation: socket"),
    ("f = open", "call in implementation: open"),
    ("open = open", "call in implementation: open"),
    ("def f(open=open): pass", "call in implementation: open"),
    ("def f(open): pass\ndef g(): open('a')", "call in implementation: open (line 2)"),
    ("class A:\n    open = 1\n    def f(self): open('a')", "call in implementation: open (line 3)"),
    ("import io as x\nx.open('a')", "call in implementation: open (line 2: io.open)"),
    ("import io\nx = io\nx.open('a')", "call in implementation: open (line 3: io.open)"),
    ("import io\ngetattr(io, 'open')", "call in implementation: open (line 2: io.open)"),
    ("from codecs import open as o", "call in implementation: open (line 1: codecs.open)"),
    ("open('a').read().strip()", "call in implementation: open"),
    ("ｅval('1')", "call in implementation: eval"),
    ("__import__('json')", "call in implementation: __import__"),
    ("__builtins__['open']", "call in implementation: __builtins__"),
    ("object.__subclasses__()", "call in implementation: __subclasses__"),
]


@pytest.mark.parametrize("code", HARMLESS)
def test_what_gives_no_power_passes_in_any_category(code, recwarn):
    check_source(proposal(code + RUN))
    assert not recwarn


@pytest.mark.parametrize(("code", "message"), POWERFUL)
def test_power_needs_review(code, message):
    assert refusal(code + RUN).startswith(f"forbidden {message}")
    check_source(proposal(code + RUN, category="Shell"))
    check_source(proposal(code + RUN, grants={"read": ["."]}))


def test_an_import_that_nothing_uses_is_called_so():
    assert "Nothing uses" in refusal("import os" + RUN)
    assert "Nothing uses" not in refusal("import socket\nsocket.socket()" + RUN)


def test_web_libraries_need_a_review_in_any_category():
    check_source(proposal("import requests, httpx, urllib3.util" + RUN, category="web_research"))
    check_source(proposal("import requests" + RUN, category="shell"))
    assert "Ask for the hosts" in refusal("import requests" + RUN)


@pytest.mark.parametrize(
    ("source", "properties", "message"),
    [
        ("import pint as p" + RUN, [], "pint (line 1). It is not in Python's standard library"),
        ("try: import pint\nexcept OSError: pass" + RUN, [], "not in Python's standard library"),
        ("\n    def run():\n        pass", [], "must start at the margin"),
        ("def run(args): pass", ["text"], "none as 'args'"),
        ("from . import helper" + RUN, [], "relative import"),
        ("def run(:\n    pass", [], "syntax error in implementation, line 1"),
        ("x = 1\nreturn x" + RUN, [], "line 2: 'return' outside function"),
        ("def run():\\n    return 1", [], "real line breaks"),
        ("```python" + RUN + "```", [], "Markdown fence"),
        (RUN + "# \0", [], "NUL character on line 3"),
        (RUN + "# \ud800", [], "lone surrogate on line 3"),
        ("x = " + "-" * 100_000 + "1" + RUN, [], "nested too deeply"),
        ("x = " + "+".join("a" * 100_000) + RUN, [], "nested too deeply"),
        ("def main(): pass", [], "named run or my_tool; it defines only main"),
        ("def run(text, /): pass", ["text"], "by position only"),
        ("def run(text): pass", ["text", "top"], "cannot take the schema's property 'top'"),
        ("def run(): pass", ["from"], "add **kwargs"),
        ("def run(args): pass", [], "needs 'args', which is not among the schema's properties"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_faults_that_no_category_allows(source, properties, message):
    assert message in refusal(source, properties, category="shell")


@pytest.mark.parametrize(
    "source",
    [
        "def run(**given): pass",
        "def run(*, a, b, c=1): pass",
        "def wrap(f): return f\n@wrap\ndef run(): pass",
    ],
)
def test_signatures_that_fit(source):
    check_source(proposal(source, ["a", "b"]))


@pytest.mark.parametrize(
    ("source", "entry"),
    [
        (RUN, "run"),
        ("def my_tool(): pass" + RUN, "my_tool"),
        ("def my_tool_words(): pass" + RUN, "run"),
        ("async def my_tool(): pass" + RUN, "run"),
        ("def ｍy_tool(): pass" + RUN, "my_tool"),
    ],
)
def test_the_tools_name_wins_over_run(source, entry):
    assert entry_point(proposal(source)) == entry
