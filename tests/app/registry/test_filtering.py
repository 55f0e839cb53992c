import pytest

from rbforge_core.tools.versions.records import Metrics, State, Tool
from rbforge_screens.registry.filtering import matching

TOOLS = [
    Tool("count", State.ACTIVE, 1, "", "debugger", "Count tracebacks", None, Metrics()),
    Tool("git_log", State.ACTIVE, 2, "", "Shell", "Read a log", 3, Metrics()),
    Tool("disk", State.CHANGED, 1, "", "filesystem", "See http://x", 2, Metrics()),
    Tool("fetch", State.REVOKED, 1, "", "web_research", "Écrire", None, Metrics()),
]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", "count git_log disk fetch"),
        ("cat:", "count git_log disk fetch"),
        ("cat:shell,debugger", "count git_log"),
        ("CAT:sh state:act", "git_log"),
        ("state:changed,revoked", "disk fetch"),
        ("state:waiting", "git_log disk"),
        ("-state:active", "disk fetch"),
        ("-log -cat:web", "count disk"),
        ("TRACEBACKS", "count"),
        ("écrire", "fetch"),
        ("http://x", "disk"),
        ("state:nonsense", ""),
    ],
)
def test_terms(text, names):
    assert [tool.name for tool in matching(TOOLS, text)] == names.split()
