"""The store's connections and transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, TableClause
from sqlalchemy.exc import DBAPIError, IntegrityError

from assay.core.errors import InfraError, InputError
from assay.store import schema
from assay.store.backends import FILE_NAME, Sqlite, backend_for, no_store

_PARAMETERS_A_STATEMENT = 512
# What a database says when the location that was given is at fault.
_USERS_TO_MEND = (
    "not a database",
    "malformed",
    "readonly database",
    "unable to open",
    "authentication failed",
    "no password supplied",
    "does not exist",
    "permission denied",
    "invalid connection option",
)

# For these types the driver looks for an adapter, and not finding one costs more than storing the value.
for _kind, _as_it_is in ((bytes, bytes), (bool, int), (type(None), lambda _: None)):
    sqlite3.adapters.setdefault((_kind, sqlite3.PrepareProtocol), _as_it_is)


class Store:
    """A folder or a PostgreSQL URL; by default `ASSAY_STORE`, else `.assay`.

    Unless it must be `existing`, it is made if need be. A writer waits `wait` seconds for its turn.
    `location` may hold a password, so messages use `name`.
    """

    def __init__(self, location: str | Path | None = None, wait: float = 30, existing: bool = False) -> None:
        self.location = str(location or os.environ.get("ASSAY_STORE") or ".assay")
        self.backend = backend_for(self.location, wait, existing)
        self.name, self.engine = self.backend.name, self.backend.engine
        self._wait = wait
        self._writing = threading.Lock()  # threads queue here, as SQLite would have them sleep and try again
        try:
            self._bring_up_to_date(existing)
        except BaseException as error:
            self.close()
            if isinstance(error, InfraError) and any(sign in str(error) for sign in _USERS_TO_MEND):
                raise InputError(str(error)) from error
            raise

    def _bring_up_to_date(self, existing: bool) -> None:
        with self.read() as connection:
            if schema.is_current(connection, self.name):
                return
            if existing and not schema.is_made(connection):
                raise no_store(self.name)
        with self._explained(), self.backend.lock("schema", wait=True):
            with self.read() as connection:
                self.backend.prepare(connection)
            with self.write() as connection:
                schema.create_or_upgrade(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """For several reads that must see the same moment."""
        with self.read() as connection:
            self.backend.begin_snapshot(connection)
            yield connection

    @contextmanager
    def write(self, flush: bool = True) -> Iterator[Connection]:
        """One transaction, on disk when the block ends. No other writer runs meanwhile, in any process.

        Without `flush` it outlives the process at once, but a power cut only after `Store.flush`.
        """
        if not self._writing.acquire(timeout=self._wait):
            raise InfraError(f"the store {self.name} cannot be used: database is locked")
        try:
            with self._explained(), self.engine.begin() as connection:
                if is_sqlite(connection) and connection.info.get("flush", True) != flush:
                    connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if flush else 'NORMAL'}")
                    connection.info["flush"] = flush
                self.backend.begin_writing(connection)
                yield connection
        finally:
            self._writing.release()

    def flush(self) -> None:
        """What `synchronous=FULL` adds to a commit, while others go on writing. SQLite keeps no locks on this file."""
        if isinstance(self.backend, Sqlite):
            with suppress(FileNotFoundError), (self.backend.folder / f"{FILE_NAME}-wal").open("rb+") as log:
                os.fsync(log)

    @contextmanager
    def exclusive(self, name: str) -> Iterator[bool]:
        """Yields whether this process got the lock `name`, without waiting. A process that dies lets go of it."""
        with self._explained(), self.backend.lock(name, wait=False) as held:
            yield held

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except (DBAPIError, sqlite3.OperationalError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise InfraError(f"the store {self.name} cannot be used: {cause}") from error

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def insert_rows(
    connection: Connection,
    table: TableClause,
    rows: Sequence[tuple[Any, ...]],
    skip_known: bool = False,
    on_conflict: str = "",
) -> None:
    """Rows hold every column, in order. `on_conflict` is the SQL that follows ON CONFLICT."""
    if not rows:
        return
    width = len(table.columns)
    head = f'INTO "{table.name}" ("' + '","'.join(table.columns.keys()) + '") VALUES '
    tail = f" ON CONFLICT {on_conflict or 'DO NOTHING'}" if skip_known or on_conflict else ""
    if not is_sqlite(connection):
        connection.exec_driver_sql(f"INSERT {head}({','.join(['%s'] * width)}){tail}", list(rows))
        return
    # Many rows go in one statement, since the driver gives up the GIL at each; but a long one is slow to prepare.
    # An error undoes the whole transaction, so OR FAIL spares SQLite a temporary file for undoing the one statement.
    marks, size = f"({','.join('?' * width)})", _PARAMETERS_A_STATEMENT // width
    batches = [tuple(chain.from_iterable(rows[start : start + size])) for start in range(0, len(rows), size)]
    for values, alike in groupby(batches, len):
        connection.exec_driver_sql(f"INSERT OR FAIL {head}{','.join([marks] * (values // width))}{tail}", list(alike))
