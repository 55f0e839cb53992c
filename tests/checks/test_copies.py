import pytest

from rbforge_core.tools.checks import fingerprint, near_copy
from tests.checks.proposals import proposal

RANK = """
from collections import Counter

def run(log):
    errors = [line.strip() for line in log.splitlines() if 'ERROR' in line]
    ranked = Counter(errors).most_common()
    return {'error_count': len(errors), 'ranked': ranked}
"""
TODOS = """
def run(text):
    items = [line.strip() for line in text.splitlines() if line.startswith('TODO')]
    return {'count': len(items), 'items': sorted(items)}
"""
COUNT = "def run(log): return {'tracebacks': log.count('Traceback')}"
OTHERS = [(name, fingerprint(proposal(source))) for name, source in (("rank", RANK), ("count", COUNT))]


@pytest.mark.parametrize(
    "source",
    [
        RANK.replace("errors", "found").replace("log", "text").replace("run", "my_tool"),
        RANK.replace("(log):", '(log: str) -> dict:\n    """Rank them."""  # again').replace("'", '"'),
        RANK.replace("most_common()", "most_common(10)"),
        RANK.replace("'ERROR'", "'WARN'"),
    ],
)
def test_a_copy_is_named_through_renaming_and_small_changes(source):
    assert near_copy(proposal(source), OTHERS) == "rank"


@pytest.mark.parametrize(
    "source", [TODOS, "def run(log): return {'words': len(log.split())}", "not python at all"]
)
def test_other_tools_are_not_copies(source):
    assert near_copy(proposal(source), OTHERS) is None


def test_a_tool_is_no_copy_of_itself_and_other_formats_are_skipped():
    assert near_copy(proposal(RANK, name="rank"), [*OTHERS, ("new", "2:zz"), ("none", "")]) is None
