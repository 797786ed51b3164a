"""The second and third tiers: jobs that call a judge within the day's budget, and hand traces on to people."""

import time
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection, select

from assay.core.grade import Grade
from assay.graders.base import Evidence, Grader
from assay.monitor import records
from assay.monitor.settings import Audit, Rule, Settings, StandOut
from assay.monitor.tiers import RuleCounts, grade_within, record
from assay.review.queue import draw_order, enqueue
from assay.store import codec
from assay.store.database import Store
from assay.store.jobs import Job, add_jobs, count_jobs, finish
from assay.store.tables.monitor import observations
from assay.store.traces import load_traces

JUDGE, ESCALATE, AUDIT = "judge:", "escalate", "audit"
_JUDGE_SECONDS = 600
_OUTAGE_WAITS = (60, 600, 3600)


class Escalated(Struct):
    source: Literal["alert", "feedback", "audit"]
    reason: str
    always: bool = True
    """Whether people see it even if the judge passes it."""


_WHY: dict[StandOut, Escalated] = {
    "negative_feedback": Escalated("feedback", "The user was not satisfied.", always=False),
    "unusual_steps": Escalated("audit", "It took an unusual number of steps.", always=False),
}


def judging_job(rule: Rule, trace_id: str) -> Job:
    return Job(f"{JUDGE}{rule.name}\n{trace_id}", JUDGE + rule.name, trace_id)


def escalation_job(trace_id: str, why: Escalated) -> Job:
    return Job(f"{ESCALATE}\n{trace_id}", ESCALATE, trace_id, codec.encode(why))


def escalations(connection: Connection, settings: Settings, standing_out: Mapping[str, StandOut]) -> list[Job]:
    """As many as the day still has room for."""
    wanted = [(id, why) for id, why in standing_out.items() if why in settings.escalate.when]
    if not wanted:
        return []
    day = records.load_day(connection)
    wanted = wanted[: max(settings.escalate.per_day - day.escalated, 0)]
    day.escalated += len(wanted)
    records.save_day(connection, day)
    return [escalation_job(id, _WHY[why]) for id, why in wanted]


def afford(connection: Connection, settings: Settings) -> bool | None:
    """Books one more grade against the budget. None if that depends on what those under way will cost."""
    day, budget = records.load_day(connection), settings.budget
    leased = count_jobs(connection, leased=True)
    under_way = sum(count for handler, count in leased.items() if handler.startswith((JUDGE, ESCALATE)))
    usual = day.spent / day.finished if day.finished else 0
    if day.started >= budget.grades or day.spent + usual > budget.usd + 1e-9 or not budget.usd:
        return False
    if under_way and (not day.finished or day.spent + usual * (under_way + 1) > budget.usd):
        return None
    day.started += 1
    records.save_day(connection, day)
    return True


async def _grade(store: Store, settings: Settings, grader: Grader, job: Job) -> Grade | None:
    """None if the trace has been deleted."""
    for trace in load_traces(store, [job.trace_id]).values():
        (given,) = await grade_within(_JUDGE_SECONDS, [grader], Evidence(trace, judge=settings.judge, store=store))
        with store.write() as connection:
            day = records.load_day(connection)
            # A cached verdict or a failed call says nothing of what the next one will cost.
            if given.usage:
                day.finished, day.unpriced = day.finished + 1, day.unpriced + (given.usage.cost is None)
                day.usd[grader.label] = day.usd.get(grader.label, 0) + (given.usage.cost or 0)
            records.save_day(connection, day)
        return given
    return None


async def judge(store: Store, settings: Settings, rule: Rule, job: Job, affordable: bool) -> None:
    given = await _grade(store, settings, rule.grader, job) if affordable else None
    counts = RuleCounts(skipped=not affordable)
    with store.write() as connection:
        if given and given.verdict == "error" and job.attempts <= len(_OUTAGE_WAITS) and _is_outage(given):
            finish(connection, job, again_in=_OUTAGE_WAITS[job.attempts - 1])
            counts.last_error = given.reason[:300]
        elif not finish(connection, job):
            return
        elif given:
            counts.count(given)
            records.uncount_replaced(
                connection, rows := records.rule_grade_rows(job.trace_id, [given]), {rule.name: counts}
            )
            records.save_grades(connection, rows, [])
            for observation in records.load_observations(connection, [job.trace_id]).values():
                record(observation, given)
                records.save_observations(
                    connection, {job.trace_id: records.observation_row(observation)}, [job.trace_id]
                )
        records.add_counts(connection, {rule.name: counts})
    if given and given.verdict == "unknown":
        enqueue(store, [job.trace_id], "unknown", given.reason, rule.name)


def _is_outage(given: Grade) -> bool:
    return bool(given.details.get("provider_unavailable")) or "the judge failed" in given.reason


async def escalate(store: Store, settings: Settings, job: Job, affordable: bool) -> None:
    """What the judge does not pass, or could not look at, goes to people."""
    why, grader = codec.decode(job.body, Escalated), settings.escalate.grader
    given = await _grade(store, settings, grader, job) if grader and affordable else None
    if why.always or given is None or given.verdict != "pass":
        said = f" The judge's verdict is {given.verdict}: {given.reason}" if given and why.source != "audit" else ""
        enqueue(store, [job.trace_id], why.source, why.reason + said)
    with store.write() as connection:
        if finish(connection, job) and given:
            (counts := RuleCounts(seen=1, matched=1, sampled=1)).count(given)
            records.add_counts(connection, {given.grader: counts})
            records.save_grades(
                connection, records.rule_grade_rows(job.trace_id, [given]), [(job.trace_id, given.grader, 0)]
            )


async def audit(store: Store, settings: Audit, job: Job) -> None:
    """Draws at random from the traces since the last audit."""
    recent = select(observations.c.trace_id).where(observations.c.time_ns > time.time_ns() - int(settings.every * 1e9))
    with store.read() as connection:
        drawn = draw_order(connection.scalars(recent))[: settings.size]
    with store.write() as connection:
        if finish(connection, job, again_in=settings.every, attempts=0):
            add_jobs(
                connection, [escalation_job(id, Escalated("audit", "Drawn for the scheduled audit.")) for id in drawn]
            )
