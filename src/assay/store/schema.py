"""The store's version. Alembic is slow to import, so only an upgrade loads it."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from assay.core.errors import InputError
from assay.store.tables import whole_schema
from assay.store.tables.search import SEARCH_DDL

if TYPE_CHECKING:
    from alembic.config import Config

MIGRATIONS = Path(__file__).with_name("migrations")

# Alembic's own record, so that a new store is stamped without it.
_stamp = Table("assay_version", MetaData(), Column("version_num", String(32), primary_key=True))


def versions() -> list[str]:
    """Oldest first. A migration's file name starts with its version."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def is_current(connection: Connection, name: str) -> bool:
    """Refuses a store that this release cannot know."""
    present = set(inspect(connection).get_table_names())
    if _stamp.name not in present:
        # One of several tables with everyday names, such as `runs`, may be another program's.
        if taken := sorted(present.intersection(whole_schema().tables)):
            raise InputError(f"{name} is not an Assay store, yet has a table `{taken[0]}`; use an empty database")
        return False
    found: str | None = connection.scalar(select(_stamp.c.version_num))
    if found not in versions():
        raise InputError(f"the store {name} was written by a newer Assay (format {found}); upgrade Assay to open it")
    return found == versions()[-1]


def is_made(connection: Connection) -> bool:
    return inspect(connection).has_table(_stamp.name)


def create_or_upgrade(connection: Connection) -> None:
    if not is_made(connection):
        _stamp.create(connection)
        connection.execute(_stamp.insert().values(version_num=versions()[-1]))
        for statement in SEARCH_DDL[connection.dialect.name]:
            connection.exec_driver_sql(statement)
        whole_schema().create_all(connection)
    elif connection.scalar(select(_stamp.c.version_num)) != versions()[-1]:
        from alembic.command import upgrade

        upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": _stamp.name})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config
