import os
import sqlite3
from pathlib import Path

import pytest

from rbforge_core.ledger import Database, Ledger, LedgerError, database
from rbforge_core.ledger.migrations import MIGRATIONS
from rbforge_core.workspace import Workspace


@pytest.fixture(autouse=True)
def _new_ledger(state_home):
    database.create(Path("l.sqlite"))


def test_a_later_migration_keeps_what_was_stored(monkeypatch):
    Ledger(Path("l.sqlite")).set_meta("kept", "yes")
    monkeypatch.setattr(
        database, "MIGRATIONS", (*MIGRATIONS, "ALTER TABLE meta ADD later TEXT DEFAULT ';';\n")
    )
    assert tuple(Database(Path("l.sqlite")).row("SELECT * FROM meta")) == ("kept", "yes", ";")


def test_a_ledger_from_a_newer_release_is_refused():
    sqlite3.connect("l.sqlite").execute("PRAGMA user_version = 999").connection.close()
    with pytest.raises(LedgerError, match="newer rbforge"):
        Ledger(Path("l.sqlite")).meta("any")


def test_a_file_that_is_no_database_is_named():
    Path("l.sqlite").write_text("not a database" * 100)
    with pytest.raises(LedgerError, match=r"l\.sqlite"):
        Ledger(Path("l.sqlite")).meta("any")


def test_a_failed_transaction_leaves_nothing():
    ledger = Ledger(Path("l.sqlite"))
    with pytest.raises(ZeroDivisionError), ledger.db.transaction(durable=True):
        ledger.set_meta("half", "done")
        ledger.set_meta("never", 1 / 0)
    assert ledger.meta("half") is None


def test_the_token_changes_with_any_writer_and_only_then():
    ours, theirs = Ledger(Path("l.sqlite")), Ledger(Path("l.sqlite"))
    tokens = [ours.db.change_token(), ours.db.change_token()]
    for writer in (ours, theirs):
        writer.set_meta("a", "b")
        tokens.append(ours.db.change_token())
    assert len(set(tokens)) == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_writes_through_its_own_connection():
    ledger = Ledger(Path("l.sqlite"))
    ledger.set_meta("parent", "1")
    if (child := os.fork()) == 0:
        try:
            ledger.set_meta("child", "2")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert ledger.meta("child") == "2"


def test_the_ledger_is_private_to_the_user(state_home):
    ledger = Workspace().registry.ledger
    assert (ledger.path.is_relative_to(state_home), ledger.path.parent.stat().st_mode & 0o777) == (
        True,
        0o700,
    )
