"""One SQLite connection that threads can share and that survives a fork."""

import os
import sqlite3
import threading
import time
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


class LedgerError(RBForgeError):
    """The ledger cannot be read or written."""


class Database:
    """A migrated SQLite file in WAL mode. Opens on first use."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._open: sqlite3.Connection | None = None
        self._openings = 0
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

    def change_token(self) -> tuple[int, int, int]:
        """Differs after any commit, by this process or another."""
        with self._connection() as connection:
            others = connection.execute("PRAGMA data_version").fetchone()[0]
            return self._openings, others, connection.total_changes

    def copy_to(self, path: Path) -> None:
        """Make the database at `path` a copy of this one. Safe while other processes have either open."""
        with self._connection() as connection, closing(sqlite3.connect(path, _BUSY_SECONDS)) as copy:
            connection.backup(copy)

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open.close()
                self._open = None

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if self._open is None:
                    self._open = _connect(self.path)
                    self._openings += 1
                yield self._open
            except sqlite3.Error as error:
                raise LedgerError(f"the ledger {self.path} cannot be used: {error}") from error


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
        if _schema_version(connection) != len(MIGRATIONS):
            _use_wal(connection)
            _migrate(connection, path)
        connection.execute("PRAGMA synchronous = NORMAL")
    except BaseException:
        connection.close()
        raise
    return connection


def _schema_version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _use_wal(connection: sqlite3.Connection) -> None:
    # Changing the journal mode does not wait for the busy timeout, and many processes may open a new
    # ledger at once.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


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
