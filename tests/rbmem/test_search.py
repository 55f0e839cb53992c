"""Finding tools by name and description."""

import pytest

from rbforge_core.rbmem import Edit, Graph, Relation, Snapshot
from rbforge_core.rbmem.search import MOST_RESULTS, rank, search
from tests.rbmem.samples import HEADER

TOOLS = {
    "count_words": "Count the words in a text.",
    "count_words_by_line": "Count words for each line; count words again and again.",
    "parse_csv": "Turn comma-separated rows into records.",
    "slow_queries": "List the database statements that took longest.",
    "summarizeDiff": "Say which files a patch changes.",
    "scan_logs": "Find errors while running through a log.",
    "meteo": "Prévisions pour demain 天気予報",
    **{f"count_words_{number}": "Count words, count words." for number in range(30)},
}


@pytest.fixture(scope="module")
def store():
    edit = Edit(Snapshot.parse(HEADER.encode()))
    for name, description in TOOLS.items():
        record = {"description": description, "category": "analysis", "implementation": "def run(): pass"}
        edit.put_json(f"tools.custom.{name}", record, Graph("tool", (Relation("tools.registry", "in"),)))
    edit.put_json("tools.registry", {"tools": list(TOOLS)})
    edit.put_json("tools.review_queue.parse_csv", {"tool": "tools.custom.parse_csv"})
    return edit.result()


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("count_words", "count_words"),
        ("Count Words", "count_words"),
        ("tools.custom.count_words_7", "count_words_7"),
        ("counting lines", "count_words_by_line"),
        ("parse_csv", "parse_csv"),
        ("a tool for parsing CSV files", "parse_csv"),
        ("which query is slow?", "slow_queries"),
        ("diff", "summarizeDiff"),
        ("summ", "summarizeDiff"),
        ("log error", "scan_logs"),
        ("PRÉVISION", "meteo"),
        ("天気", "meteo"),
    ],
)
def test_the_best_match_is_first(store, text, best):
    assert rank(store, text)[0] == f"tools.custom.{best}"


def test_every_exact_path_is_first(store):
    assert all(rank(store, path)[0] == path for path in store.paths())


@pytest.mark.parametrize("text", ["zebra", "", "(*", "implementation"])
def test_nothing_matches(store, text):
    assert rank(store, text) == []


def test_results_are_bounded_and_neighbours_follow(store):
    assert len(search(store, "count")) == MOST_RESULTS
    assert [found.path for found in search(store, "patch", 1)] == [
        "tools.custom.summarizeDiff",
        "tools.registry",
    ]
