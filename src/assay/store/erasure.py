"""Deleting traces and runs, with every row that names them. Tables are found by their columns' names."""

import time
from collections.abc import Iterator, Sequence

from msgspec import Struct
from sqlalchemy import Column, ColumnElement, Connection, Table, and_, delete, literal, or_, select

from assay.core.errors import InputError
from assay.core.personal import mask_personal
from assay.store import index
from assay.store.database import Store, is_sqlite
from assay.store.summary import LAST_NS, label_text
from assay.store.tables import whole_schema
from assay.store.tables.runs import grades, runs, trials
from assay.store.tables.traces import trace_hours, trace_parts, traces
from assay.store.traces import catch_up, pages, stored_parts
from assay.store.words import searchable

_TRACE_COLUMNS = ("trace_id", "other_id")
_PAGE = 200


class Erased(Struct):
    """`in_runs` names the runs whose trials matched too. Those stay, or a run's figures would change."""

    traces: int
    in_runs: list[str] = []


def _columns(*names: str) -> Iterator[Column[str]]:
    tables = (table for table in whole_schema().tables.values() if table not in (trace_parts, traces, trace_hours))
    return (table.c[name] for table in tables for name in names if name in table.c)


def _erase(connection: Connection, ids: Sequence[str]) -> None:
    firsts = {id: parts[0] for id, parts in stored_parts(connection, ids).items()}
    index.remove(connection, ids, {id: searchable(part.spans()) for id, part in firsts.items() if part.indexed})
    for column in _columns(*_TRACE_COLUMNS):
        connection.execute(delete(column.table).where(column.in_(ids), *_by_key(column.table)))


def _by_key(table: Table) -> list[ColumnElement[bool]]:
    """Every run, spelled out so that a key which starts with the run can be used."""
    return [table.c.run_id.in_(select(runs.c.id).union(select(literal(""))))] if table is grades else []


def _erase_matching(store: Store, condition: ColumnElement[bool], dry_run: bool) -> int:
    """A page to a transaction, so that spans keep coming in."""
    # A trial's own part may have come since the last summary was made.
    in_a_trial = select(trials.c.trace_id).where(trials.c.trace_id == traces.c.id).exists()
    matching = select(traces.c.id).where(traces.c.run_id == "", condition, ~in_a_trial)
    with store.read() as connection:
        found = connection.scalars(matching).all()
    for page in () if dry_run else pages(found, _PAGE):
        with store.write() as connection:
            _erase(connection, page)
        time.sleep(0.01)  # another process's writer only polls for its turn
    return len(found)


def prune(store: Store, before_ns: int, dry_run: bool = False) -> Erased:
    """Deletes production traces that started earlier, except those that people's work rests on."""
    catch_up(store, trials=False)
    before_ns = min(max(before_ns, 0), LAST_NS)
    old = traces.c.start_ns < before_ns, or_(traces.c.start_ns > 0, traces.c.changed_ns < before_ns)
    keeping = (column for column in _columns(*_TRACE_COLUMNS) if column.table.info.get("keeps_traces"))
    spared = [traces.c.id.not_in(select(column).where(column.is_not(None))) for column in keeping]
    return Erased(_erase_matching(store, and_(*old, *spared), dry_run))


def erase(
    store: Store,
    user: str | None = None,
    conversation: str | None = None,
    trace: str | None = None,
    dry_run: bool = False,
) -> Erased:
    """Deletes a user's traces with the rest of their conversations, or one conversation, or one trace."""
    given = {name: value for name, value in (("user", user), ("conversation", conversation), ("id", trace)) if value}
    if len(given) != 1:
        raise InputError("name exactly one user, conversation or trace to delete")
    [(name, value)] = given.items()
    # With personal data masked, an address that serves as an id was stored as its placeholder.
    spellings = [label_text(value), *([label_text(mask_personal(value))] if "@" in value else [])]
    condition: ColumnElement[bool] = traces.c[name].in_(spellings)
    if user:
        theirs = select(traces.c.conversation).where(condition).correlate(None)
        condition |= traces.c.user.is_(None) & traces.c.conversation.in_(theirs)
    catch_up(store)
    with store.read() as connection:
        holding = select(trials.c.run_id).where(trials.c.trace_id.in_(select(traces.c.id).where(condition)))
        in_runs = sorted(connection.scalars(holding.distinct()))
    count = _erase_matching(store, condition, dry_run)
    if count and not dry_run:
        _scrub(store)
    return Erased(count, in_runs)


def erase_run(store: Store, run_id: str, dry_run: bool = False) -> Erased:
    """A trace that another run has graded too stays with that run."""
    own = select(trace_parts.c.trace_id).where(trace_parts.c.run_id == run_id)
    graded = select(trials.c.trace_id).where(trials.c.run_id == run_id)
    shared = select(trials.c.trace_id).where(trials.c.run_id != run_id)
    with store.exclusive(f"run-{run_id}") as idle:
        if not idle:
            raise InputError(f"run {run_id} is still running")
        with store.write() as connection:
            ids = {*connection.scalars(own), *connection.scalars(graded)} - set(connection.scalars(shared))
            if dry_run:
                return Erased(len(ids))
            for page in pages(ids):
                _erase(connection, page)
            for column in (*_columns("run_id"), runs.c.id):
                connection.execute(delete(column.table).where(column == run_id))
    _scrub(store)
    return Erased(len(ids))


def _scrub(store: Store) -> None:
    """Deleted words linger in SQLite's text index until it is merged, and old pages in its log."""
    with store.write() as connection:
        if not is_sqlite(connection):
            return
        connection.exec_driver_sql("INSERT INTO trace_words (trace_words) VALUES ('optimize')")
    with store.read() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
