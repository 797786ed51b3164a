"""Writing and reading whole traces.

Spans are merged into their trace and indexed as they are stored, or else only appended as a further part.
`catch_up` does the rest for those before anything is listed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, select, update

from assay.core.errors import InputError
from assay.core.span import Span
from assay.core.trace import Trace
from assay.core.values import plain
from assay.store import codec, index
from assay.store.database import Store, insert_rows
from assay.store.entry import Entry
from assay.store.merging import compact, merge
from assay.store.summary import label_text
from assay.store.tables.traces import UNINDEXED, trace_parts
from assay.store.words import searchable

T = TypeVar("T")
_Ready = Mapping[tuple[str, bytes], Entry]

PAGE = 500
_LONG_TRACE_BYTES = 100_000
_AMONG = trace_parts.c.trace_id.in_(bindparam("ids", expanding=True))
_PARTS = select(trace_parts).where(_AMONG)
_MARK_INDEXED = update(trace_parts).where(_AMONG).values(indexed=True)


class Part(NamedTuple):
    number: int
    run_id: str
    indexed: bool
    data: bytes

    def spans(self) -> list[Span]:
        return codec.unpack(self.data, list[Span])


class _Change(Struct):
    """`entry` replaces all of a trace's parts, or is None if the indexed part already holds everything.

    It is `in_place` if it describes the trace's only part, which then need not be written again.
    """

    entry: Entry | None
    run_id: str = ""
    new_spans: int = 0
    old_text: str | None = None
    in_place: bool = False


def pages(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, size)):
        yield page


def insert_trial_traces(connection: Connection, run_id: str, whole: Sequence[Trace]) -> None:
    """Stores finished traces of a run, in the caller's transaction. A known span is left as it is."""
    rows = [(trace.id, 0, run_id, False, codec.pack(trace.received)) for trace in whole]
    insert_rows(connection, trace_parts, rows, skip_known=True)


def prepare(partial: Trace) -> Entry:
    """The work of storing spans that needs no database."""
    if label_text(partial.id) != partial.id:
        raise InputError(f"{partial.id[:60]!r} cannot be a trace's id: it is empty, too long, or holds a NUL")
    return Entry.of(partial.id, codec.pack(compact(partial.received)))


def add_spans(store: Store, partial: Sequence[Trace]) -> int:
    """Stores production or imported spans, merging them into known traces. Returns how many were new."""
    return sum(add_entries(store, [prepare(trace) for trace in page if trace.received]) for page in pages(partial))


def add_entries(store: Store, entries: Sequence[Entry], defer: bool = False) -> int:
    """With `defer`, spans for a long trace are appended, so that each batch does not pay for the whole trace."""
    arriving: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        arriving[entry.summary.id].append(entry)
    return _index(store, arriving, defer, ready={}) if arriving else 0


def append_entries(store: Store, entries: Sequence[Entry]) -> None:
    """The least work that makes spans safe. `index_appended` or `catch_up` does the rest."""
    with store.write() as connection:
        _append(connection, entries)


def index_appended(store: Store, entries: Sequence[Entry]) -> None:
    """What was deleted meanwhile stays deleted: the entries only spare reading their parts again."""
    ready = {(entry.summary.id, entry.data): entry for entry in entries}
    _index(store, {trace_id: [] for trace_id, _ in ready}, defer=True, ready=ready)


def _append(connection: Connection, entries: Sequence[Entry]) -> None:
    if entries:
        numbered = zip(index.take_numbers(connection, len(entries)), entries, strict=True)
        insert_rows(connection, trace_parts, [(each.summary.id, n, "", False, each.data) for n, each in numbered])


def catch_up(store: Store, trials: bool = True, among: Sequence[str] | None = None, limit: int | None = None) -> int:
    """Indexes the parts that were only appended, and returns how many it found. With none, it writes nothing."""
    waiting = select(trace_parts.c.trace_id).where(UNINDEXED).limit(limit)
    if not trials:
        waiting = waiting.where(trace_parts.c.run_id == "")
    queries = [waiting] if among is None else [waiting.where(trace_parts.c.trace_id.in_(ids)) for ids in pages(among)]
    with store.read() as connection:
        found = [trace_id for query in queries for trace_id in connection.scalars(query)]
    for page in pages(dict.fromkeys(found)):
        _index(store, {trace_id: [] for trace_id in page}, defer=False, ready={})
    return len(found)


def _index(store: Store, arriving: Mapping[str, list[Entry]], defer: bool, ready: _Ready) -> int:
    """Merges before it takes the write lock, and again within it only where another writer got there first."""
    with store.read() as connection:
        seen = stored_parts(connection, arriving)
    earlier = {id: [part for part in parts if (id, part.data) not in ready] for id, parts in seen.items() if defer}
    long = {id for id, parts in earlier.items() if parts and sum(codec.size(p.data) for p in parts) > _LONG_TRACE_BYTES}
    changes = {id: _merged(id, seen.get(id, []), new, ready) for id, new in arriving.items() if id not in long}
    with store.write() as connection:
        stored = stored_parts(connection, changes)
        for id in changes:
            if stored.get(id) != seen.get(id):
                changes[id] = _merged(id, stored.get(id, []), arriving[id], ready)
        _apply(connection, changes, stored)
        _append(connection, [entry for id in long for entry in arriving[id]])
    return sum(change.new_spans for change in changes.values())


def _merged(trace_id: str, stored: list[Part], arriving: list[Entry], ready: _Ready) -> _Change:
    if not stored and len(arriving) == 1:
        return _Change(arriving[0], new_spans=arriving[0].summary.spans)
    if len(stored) == 1 and not arriving and not (only := stored[0]).indexed:
        return _Change(ready.get((trace_id, only.data)) or Entry.of(trace_id, only.data), only.run_id, in_place=True)
    parts = [*stored, *(Part(0, "", False, entry.data) for entry in arriving)]
    if not parts:
        return _Change(None)
    first, run_id = parts[0], next((part.run_id for part in parts if part.run_id), "")
    data = codec.pack(_spans(parts)) if any(part.data != first.data for part in parts) else first.data
    if first.indexed and (data, run_id) == (first.data, first.run_id):
        return _Change(None)
    entry = Entry.of(trace_id, data)
    known = len(Trace(trace_id, _spans(stored)).spans) if stored and arriving else 0
    old_text = searchable(first.spans()) if first.indexed else None
    return _Change(entry, run_id, max(entry.summary.spans - known, 0) if arriving else 0, old_text)


def _apply(connection: Connection, changes: Mapping[str, _Change], stored: Mapping[str, list[Part]]) -> None:
    for page in pages(id for id, change in changes.items() if change.entry and id in stored and not change.in_place):
        index.remove(connection, page, {id: text for id in page if (text := changes[id].old_text) is not None})
    for page in pages(id for id, change in changes.items() if change.in_place):
        connection.execute(_MARK_INDEXED, {"ids": page})
    for page in pages(id for id, parts in stored.items() if len(parts) > 1 and not changes[id].entry):
        connection.execute(delete(trace_parts).where(trace_parts.c.trace_id.in_(page), UNINDEXED))
    if entries := [(change.run_id, change.entry) for change in changes.values() if change.entry]:
        numbered = zip(index.add(connection, entries), entries, strict=True)
        new = [(each.summary.id, seq, run_id, True, each.data) for seq, (run_id, each) in numbered]
        insert_rows(connection, trace_parts, [row for row in new if not changes[row[0]].in_place])


def stored_parts(connection: Connection, ids: Iterable[str]) -> dict[str, list[Part]]:
    """A trace's indexed part comes first."""
    found: dict[str, list[Part]] = {}
    for page in pages(ids, 10_000):
        for trace_id, number, run_id, indexed, data in connection.execute(_PARTS, {"ids": page}).all():
            found.setdefault(trace_id, []).append(Part(number, run_id, indexed, data))
    for parts in found.values():
        if len(parts) > 1:
            parts.sort(key=lambda part: (not part.indexed, part.number))
    return found


def _spans(parts: list[Part]) -> list[Span]:
    if len(parts) == 1:
        return parts[0].spans()
    trial = next((part for part in parts if part.run_id), None)
    return merge([part.spans() for part in parts if part is not trial], trial.spans() if trial else ())


def stream_traces(store: Store, ids: Iterable[str]) -> Iterator[Trace]:
    """In the order asked for, each unpacked when its turn comes. An unknown id is left out."""
    for page in pages(ids, 100):
        with store.read() as connection:
            found = stored_parts(connection, page)
        yield from (Trace(id, _spans(found[id])) for id in page if id in found)


def load_traces(store: Store, ids: Iterable[str]) -> dict[str, Trace]:
    return {trace.id: trace for trace in stream_traces(store, ids)}


def find_trace(store: Store, prefix: str) -> Trace:
    """By id or unique prefix."""
    prefix = plain(prefix)
    trace_id = trace_parts.c.trace_id
    query = select(trace_id).where(trace_id >= prefix, trace_id < prefix + "\U0010ffff").distinct()
    with store.read() as connection:
        ids = connection.scalars(query.order_by(trace_id).limit(2)).all()
    found = load_traces(store, ids[:1]) if len(ids) == 1 or prefix in ids else {}
    if not found:
        raise InputError(f"{'more than one' if ids else 'no'} trace has an id that starts with `{prefix}`")
    return found[ids[0]]
