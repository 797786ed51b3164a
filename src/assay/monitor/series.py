"""Signals over time, for charts: overall, or by agent, intent, model or version."""

from collections import Counter, defaultdict
from datetime import datetime
from math import sqrt
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, FromClause, Select, and_, case, func, literal, literal_column, select

from assay.core.errors import InputError
from assay.core.settings import suggestion
from assay.core.times import moment
from assay.monitor.overview import published
from assay.monitor.settings import grade_position
from assay.monitor.signals import GRADER, family, tool_signals
from assay.stats.rates import Z, wilson
from assay.store import listing
from assay.store.database import Store
from assay.store.listing import PRODUCTION, TraceFilter
from assay.store.summary import LAST_NS, label_text
from assay.store.tables.monitor import LABELS, SIGNALS, grade_weights, observations
from assay.store.tables.runs import grades
from assay.store.tables.traces import traces

By = Literal["agent", "intent", "model", "version"]
MOST_ROWS = 200_000
_TOOLS = ("tool:", "sequence:")
_row = observations.c


class Point(Struct):
    """A mean or rate over `traces`, with its 95% interval. A sampled grade is weighted back to all traffic."""

    start: datetime
    group: str
    traces: int
    value: float
    low: float | None
    high: float | None


class Mix(Struct):
    """How many of a group's `traces` called each tool, and made each whole sequence of calls. Commonest first."""

    group: str
    traces: int
    tools: dict[str, int]
    sequences: dict[str, int]


class Series(Struct):
    signal: str
    points: list[Point]


class Signals(Struct):
    signals: list[str]
    mix: list[Mix]


class Measure(Struct):
    """A signal as SQL. `value` is null where it was not measured."""

    source: FromClause
    value: ColumnElement[Any]
    weight: ColumnElement[Any]


def conditions(connection: Connection, where: TraceFilter) -> list[ColumnElement[bool]]:
    """The filter as SQL on `observations`. Labels are the monitor's, since it may take the intent from elsewhere."""
    found = [_row[name] == (label_text(value) or "") for name in LABELS if (value := getattr(where, name)) is not None]
    if where.since_ns is not None:
        found.append(_row.time_ns >= min(max(where.since_ns, 0), LAST_NS))
    if where.until_ns is not None:
        found.append(_row.time_ns < min(max(where.until_ns, 0), LAST_NS))
    rest = replace(where, **dict.fromkeys((*LABELS, "since_ns", "until_ns")))
    if rest not in (PRODUCTION, listing.EVERY_TRACE):
        found.append(_row.trace_id.in_(select(traces.c.id).where(*listing.conditions(connection, rest))))
    return found


def measure_of(signal: str) -> Measure:
    if signal in SIGNALS:
        return Measure(observations, _row[signal], literal(1.0))
    if not signal.startswith(GRADER):
        raise InputError(f"there is no signal `{signal}`; {suggestion(signal, [*SIGNALS, 'grader:NAME'])}")
    name = label_text(signal.removeprefix(GRADER)) or ""
    graded = grades.c.run_id == "", grades.c.trace_id == _row.trace_id, grades.c.position == grade_position(name)
    weighted = grade_weights.c.trace_id == _row.trace_id, grade_weights.c.grader == name
    source = observations.join(grades, and_(*graded)).outerjoin(grade_weights, and_(*weighted))
    weight = func.coalesce(grade_weights.c.weight, 1.0)
    value = case((weight == 0, None), (grades.c.verdict == "pass", 1.0), (grades.c.verdict == "fail", 0.0))
    return Measure(source, value, weight)


def signal_names(store: Store) -> list[str]:
    """Those that every trace has, and the rules'. `tool_mix` names the tools."""
    return [*SIGNALS, *(GRADER + rule.name for rule in published(store).rules if rule.tier < 3)]


def signal_series(
    store: Store, signal: str, where: TraceFilter = PRODUCTION, seconds: int | None = 3600, by: By | None = None
) -> list[Point]:
    """One point for each period (UTC) and group, in time order. With no `seconds`, one period."""
    keys = _period(seconds), _group(by)
    if signal.startswith(_TOOLS):
        counts: defaultdict[tuple[int, str], list[int]] = defaultdict(lambda: [0, 0])
        for period, group, tools, count in _paths(store, where, *keys):
            counts[period, group][0] += count
            counts[period, group][1] += count * (signal in tool_signals(tuple(msgspec.json.decode(tools))))
        rows: list[Any] = [(*key, n, n, n, hits, hits) for key, (n, hits) in counts.items()]
    else:
        measure = measure_of(signal)
        value, weight = measure.value, measure.weight
        sums = map(func.sum, (weight, weight * weight, weight * value, weight * value * value))
        query = select(*keys, func.count(), *sums).select_from(measure.source).where(value.is_not(None))
        rows = _grouped(store, query, where, keys)
    return [_point(signal, *row) for row in sorted(map(tuple, rows))]


def common_series(store: Store, where: TraceFilter, seconds: int, by: By | None = None) -> dict[str, list[Point]]:
    """`signal_series` of each signal that every trace has, in one pass over the traces."""
    keys = _period(seconds), _group(by)
    values = [_row[signal] for signal in SIGNALS]
    sums = (each for value in values for each in (func.count(value), func.sum(value), func.sum(value * value)))
    found: dict[str, list[Point]] = {signal: [] for signal in SIGNALS}
    for period, group, *figures in sorted(_grouped(store, select(*keys, *sums), where, keys), key=lambda row: row[:2]):
        for signal, n, total, squares in zip(SIGNALS, figures[::3], figures[1::3], figures[2::3], strict=True):
            found[signal] += [_point(signal, period, group, n, n, n, total, squares)] if n else []
    return found


def has_series(signal: str) -> bool:
    return signal in SIGNALS or signal.startswith((GRADER, *_TOOLS))


def time_span(store: Store, where: TraceFilter) -> tuple[int, int] | None:
    """When the first and the last matching trace began."""
    with store.read() as connection:
        times = select(_row.time_ns).where(*conditions(connection, where)).limit(1)
        first, last = (connection.scalar(times.order_by(order)) for order in (_row.time_ns, _row.time_ns.desc()))
    return None if first is None or last is None else (first, last)


def _period(seconds: int | None) -> ColumnElement[int]:
    # Written out, since PostgreSQL would not see that two parameters make the same expression.
    width: ColumnElement[int] = literal_column(str(min(int(seconds) * 10**9, LAST_NS) if seconds else LAST_NS))
    return (_row.time_ns - _row.time_ns % width).label("period")


def _group(by: By | None) -> ColumnElement[Any]:
    return func.coalesce(_row[by] if by else None, literal_column("''")).label("slice")


def _grouped(store: Store, query: Select[Any], where: TraceFilter, keys: tuple[Any, ...]) -> list[Any]:
    with store.read() as connection:
        rows = connection.execute(
            query.where(*conditions(connection, where)).group_by(*keys).limit(MOST_ROWS + 1)
        ).all()
    if len(rows) > MOST_ROWS:
        raise InputError(f"that makes over {MOST_ROWS:,} groups; ask for a shorter time or longer periods")
    return list(rows)


def _paths(store: Store, where: TraceFilter, *keys: Any) -> list[Any]:
    """The keys, the tools that were called as a JSON list, and how many traces did so."""
    query = select(*keys, _row.tools, func.count()).where(_row.tools.is_not(None))
    return _grouped(store, query, where, (*keys, _row.tools))


def _point(signal: str, period: int, group: str, count: int, *sums: float) -> Point:
    mass, mass_squares, total, squares = map(float, sums)
    mean, size = total / mass, mass * mass / mass_squares
    if family(signal).unit is None:
        interval = wilson(min(mean, 1) * size, size)
        return Point(moment(period), group, count, mean, interval.low, interval.high)
    if count < 10:
        return Point(moment(period), group, count, mean, None, None)
    half = Z * sqrt(max(squares / mass - mean * mean, 0) / max(size - 3, 1))
    return Point(moment(period), group, count, mean, max(mean - half, 0), mean + half)


def tool_mix(store: Store, where: TraceFilter = PRODUCTION, by: By | None = None, most: int = 20) -> list[Mix]:
    groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for group, path, count in _paths(store, where, _group(by)):
        groups[group][path] = count
    return [_mix(group, paths, most) for group, paths in sorted(groups.items())]


def _mix(group: str, paths: Counter[str], most: int) -> Mix:
    tools: defaultdict[str, int] = defaultdict(int)
    for path, count in zip(msgspec.json.decode(f"[{','.join(paths)}]"), paths.values(), strict=True):
        for tool in set(path):
            tools[tool] += count
    sequences = {" → ".join(msgspec.json.decode(path)): count for path, count in paths.most_common(most)}
    return Mix(group, paths.total(), dict(sorted(tools.items(), key=lambda each: (-each[1], each[0]))), sequences)
