"""From the feed of changed traces to observations, grades and queued work, one transaction for each batch."""

import logging
import time
from dataclasses import dataclass, field
from itertools import takewhile

from sqlalchemy import Connection, func, select

from assay.core.errors import InfraError
from assay.core.trace import Trace
from assay.monitor import records
from assay.monitor.conversations import Conversations
from assay.monitor.experiments import exposure_rows
from assay.monitor.feedback import Complaint
from assay.monitor.live.judging import escalations, judging_job
from assay.monitor.live.patience import Patience
from assay.monitor.records import Progress
from assay.monitor.settings import Settings, StandOut
from assay.monitor.signals import GRADER, Observation
from assay.monitor.tiers import Tiers
from assay.store.database import Store, insert_rows
from assay.store.jobs import Job, add_jobs, get_state, put_state
from assay.store.tables.monitor import exposures
from assay.store.tables.traces import traces
from assay.store.traces import stream_traces

BATCH = 250
_TURNS_RECALLED = 5000
_SECONDS_A_BATCH = 2


@dataclass(slots=True)
class _Batch:
    observations: dict[str, Observation] = field(default_factory=dict)
    known: set[str] = field(default_factory=set)
    grades: list[tuple[object, ...]] = field(default_factory=list)
    weights: list[tuple[str, str, float]] = field(default_factory=list)
    exposures: list[tuple[str, ...]] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    standing_out: dict[str, StandOut] = field(default_factory=dict)
    complaints: list[tuple[str, Complaint]] = field(default_factory=list)


class Intake:
    """A trace is complete once it has its root and has been quiet for a while, or has waited long for a root."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._tiers = store, settings, Tiers(settings)
        self._conversations, self._patience, self._size = Conversations(), Patience(), 20
        self.is_behind = False
        with store.read() as connection:
            self._progress = get_state(connection, "progress", Progress)
            recalled = get_state(connection, "position", int) - _TURNS_RECALLED
            turns = [each for _, _, each in records.observations_after(connection, recalled, _TURNS_RECALLED)]
        for observation in sorted(turns, key=lambda each: each.time_ns):
            self._conversations.follow(observation)

    async def step(self) -> bool:
        """Returns whether there was anything to do."""
        quiet = self._settings.quiet and max(self._settings.quiet, self._patience.seconds())
        with self._store.snapshot() as connection:
            rooted, after_rooted = self._complete(connection, True, self._progress.rooted, quiet)
            rootless, after_rootless = self._complete(
                connection, False, self._progress.rootless, self._settings.max_wait
            )
            ids = [id for _, id in sorted(rooted + rootless)]
            earlier = records.load_observations(connection, ids)
        self.is_behind = len(ids) >= self._size
        batch, began = _Batch(known=set(earlier)), time.monotonic()
        for trace in stream_traces(self._store, ids):
            await self._take(batch, trace, earlier.get(trace.id))
        # Slow graders get small batches, so that their results do not wait for hundreds of others.
        self._size = (
            max(self._size // 2, 1) if time.monotonic() - began > _SECONDS_A_BATCH else min(self._size * 2, BATCH)
        )
        if not ids:
            batch.complaints = self._conversations.expire(time.time_ns() - int(self._settings.quiet * 1e9))
        if ids or batch.complaints:
            count = self._progress.traces + len(batch.observations.keys() - earlier.keys())
            self._commit(batch, Progress(after_rooted, after_rootless, count))
        return bool(ids)

    def _complete(
        self, connection: Connection, rooted: bool, seq: int, wait: float
    ) -> tuple[list[tuple[int, str]], int]:
        """Start times and ids of the next traces that have waited long enough, and how far the feed is then read."""
        row, cutoff = traces.c, time.time_ns() - int(wait * 1e9)
        wanted = (row.has_root == rooted) & (row.spans > 0) & (func.length(row.run_id) == 0)
        query = select(row.seq, row.changed_ns, row.start_ns, row.id, row.spans).where(row.seq > seq, wanted)
        found = connection.execute(query.order_by(row.seq).limit(self._size)).all()
        ready = list(takewhile(lambda each: each.changed_ns <= cutoff, found))
        if len(ready) == self._size:
            seq = ready[-1].seq
        else:  # what lies between is of the other sort, and need not be read again
            seq = (
                found[len(ready)].seq - 1
                if found[len(ready) :]
                else connection.scalar(select(func.max(row.seq))) or seq
            )
        for each in ready if rooted else ():
            self._patience.note(each.id, each.spans, each.changed_ns)
        return [(each.start_ns, each.id) for each in ready], seq

    async def _take(self, batch: _Batch, trace: Trace, earlier: Observation | None) -> None:
        try:
            taken = await self._tiers.take(trace, earlier)
        except Exception:  # one odd trace must not stop the monitor for all the others
            logging.getLogger("assay").exception("the monitor cannot read the trace %s", trace.id)
            return
        batch.observations[trace.id] = observation = taken.observation
        batch.grades += records.rule_grade_rows(trace.id, taken.grades)
        sampled = [(name, weight) for name, weight in observation.weights.items() if weight not in (0, 1)]
        batch.weights += [(trace.id, name.removeprefix(GRADER), weight) for name, weight in sampled]
        batch.exposures += exposure_rows(trace)
        batch.jobs += [judging_job(rule, trace.id) for rule in taken.to_judge]
        if taken.stands_out:
            batch.standing_out[trace.id] = taken.stands_out
        if earlier is None:
            batch.complaints += self._conversations.follow(observation)

    def _commit(self, batch: _Batch, progress: Progress) -> None:
        rows = {id: records.observation_row(each) for id, each in batch.observations.items()}
        with self._store.write() as connection:
            if get_state(connection, "progress", Progress) != self._progress:
                raise InfraError("another server has taken over the monitor")
            stored = records.load_observations(connection, [id for id, _ in batch.complaints if id not in rows])
            for trace_id, complaint in batch.complaints:
                if (earlier := batch.observations.get(trace_id) or stored.get(trace_id)) and not earlier.complaint:
                    earlier.complain(complaint)
                    rows[trace_id], batch.standing_out[trace_id] = records.observation_row(earlier), "negative_feedback"
            records.save_observations(connection, rows, [*batch.known, *(id for id in stored if id in rows)])
            again = [row for row in batch.grades if row[1] in batch.known]
            records.uncount_replaced(connection, again, self._tiers.counts)
            records.save_grades(connection, batch.grades, batch.weights)
            insert_rows(connection, exposures, batch.exposures, skip_known=True)
            add_jobs(connection, batch.jobs + escalations(connection, self._settings, batch.standing_out))
            records.add_counts(connection, self._tiers.counts)
            put_state(connection, "progress", progress)
        self._progress = progress
        self._tiers.counts.clear()
