"""One module writes a version's status, so every way to become active can be read in one place."""

import re
from pathlib import Path

import rbforge_core

CORE = Path(rbforge_core.__file__).parent


def modules_matching(pattern):
    paths = (path for path in CORE.rglob("*.py") if re.search(pattern, path.read_text(encoding="utf-8")))
    return {path.relative_to(CORE).as_posix() for path in paths}


def test_only_admissions_sets_a_status():
    assert modules_matching(r"versions\s*\.(set_status|add)\b") == {"tools/versions/admissions.py"}


def test_only_the_ledger_writes_the_versions_table():
    writes = r"""(UPDATE|INTO) versions\b|\.(update|insert)\(\s*["']versions["']"""
    assert modules_matching(writes) == {"ledger/versions.py", "ledger/combining.py", "ledger/migrations.py"}
