"""`python -m tests.formats.freeze NAME` stores what this release writes, for later releases to open.

A frozen folder never changes. Freeze a new one whenever a format gains a version.
"""

import hashlib
import os
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rbforge_core.guardrails import Guardrails, TextResponse, ToolCall
from rbforge_core.hosts.demo import build_demo
from rbforge_core.rbmem import RbmemStore
from rbforge_core.tools.form.draft import Draft, write_draft
from rbforge_tui.settings import Settings, save_settings
from tests.tools.making import approved, forged, queued

FROZEN = Path(__file__).parent / "frozen"
PLACEHOLDER, KEY_PLACEHOLDER = "@WORKSPACE@", "@LEDGER@"
# Frozen in another form, or made anew when they are absent.
NOT_FROZEN = ("ledgers", "settings.yaml", "*lock", "caches", "writes")


def use_everything(folder):
    workspace = build_demo(folder)
    os.chdir(folder)
    review = workspace.review("cli")
    review.approve("search_files", workspace.newest("search_files").digest, expires="2999-01-01")
    forged()
    forged(body="return {'length': len(text.strip())}")
    queued(body="return {'length': 0}")
    approved("withdrawn")
    review.revoke("withdrawn", "no longer needed")
    queued("unwanted")
    review.reject("unwanted", "too broad")
    workspace.save_draft("measure", write_draft(Draft({"text": "half typed"})))
    RbmemStore("memory.rbmem").update_section("notes.team", "text", "Keep this.")
    guard = Guardrails(["search", "answer"], "answer", required_steps=["search"], trace="loop.jsonl")
    for reply in (TextResponse("thinking"), [ToolCall("answer", {})], [ToolCall("search", {"q": "x"})]):
        guard.check(reply)
    save_settings(Settings(theme="light", bell=True))
    workspace.save_case(workspace.run("measure", {"text": " ab "}), "spaces do not count")
    workspace.set_secret("API_TOKEN", ["api.example.com"], value="not-a-real-token")
    assert workspace.run("tidy_by_suffix", {"folder": "shop"}).changes
    return workspace


def rewrite(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def rewrite_all(folder, replacements):
    for path in filter(Path.is_file, folder.rglob("*")):
        for old, new in replacements.items():
            rewrite(path, old, new)


def freeze(target):
    with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as scratch:
        os.environ["RBFORGE_HOME"] = state
        folder = Path(scratch).resolve()
        ledger = use_everything(folder).registry.ledger.path
        shutil.copytree(folder, target / "workspace", ignore=shutil.ignore_patterns("*.lock"))
        rewrite(target / "workspace/memory.rbmem", str(folder), PLACEHOLDER)
        shutil.copy(Path(state, "settings.yaml"), target)
        shutil.copy(ledger.with_name("project.json"), target)
        shutil.copytree(state, target / "state", ignore=shutil.ignore_patterns(*NOT_FROZEN))
        rewrite_all(target / "state", {str(folder): PLACEHOLDER, ledger.parent.name: KEY_PLACEHOLDER})
        with closing(sqlite3.connect(ledger)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            lines = [*connection.iterdump(), f"PRAGMA user_version = {version};\n"]
        (target / "ledger.sql").write_text("\n".join(lines).replace(str(folder), PLACEHOLDER), "utf-8")


def thaw(frozen, folder, state):
    """Lay a frozen release out as it was on its user's disk."""
    shutil.copytree(frozen / "workspace", folder, dirs_exist_ok=True)
    rewrite(folder / "memory.rbmem", PLACEHOLDER, str(folder.resolve()))
    shutil.copy(frozen / "settings.yaml", state)
    # The ledger's place is part of the format, so it is spelled out here and not asked of the engine.
    memory = os.fsencode((folder / "memory.rbmem").resolve())
    home = state / "ledgers" / hashlib.sha256(memory).hexdigest()[:24]
    home.mkdir(parents=True)
    (home / "memory-path").write_bytes(memory)
    if (frozen / "state").exists():
        shutil.copytree(frozen / "state", state, dirs_exist_ok=True)
        rewrite_all(state, {PLACEHOLDER: str(folder.resolve()), KEY_PLACEHOLDER: home.name})
        shutil.copy(frozen / "project.json", home)
    script = (frozen / "ledger.sql").read_text("utf-8").replace(PLACEHOLDER, str(folder.resolve()))
    with closing(sqlite3.connect(home / "ledger.sqlite")) as connection:
        connection.executescript(script)


if __name__ == "__main__":
    freeze(FROZEN.resolve() / sys.argv[1])
