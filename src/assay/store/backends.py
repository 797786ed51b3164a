"""What differs between SQLite and PostgreSQL in connecting and locking."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from assay.core.errors import InputError, import_extra

FILE_NAME = "assay.db"
_ENGINE: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1, "pool_use_lifo": True}
# Without these, a host that falls silent would hold a connection for many minutes.
_LIBPQ = {"connect_timeout": "5", "keepalives_idle": "10", "tcp_user_timeout": "20000", "client_encoding": "utf8"}


def no_store(name: str) -> InputError:
    return InputError(f"there is no store at {name}; name yours with --store or ASSAY_STORE")


class Sqlite:
    def __init__(self, location: str, wait: float, existing: bool) -> None:
        self.name = location
        self.folder = Path(os.path.expanduser(location)).resolve()  # noqa: PTH111 (Path raises for an unknown user)
        self._make_folder(existing)
        url = URL.create("sqlite", database=str(self.folder / FILE_NAME))
        # A cached statement holds on to its last values, and ours carry whole batches.
        options = {"timeout": wait, "isolation_level": None, "cached_statements": 16}
        self.engine = create_engine(url, connect_args=options, **_ENGINE)
        event.listen(self.engine, "connect", self._configure)

    def _make_folder(self, existing: bool) -> None:
        if (self.folder / FILE_NAME).exists():
            return
        if self.folder.is_file():
            raise InputError(f"the store {self.name} is a file; a store is a folder or a PostgreSQL URL")
        if existing:
            raise no_store(self.name)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds the user's own files must not vanish from their repository.
        ours = all(path.name.startswith((FILE_NAME, "locks", ".gitignore")) for path in self.folder.iterdir())
        with suppress(FileExistsError), (self.folder / ".gitignore").open("x") as file:
            file.write("*\n" if ours else f"/{FILE_NAME}*\n/locks/\n")
        # Only a new file is opened here: closing one that another thread uses as a database would drop its locks.
        with suppress(FileExistsError):
            (self.folder / FILE_NAME).touch(mode=0o600, exist_ok=False)

    @staticmethod
    def _configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("synchronous=FULL", "secure_delete=ON", f"journal_size_limit={2**24}"):
            connection.execute(f"PRAGMA {pragma}")

    def prepare(self, connection: Connection) -> None:
        """Settings that the file keeps. Most traces are too big for two to share a page of the default size."""
        connection.exec_driver_sql("PRAGMA page_size=8192")
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def is_nearly_full(self) -> bool:
        return shutil.disk_usage(self.folder).free < 2**28

    def begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def begin_snapshot(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @contextmanager
    def lock(self, name: str, wait: bool) -> Iterator[bool]:
        (self.folder / "locks").mkdir(mode=0o700, exist_ok=True)
        path = self.folder / "locks" / quote(name, safe="")
        with closing(sqlite3.connect(path, 600 * wait, isolation_level=None, check_same_thread=False)) as file:
            try:
                file.execute("BEGIN IMMEDIATE")
                held = True
            except sqlite3.OperationalError as error:
                if wait or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                held = False
            yield held


class Postgres:
    def __init__(self, location: str, wait: float) -> None:
        import_extra("psycopg", "postgres")
        try:
            url = make_url(location).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):
            raise InputError("the store's URL should look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE") from None
        if "@" in (url.host or "") + (url.database or ""):
            raise InputError("the store's URL has a second @; write it as %40 in a password")
        self.name = url.set(drivername="postgresql", query={})._replace(password=None).render_as_string()
        self._wait_ms = max(int(wait * 1000), 1)
        url = url.update_query_dict({**_LIBPQ, **url.query})
        self.engine = create_engine(url, pool_pre_ping=True, **_ENGINE)
        event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _: object) -> None:
        from psycopg.types.string import StrDumperUnknown

        class WithoutNul(StrDumperUnknown):
            """PostgreSQL refuses NUL in text. Records keep theirs, since they are stored as bytes."""

            def dump(self, obj: str) -> Any:
                return super().dump(obj.replace("\0", "\u2400"))

        connection.adapters.register_dumper(str, WithoutNul)

    def prepare(self, connection: Connection) -> None:
        pass

    def is_nearly_full(self) -> bool:
        """A client cannot tell."""
        return False

    def begin_writing(self, connection: Connection) -> None:
        """Writers take turns, as on SQLite: a check still holds when its write follows, and changes commit in order."""
        connection.exec_driver_sql(
            f"SELECT set_config('lock_timeout', '{self._wait_ms}', true),"
            " set_config('idle_in_transaction_session_timeout', '2min', true),"
            f" pg_advisory_xact_lock({_lock_key('write')})"
        )

    def begin_snapshot(self, connection: Connection) -> None:
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def lock(self, name: str, wait: bool) -> Iterator[bool]:
        key = _lock_key(f"lock {name}")
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            got = connection.scalar(select((func.pg_advisory_lock if wait else func.pg_try_advisory_lock)(key)))
            try:
                yield got is not False
            finally:
                with suppress(DBAPIError):  # a lost connection has let go already
                    connection.execute(select(func.pg_advisory_unlock_all()))


def _lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"assay {name}".encode()).digest()[:7])


def backend_for(location: str, wait: float, existing: bool = False) -> Sqlite | Postgres:
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        return Sqlite(location, wait, existing)
    if scheme.partition("+")[0] not in ("postgresql", "postgres"):
        raise InputError(f"a store is a folder or a postgresql:// URL, not a {scheme}:// URL")
    return Postgres(location, wait)
