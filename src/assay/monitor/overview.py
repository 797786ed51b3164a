"""How the live monitor is doing: its rules, its lines, its spending and its backlog."""

from collections import Counter
from typing import Literal

from msgspec import Struct
from sqlalchemy import func, select

from assay.monitor import records
from assay.monitor.alert import Reading
from assay.monitor.records import Day, Progress
from assay.monitor.settings import Settings
from assay.monitor.tiers import RuleCounts
from assay.store.database import Store
from assay.store.jobs import count_jobs, get_state
from assay.store.tables.traces import traces

_DAYS = 14


class RuleSummary(Struct):
    """`counts` are filled in by `overview`."""

    name: str
    tier: Literal[1, 2, 3]
    sample: float | None
    counts: RuleCounts | None = None


class Published(Struct):
    """What the leading server says of its monitor file and its state, for every other reader of the store."""

    rules: list[RuleSummary] = []
    lines: list[Reading] = []
    budget_usd: float = 0
    budget_grades: int = 0
    suite: str | None = None
    position: int = -1


class Overview(Struct):
    """`waiting` traces are incomplete or not yet read. `jobs` are counted by kind. `days` begin with today."""

    traces: int
    waiting: int
    jobs: dict[str, int]
    rules: list[RuleSummary]
    lines: list[Reading]
    budget_usd: float
    budget_grades: int
    days: list[Day]


def as_published(settings: Settings, lines: list[Reading], position: int) -> Published:
    rules = [RuleSummary(rule.name, 2 if rule.grader.uses_model else 1, rule.share) for rule in settings.rules]
    if settings.escalate.grader:
        rules.append(RuleSummary(settings.escalate.grader.label, 3, None))
    suite = str(settings.suite) if settings.suite else None
    return Published(rules, lines, settings.budget.usd, settings.budget.grades, suite, position)


def published(store: Store) -> Published:
    with store.read() as connection:
        return get_state(connection, "published", Published)


def overview(store: Store) -> Overview:
    known, row = published(store), traces.c
    with store.snapshot() as connection:
        progress, counts = get_state(connection, "progress", Progress), records.load_counts(connection)
        unread = select(func.count()).where(row.spans > 0, func.length(row.run_id) == 0)
        cursors = {True: progress.rooted, False: progress.rootless}.items()
        waiting = sum(connection.scalar(unread.where(row.seq > seq, row.has_root == has)) or 0 for has, seq in cursors)
        jobs = Counter[str]()
        for handler, count in count_jobs(connection).items():
            jobs[handler.partition(":")[0]] += count
        days = [records.load_day(connection, ago) for ago in range(_DAYS)]
    for rule in known.rules:
        rule.counts = counts.get(rule.name, RuleCounts())
    return Overview(
        progress.traces, waiting, dict(jobs), known.rules, known.lines, known.budget_usd, known.budget_grades, days
    )
