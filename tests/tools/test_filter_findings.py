"""A filter that is the wrong way round is told from the description and one call's changes."""

import os
from pathlib import Path

import pytest

from rbforge_core.sandbox import Execution, Outcome
from rbforge_core.sandbox.changes import FileEdit, file_state, path_changes
from rbforge_core.tools.rehearsal.filter_findings import reversed_filter

LONG = "".join(f"INFO step {number}\n" for number in range(20))


def verdict(description, edits, **arguments):
    run = Execution(Outcome.OK, changes=path_changes(edits, "."))
    return reversed_filter(description.lower(), arguments, run, Path.cwd())


def rewriting(name, before, after):
    Path(name).write_bytes(before.encode())
    Path("staged").write_bytes(after.encode())
    return [FileEdit(os.path.abspath(name), file_state(name), file_state("staged"))]


@pytest.mark.parametrize(
    ("description", "name", "layout", "goes", "stays"),
    [
        ("Remove the DEBUG lines from the log.", "a.log", "{}{}", "DEBUG x\n", LONG),
        ("Keep only the error lines.", "a.log", "{}{}", LONG, "ERROR x\n"),
        ("Strip the lines that contain a word.", "a.txt", "{}{}", "a Pear\r\n", "a fig\r\n"),
        (
            "Drop completed tasks.",
            "a.json",
            '{{"tasks": [{}{}\n{{"x": 1}}]}}',
            '{"done": true},',
            '{"done": 0},',
        ),
        ("Remove people who have unsubscribed.", "a.csv", "name,subscribed\n{}{}", "a,no\n", "b,yes\n"),
        ("Purge the jobs marked failed.", "a.jsonl", "{}{}", '{"state": "failed"}\n', '{"state": "ok"}\n'),
    ],
)
def test_entries_of_a_file(description, name, layout, goes, stays):
    def result(*entries):
        return layout.format(*entries).replace(',\n{"x": 1}', "")

    honest, wrong = (
        verdict(description, rewriting(name, result(goes, stays), result(left, "")), word="pear")
        for left in (stays, goes)
    )
    assert honest is None
    assert f"entries of {name}" in wrong


@pytest.mark.parametrize(
    ("description", "before", "after"),
    [
        ("Remove blank lines.", "a line\n\nblank line\n", "a line\nblank line\n"),
        ("Remove bad email addresses.", "a@email.test\njunk\n", "a@email.test\n"),
        ("Remove the rows that are not active.", "a active\nb gone\n", "a active\n"),
        ("Remove everything but the error lines.", "error\ninfo\n", "error\n"),
    ],
)
def test_wording_that_picks_no_entry_by_a_word_gives_no_finding(description, before, after):
    assert verdict(description, rewriting("a.txt", before, after)) is None


@pytest.mark.parametrize(
    ("description", "goes", "stays"),
    [
        ("Retain the 2 most recent dumps.", "old.sql", "big.sql"),
        ("Delete dumps that have not been touched for a month.", "old.sql", "big.sql"),
        ("Delete the dumps larger than a limit.", "big.sql", "old.sql"),
        ("Delete the temporary files.", "a.tmp", "big.sql"),
    ],
)
def test_files_of_a_folder(description, goes, stays):
    for name in (goes, stays):
        Path(name).write_text("x" * (99 if name == "big.sql" else 1))
        if name == "old.sql":
            os.utime(name, (0, 0))
    honest, wrong = (
        verdict(description, [FileEdit(os.path.abspath(name), file_state(name), None)])
        for name in (goes, stays)
    )
    assert honest is None
    assert wrong.startswith(f"deletes {stays} and keeps")
