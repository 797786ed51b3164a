"""Finding traces: filters, pages, totals and the feed of changes."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Subquery,
    Table,
    Text,
    case,
    cast,
    func,
    literal,
    or_,
    select,
    tuple_,
    union_all,
)

from assay.core.errors import InputError
from assay.core.trace import Trace
from assay.store import search
from assay.store.database import Store
from assay.store.index import HOUR_NS
from assay.store.runs import find_run
from assay.store.summary import LAST_NS, PREVIEW, TraceSummary, label_text
from assay.store.tables.runs import grades, trials
from assay.store.tables.traces import COUNTS, DIMENSIONS, trace_hours, trace_previews, traces
from assay.store.traces import PAGE, catch_up, load_traces, pages, stream_traces

Source = Literal["all", "production", "trials"]

_MANY = 2000
_IDS_A_QUERY = 20_000  # each query repeats the search


class TraceFilter(Struct, frozen=True, kw_only=True):
    """Every field that is set must match. Times apply to a trace's start; `until_ns` is excluded.

    `failed` asks for an error in any span, and `verdict` for any grade with that verdict.
    """

    search: str | None = None
    source: Source = "all"
    run: str | None = None
    since_ns: int | None = None
    until_ns: int | None = None
    agent: str | None = None
    intent: str | None = None
    model: str | None = None
    version: str | None = None
    variant: str | None = None
    conversation: str | None = None
    user: str | None = None
    failed: bool = False
    negative_feedback: bool = False
    verdict: str | None = None
    min_seconds: float | None = None


EVERY_TRACE = TraceFilter()
PRODUCTION = TraceFilter(source="production")


class TracePage(Struct):
    """`total` and `spans` count all matches. `next` is the cursor of the following page, if there is one."""

    total: int
    spans: int
    traces: list[TraceSummary]
    next: str | None = None


def _text(value: str) -> str:
    return label_text(value) or ""


def _on_sums(where: TraceFilter, table: Table) -> list[ColumnElement[bool]]:
    """The conditions that hold alike for a trace and for an hour's sums."""
    found = [table.c[name] == _text(value) for name in DIMENSIONS if (value := getattr(where, name)) is not None]
    found.append(table.c.spans > 0)  # logs or feedback may come before any span
    if where.source == "production" and where.search:
        # Without statistics, PostgreSQL takes equality for rare, and would search each trace's text by itself.
        found.append(func.length(table.c.run_id) < 1)
    elif where.source != "all":
        found.append(table.c.run_id == "" if where.source == "production" else table.c.run_id > "")
    return found


def _on_times(where: TraceFilter) -> list[ColumnElement[bool]]:
    since_ns, until_ns = _period(where)
    return [traces.c.start_ns >= since_ns] * (since_ns > 0) + [traces.c.start_ns < until_ns] * (until_ns < LAST_NS)


def _period(where: TraceFilter) -> tuple[int, int]:
    until_ns = LAST_NS if where.until_ns is None else where.until_ns
    return min(max(where.since_ns or 0, 0), LAST_NS), min(max(until_ns, 0), LAST_NS)


def _on_traces(connection: Connection, where: TraceFilter, many: bool = False) -> list[ColumnElement[bool]]:
    """The conditions that only a trace's own row can answer."""
    labels = {"conversation": where.conversation, "user": where.user}
    found = [traces.c[name] == _text(value) for name, value in labels.items() if value is not None]
    if where.search and where.search.strip():
        # Many matches are quicker met in time order than sorted, and the sum keeps the planner from starting at them.
        found.append((traces.c.seq + 0 if many else traces.c.seq).in_(_holding(connection, where.search)))
    if where.run is not None:
        found.append(traces.c.id.in_(select(trials.c.trace_id).where(trials.c.run_id == _text(where.run))))
    if where.failed:
        found.append(or_(traces.c.failed, traces.c.failed_steps > 0))
    if where.negative_feedback:
        found.append(traces.c.negative_feedback > 0)
    if where.verdict is not None:
        graded = grades.c.run_id == (where.run or traces.c.run_id), grades.c.trace_id == traces.c.id
        found.append(select(grades.c.position).where(*graded, grades.c.verdict == _text(where.verdict)).exists())
    if where.min_seconds is not None:
        found.append(traces.c.end_ns - traces.c.start_ns >= where.min_seconds * 1e9)
    return found


def _holding(connection: Connection, text: str) -> Select[Any]:
    if len(text) > search.MAX_QUERY:
        raise InputError(f"a search is at most {search.MAX_QUERY} characters long")
    found = search.matching(connection, text)
    if found is None:  # only punctuation, which the index leaves out
        shown = trace_previews.c.input, trace_previews.c.output
        found = select(trace_previews.c.seq).where(or_(*(c.contains(_text(text), autoescape=True) for c in shown)))
    return found


def conditions(connection: Connection, where: TraceFilter, many: bool = False) -> list[ColumnElement[bool]]:
    """The filter as SQL on `traces`. It must have come from `refresh`."""
    return [*_on_sums(where, traces), *_on_times(where), *_on_traces(connection, where, many)]


def refresh(store: Store, where: TraceFilter) -> TraceFilter:
    """Indexes what the filter could match, and gives it back with its run's whole id."""
    catch_up(store, trials=where.source != "production")
    return where if where.run is None else replace(where, run=find_run(store, _text(where.run)).id)


def sums(connection: Connection, where: TraceFilter, by_hour: bool = True) -> Subquery:
    """Rows shaped like `trace_hours` that add up to the matching traces: whole hours where the filter allows it."""
    columns = traces.c
    unpriced = columns.cost.is_(None) & (columns.input_tokens + columns.output_tokens > 0)
    singly = select(
        *(columns[name] for name in ("start_ns", "latency_bin", "run_id", *DIMENSIONS)),
        literal(1).label("traces"),
        cast(columns.failed, Integer).label("failed"),
        case((unpriced, 1), else_=0).label("unpriced"),
        *(columns[name] for name in COUNTS),
        func.coalesce(columns.cost, 0.0).label("cost"),
        ((columns.end_ns - columns.start_ns) * 1e-9).label("seconds"),
    ).where(*_on_sums(where, traces))
    since_ns, until_ns = _period(where)
    first, last = since_ns + -since_ns % HOUR_NS, until_ns - until_ns % HOUR_NS
    if (own := _on_traces(connection, where)) or not by_hour or first >= last:
        return singly.where(*own, *_on_times(where)).subquery()
    hours = select(trace_hours).where(*_on_sums(where, trace_hours), trace_hours.c.start_ns.between(first, last - 1))
    before = singly.where(columns.start_ns.between(since_ns, first - 1))
    after = singly.where(columns.start_ns >= last, *_on_times(where))
    return union_all(hours, before, after).subquery()


def total(column: ColumnElement[Any]) -> ColumnElement[int]:
    """PostgreSQL would give a sum as a decimal."""
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def summaries(connection: Connection, chosen: Select[*tuple[Any, ...]]) -> list[TraceSummary]:
    """`chosen` selects from `traces`. Only the rows that it leaves are given their previews."""
    found = [TraceSummary(*row) for row in connection.execute(chosen).all()]
    for start in range(0, len(found), 10_000):
        page = {summary.seq: summary for summary in found[start : start + 10_000]}
        for seq, asked, answered in connection.execute(select(trace_previews).where(trace_previews.c.seq.in_(page))):
            page[seq].input, page[seq].output = asked, answered
    return found


def list_traces(
    store: Store, where: TraceFilter = EVERY_TRACE, limit: int = 50, offset: int = 0, cursor: str | None = None
) -> TracePage:
    """Newest first. Unlike an offset, a cursor keeps its place while traces arrive."""
    where = refresh(store, where)
    with store.snapshot() as connection:
        count, spans, recent = _totals(connection, where)
        if len(recent) > offset + limit and not cursor:
            query = select(traces).where(traces.c.seq.in_(recent))
        else:
            query = select(traces).where(*conditions(connection, where, many=count > _MANY))
        if cursor:
            query = query.where(tuple_(traces.c.start_ns, traces.c.seq) < _position(cursor))
        query = query.order_by(traces.c.start_ns.desc(), traces.c.seq.desc())
        found = summaries(connection, query.limit(min(limit + 1, count)).offset(min(offset, count)))
    shown = found[:limit]
    return TracePage(count, spans, shown, f"{shown[-1].start_ns}-{shown[-1].seq}" if shown and found[limit:] else None)


def _totals(connection: Connection, where: TraceFilter) -> tuple[int, int, list[int]]:
    """Of traces and spans. A search also gives its matches among the newest traces, which may spare repeating it."""
    if not where.search:
        rows = sums(connection, where)
        count, spans = connection.execute(select(total(rows.c.traces), total(rows.c.spans))).one()
        return count, spans, []
    order = traces.c.start_ns, traces.c.seq
    newest = select(*order).order_by(*(each.desc() for each in order))
    edge = connection.execute(newest.offset(_MANY).limit(1)).first() or (-1, 0)
    listed = func.aggregate_strings(cast(traces.c.seq, Text), " ").filter(tuple_(*order) > tuple(edge))
    query = select(func.count(), total(traces.c.spans), listed).where(*conditions(connection, where))
    count, spans, recent = connection.execute(query).one()
    return count, spans, [int(seq) for seq in (recent or "").split()]


def _position(cursor: str) -> tuple[int, ...]:
    numbers = cursor.split("-")
    if len(numbers) != 2 or not all(n.isdecimal() and len(n) < 20 and int(n) <= LAST_NS for n in numbers):
        raise InputError("the cursor is not one that an earlier page gave as `next`")
    return tuple(map(int, numbers))


def restore_whole_texts(store: Store, shown: Sequence[TraceSummary]) -> None:
    for summary in shown:
        if max(len(summary.input), len(summary.output)) > PREVIEW:
            for trace in load_traces(store, [summary.id]).values():
                summary.input, summary.output = trace.input, trace.output


def iter_summaries(store: Store, where: TraceFilter = EVERY_TRACE) -> Iterator[list[TraceSummary]]:
    """Every match, oldest first, a page at a time. No connection is held between pages."""
    where = refresh(store, where)
    order = traces.c.start_ns, traces.c.id
    found: Sequence[Any] = [(-1, "")]
    while found:
        with store.read() as connection:
            query = select(*order).where(*conditions(connection, where), traces.c.start_ns >= found[-1][0])
            query = query.where(tuple_(*order) > tuple(found[-1])).order_by(*order)
            found = connection.execute(query.limit(_IDS_A_QUERY)).all()
        for ids in pages(trace_id for _, trace_id in found):
            if page := list(_load_summaries(store, ids).values()):
                yield page


def iter_traces(store: Store, where: TraceFilter = EVERY_TRACE) -> Iterator[Trace]:
    """Every match, oldest first."""
    for page in iter_summaries(store, where):
        yield from stream_traces(store, (summary.id for summary in page))


def load_summaries(store: Store, ids: Sequence[str]) -> dict[str, TraceSummary]:
    """An unknown id is left out."""
    catch_up(store, among=ids)
    return _load_summaries(store, ids)


def _load_summaries(store: Store, ids: Sequence[str]) -> dict[str, TraceSummary]:
    with store.snapshot() as connection:
        loaded = (summaries(connection, select(traces).where(traces.c.id.in_(page))) for page in pages(ids))
        found = {summary.id: summary for page in loaded for summary in page}
    return {id: found[id] for id in ids if id in found}


def changed_since(store: Store, seq: int, limit: int = PAGE) -> list[TraceSummary]:
    """Production traces that are new or have changed, in `seq` order. No lower `seq` can appear later."""
    refresh(store, PRODUCTION)
    # The length keeps the planner from the index on `run_id`, which would have it sort every trace.
    query = select(traces).where(traces.c.seq > seq, traces.c.spans > 0, func.length(traces.c.run_id) == 0)
    with store.snapshot() as connection:
        return summaries(connection, query.order_by(traces.c.seq).limit(limit))
