"""One SQLite connection that threads can share, that survives a fork and that follows a replaced file."""

import os
import sqlite3
import stat
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TypeVar

from rbforge_core.base.errors import RBForgeError
from rbforge_core.ledger.migrations import MIGRATIONS

Row = sqlite3.Row
_Record = TypeVar("_Record", bound=NamedTuple)
_BUSY_SECONDS = 60
_RESTORE = (
    "Restore it from a backup of the state folder, or run `rbforge doctor --repair`, "
    "which starts a new ledger that has the revocations but no approvals"
)
_MAKE_ROOM = "Free some space on the disk that holds it"
_MAKE_WRITABLE = "Make it and its folder writable"
_REMEDIES = {
    sqlite3.SQLITE_FULL: _MAKE_ROOM,
    sqlite3.SQLITE_IOERR: _MAKE_ROOM,
    sqlite3.SQLITE_READONLY: _MAKE_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: f"{_MAKE_WRITABLE}, and check that its disk is not full",
    sqlite3.SQLITE_BUSY: "End the process that keeps it locked",
}


class LedgerError(RBForgeError):
    """The ledger cannot be read or written."""


class LostLedgerError(LedgerError):
    """The ledger is damaged, empty or missing. Only a person may replace it."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"the ledger {path} {fault}. {_RESTORE}")


class Database:
    """A migrated SQLite file in WAL mode. It opens on first use, and is never created by that."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._open: sqlite3.Connection | None = None
        self._openings = 0
        self._inode = 0
        self._run_changes = 0
        _DATABASES.add(self)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        with self._connection() as connection:
            return _execute(connection, sql, parameters).fetchall()

    def row(self, sql: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def records(self, kind: type[_Record], sql: str, *parameters: object) -> list[_Record]:
        """Each row as a `kind`, whose fields (two or more) are filled from the columns of the same names."""
        with self._connection() as connection:
            cursor = _execute(connection, sql, parameters)
            cursor.row_factory = None
            columns = [column[0] for column in cursor.description]
            fields = itemgetter(*map(columns.index, kind._fields))
            # `kind._make` without its Python frame, which counts when listing ten thousand tools.
            return [tuple.__new__(kind, fields(row)) for row in cursor]

    def record(self, kind: type[_Record], sql: str, *parameters: object) -> _Record | None:
        return next(iter(self.records(kind, sql, *parameters)), None)

    def execute(self, sql: str, *parameters: object) -> int:
        """Run a statement, and return the id of the last row inserted."""
        with self._connection() as connection:
            return _execute(connection, sql, parameters).lastrowid or 0

    def insert(self, table: str, values: Mapping[str, object]) -> int:
        """Table and column names go into the statement as they are: they must be our own."""
        marks = ", ".join("?" * len(values))
        return self.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", *values.values())

    def update(self, table: str, key: str, equals: object, values: Mapping[str, object]) -> None:
        changes = ", ".join(f"{column} = ?" for column in values)
        self.execute(f"UPDATE {table} SET {changes} WHERE {key} = ?", *values.values(), equals)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """Hold the write lock and commit at the end. `durable` also survives a power cut."""
        with self._connection() as connection:
            if connection.in_transaction:
                yield
                return
            if durable:
                connection.execute("PRAGMA synchronous = FULL")
            try:
                connection.execute("BEGIN IMMEDIATE")
                yield
                connection.execute("COMMIT")
            finally:
                connection.rollback()
                if durable:
                    connection.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def recording_runs(self) -> Iterator[None]:
        """A transaction that only records runs, and so cannot alter what is allowed to run."""
        with self.transaction(), self._connection() as connection:
            before = connection.total_changes
            yield
            self._run_changes += connection.total_changes - before

    def change_token(self, *, own_runs: bool = True) -> tuple[int, int, int]:
        """Differs after any commit, by this process or another.

        Without `own_runs`, what this object wrote in `recording_runs` does not count.
        """
        with self._connection() as connection:
            others = connection.execute("PRAGMA data_version").fetchone()[0]
            return self._openings, others, connection.total_changes - (0 if own_runs else self._run_changes)

    def copy_to(self, path: Path) -> None:
        """Make the database at `path` a copy of this one. Safe while other processes have either open."""
        with self._connection() as connection, closing(sqlite3.connect(path, _BUSY_SECONDS)) as copy:
            connection.backup(copy)

    def check(self) -> None:
        """Raise LedgerError unless every page can be read and a change can be saved."""
        if (verdict := self.rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise LostLedgerError(self.path, f"is damaged ({verdict.splitlines()[-1]})")
        with self.transaction(durable=True):
            self.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open.close()
                self._open = None

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._open is None or not self._open.in_transaction:
                    self._follow_path()
                if self._open is None:
                    self._open = _connect(self.path)
                    self._openings += 1
                yield self._open
            except sqlite3.Error as error:
                raise _explained(self.path, error) from error

    def _follow_path(self) -> None:
        """Let go of a file that was replaced, as by a restored backup, and refuse one that is unusable."""
        try:
            status = os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            self.close()
            raise LostLedgerError(self.path, "is missing") from None
        # SQLite would take an empty file for a new database.
        if not status.st_size:
            raise LostLedgerError(self.path, "is empty")
        if not status.st_mode & stat.S_IWUSR:
            raise LedgerError(f"the ledger {self.path} is read-only. {_MAKE_WRITABLE}")
        if status.st_ino != self._inode:
            self.close()
            self._inode = status.st_ino


def create(path: Path) -> None:
    """Make a new ledger, unless there is one. It appears whole, so that an empty file is always damage."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.execute("PRAGMA journal_mode = MEMORY")
            _migrate(connection, path)
            connection.execute("PRAGMA journal_mode = WAL")
        try:
            os.link(draft, path)
        except OSError:
            # Either another process was first, or this file system has no hard links.
            if not path.exists():
                draft.rename(path)
    except sqlite3.Error as error:
        raise _explained(path, error) from error
    finally:
        draft.unlink(missing_ok=True)


def _explained(path: Path, error: sqlite3.Error) -> LedgerError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return LostLedgerError(path, f"is damaged ({error})")
    remedy = _REMEDIES.get(code, "`rbforge doctor` checks it")
    return LedgerError(f"the ledger {path} cannot be used: {error}. {remedy}")


def _execute(connection: sqlite3.Connection, sql: str, parameters: Sequence[object]) -> sqlite3.Cursor:
    try:
        return connection.execute(sql, parameters)
    except UnicodeEncodeError:
        # Untrusted text can hold lone surrogates, which SQLite refuses.
        escaped = [
            p.encode(errors="backslashreplace").decode() if isinstance(p, str) else p for p in parameters
        ]
        return connection.execute(sql, escaped)


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.row_factory = Row
        version = _schema_version(connection)
        if not version:
            raise LostLedgerError(path, "is empty")
        if version != len(MIGRATIONS):
            _migrate(connection, path)
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def _schema_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    connection.execute("BEGIN IMMEDIATE")
    version = _schema_version(connection)
    if version > len(MIGRATIONS):
        raise LedgerError(f"the ledger {path} has format {version}, from a newer rbforge: upgrade to open it")
    # Statement by statement, because executescript() would commit first.
    statement = ""
    for line in "".join(MIGRATIONS[version:]).splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            connection.execute(statement)
            statement = ""
    connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    connection.execute("COMMIT")


_DATABASES: "weakref.WeakSet[Database]" = weakref.WeakSet()
_held_for_fork: list[Database] = []


def _close_before_fork() -> None:
    # A child that inherits an open connection believes that it holds the parent's file locks.
    for database in sorted(_DATABASES, key=id):
        database._lock.acquire()
        _held_for_fork.append(database)
        database.close()


def _release_after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop()._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork, after_in_parent=_release_after_fork, after_in_child=_release_after_fork
    )
