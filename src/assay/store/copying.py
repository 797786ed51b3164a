"""Copies a whole store into an empty one, of either kind. This is backup, restore and the move to PostgreSQL."""

from sqlalchemy import Connection, Table, func, select

from assay.core.errors import InputError
from assay.core.span import Span
from assay.store import codec, search
from assay.store.database import Store, insert_rows
from assay.store.tables import whole_schema
from assay.store.tables.traces import counters, trace_parts, traces
from assay.store.words import searchable


def count_rows(connection: Connection) -> dict[str, int]:
    """Only the tables that hold records."""
    tables = (table for table in whole_schema().sorted_tables if table is not counters)
    counts = {table.name: connection.execute(select(func.count()).select_from(table)).scalar_one() for table in tables}
    return {name: count for name, count in counts.items() if count}


def copy_store(source: Store, target: Store) -> dict[str, int]:
    """Copies one moment of a store that may be in use, whole or not at all. Returns the rows of each table."""
    with source.snapshot() as reading, target.write() as writing:
        if count_rows(writing):
            raise InputError(f"the store {target.name} is not empty; copy into a new folder or database")
        if not (counts := count_rows(reading)):
            raise InputError(f"the store {source.name} is empty, so there is nothing to copy")
        writing.execute(counters.delete())
        for table in whole_schema().sorted_tables:
            _copy_table(reading, writing, table)
        parts = trace_parts.c
        indexed = select(traces.c.seq, parts.spans).where(parts.indexed, parts.trace_id == traces.c.id)
        for page in reading.execute(indexed.execution_options(yield_per=500)).partitions():
            texts = [(seq, searchable(codec.unpack(data, list[Span]))) for seq, data in page]
            search.add_texts(writing, sorted(texts))
    return counts


def _copy_table(reading: Connection, writing: Connection, table: Table) -> None:
    for page in reading.execute(select(table).execution_options(yield_per=500)).partitions():
        insert_rows(writing, table, [tuple(row) for row in page])
