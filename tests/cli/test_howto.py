"""Upstream's guide is not ours to copy, so its examples are read from where it lies."""

import ast
import subprocess
import sys

from tests.support import shared


def examples(text):
    """Each run of lines that starts at an import of ours and goes on for as long as it is Python."""
    lines = text.splitlines()
    for start, line in enumerate(lines):
        if line.startswith(("from RBForge import", "from rbforge_core")):
            ends = [end for end in range(start + 1, len(lines)) if lines[end - 1].startswith("print(")]
            end = next(end for end in ends if lines[end + 1][:1].isupper() or lines[end + 1].endswith(":"))
            yield ast.unparse(ast.parse("\n".join(lines[start:end])))


def test_every_python_example_prints_what_the_guide_says():
    printed = [
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.splitlines()
        for code in examples(shared("sources/rbforge-howto.txt").read_text())
    ]
    store, first, ranked, todos, shell = printed
    assert (store[0].startswith("rbmem "), store[1]) == (True, "ok")
    assert first == ["registered", "tools.custom.count_tracebacks", "{'traceback_count': 2}"]
    assert ast.literal_eval(ranked[0])["ranked"][0] == ["ERROR db", 2]
    assert (ast.literal_eval(todos[0])["count"], shell) == (2, ["review_queued"])
