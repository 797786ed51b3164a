"""Observations, rules' grades and the monitor's own figures in the store."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from sqlalchemy import BindParameter, Connection, bindparam, delete, select

from assay.core.grade import Grade
from assay.monitor.settings import grade_position
from assay.monitor.signals import Observation
from assay.monitor.tiers import RuleCounts
from assay.store import codec
from assay.store.database import insert_rows
from assay.store.jobs import get_state, put_state
from assay.store.runs import grade_rows
from assay.store.tables.monitor import SIGNALS, grade_weights, observations
from assay.store.tables.runs import grades
from assay.store.traces import pages

_IDS: BindParameter[list[str]] = bindparam("ids", expanding=True)
_BODIES = select(observations.c.trace_id, observations.c.body).where(observations.c.trace_id.in_(_IDS))
_FIRSTS = observations.c.trace_id, observations.c.first_position
_REMOVE = delete(observations).where(observations.c.trace_id.in_(_IDS)).returning(*_FIRSTS)
_VERDICTS = select(grades.c.trace_id, grades.c.position, grades.c.grader, grades.c.verdict).where(
    grades.c.run_id == "", grades.c.trace_id.in_(_IDS)
)
_REPLACE_GRADE = "(run_id, trace_id, position) DO UPDATE SET " + ",".join(
    f"{name}=excluded.{name}" for name in ("fingerprint", "verdict", "score", "body")
)


class Progress(Struct):
    """How far the feed of traces has been read: for those with a root, and for those without."""

    rooted: int = 0
    rootless: int = 0
    traces: int = 0


class Day(Struct):
    """What judges have cost on one day (UTC), by rule. `unpriced` grades came from a model with no known price."""

    date: str = ""
    usd: dict[str, float] = {}
    started: int = 0
    finished: int = 0
    unpriced: int = 0
    escalated: int = 0

    @property
    def spent(self) -> float:
        return sum(self.usd.values())


def load_day(connection: Connection, days_ago: int = 0) -> Day:
    date = datetime.fromtimestamp(time.time() - days_ago * 86_400, UTC).date().isoformat()
    return msgspec.structs.replace(get_state(connection, f"day {date}", Day), date=date)


def save_day(connection: Connection, day: Day) -> None:
    put_state(connection, f"day {day.date}", day)


def load_counts(connection: Connection) -> dict[str, RuleCounts]:
    return get_state(connection, "rules", dict[str, RuleCounts])


def add_counts(connection: Connection, more: Mapping[str, RuleCounts]) -> None:
    counts = load_counts(connection)
    for name, each in more.items():
        counts.setdefault(name, RuleCounts()).add(each)
    put_state(connection, "rules", counts)


def load_observations(connection: Connection, ids: Iterable[str]) -> dict[str, Observation]:
    rows = (row for page in pages(ids, 5000) for row in connection.execute(_BODIES, {"ids": page}).all())
    return {trace_id: codec.decode(body, Observation) for trace_id, body in rows}


def observations_after(connection: Connection, position: int, limit: int) -> list[tuple[int, int, Observation]]:
    """Each with its position and its first position."""
    columns = observations.c
    query = select(columns.position, columns.first_position, columns.body).where(columns.position > position)
    rows = connection.execute(query.order_by(columns.position).limit(limit)).all()
    return [(now, first, codec.decode(body, Observation)) for now, first, body in rows]


def observation_row(each: Observation) -> tuple[object, ...]:
    """The columns from `time_ns` on, which can be made before the write lock is taken."""
    tools = None if each.tools is None else msgspec.json.encode(each.tools).decode()
    labels = each.agent, each.intent, each.model, each.version
    return each.time_ns, *labels, *map(each.values.get, SIGNALS), tools, each.complaint, codec.encode(each)


def save_observations(connection: Connection, rows: Mapping[str, tuple[object, ...]], known: Sequence[str]) -> None:
    """Each gets a new position, so whoever follows the table sees a change too. `known` are those stored before."""
    firsts = {row[0]: row[1] for row in connection.execute(_REMOVE, {"ids": known})} if known else {}
    last = get_state(connection, "position", int)
    put_state(connection, "position", last + len(rows))
    numbered = enumerate(rows.items(), last + 1)
    insert_rows(connection, observations, [(n, id, firsts.get(id, n), *row) for n, (id, row) in numbered])


def rule_grade_rows(trace_id: str, given: Sequence[Grade]) -> list[tuple[object, ...]]:
    return [(*row[:2], grade_position(row[3]), *row[3:]) for row in grade_rows("", trace_id, given)]


def uncount_replaced(
    connection: Connection, rows: Sequence[tuple[object, ...]], counts: Mapping[str, RuleCounts]
) -> None:
    """Takes off the counts the stored grades that these rows are about to replace."""
    replacing = {row[1:3] for row in rows}
    for page in pages({trace_id for trace_id, _ in replacing}):
        for trace_id, position, grader, verdict in connection.execute(_VERDICTS, {"ids": page}):
            if (trace_id, position) in replacing and grader in counts:
                counts[grader].tally(verdict, -1)


def save_grades(
    connection: Connection, rows: Sequence[tuple[object, ...]], weights: Sequence[tuple[str, str, float]]
) -> None:
    insert_rows(connection, grades, rows, on_conflict=_REPLACE_GRADE)
    insert_rows(connection, grade_weights, weights, skip_known=True)
