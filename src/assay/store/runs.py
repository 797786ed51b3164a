"""Writing and reading runs. Totals are always derived from trial rows, never kept."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Select, delete, func, select, update

from assay.core.errors import InputError
from assay.core.grade import Grade, Verdict
from assay.core.masking import masked_each
from assay.core.outcome import Outcome
from assay.core.run import Run, RunBundle, TaskRecord, TrialRecord, TrialResult
from assay.store import codec
from assay.store.database import Store, insert_rows
from assay.store.tables.runs import grades, run_tasks, runs, trials
from assay.store.traces import insert_trial_traces, load_traces, pages

_PAGE = 100
_RUNS = select(runs.c.body)
_NO_OUTCOME = Outcome()


def create_run(store: Store, run: Run, tasks: Iterable[TaskRecord]) -> None:
    with store.write() as connection:
        _insert_run(connection, run, tasks, time.time_ns())


def _insert_run(connection: Connection, run: Run, tasks: Iterable[TaskRecord], added_ns: int) -> None:
    insert_rows(connection, runs, [(run.id, run.suite, run.started_ns, added_ns, codec.encode(run))])
    for page in pages(enumerate(tasks)):
        encoded = zip(page, masked_each([task for _, task in page]), strict=True)
        insert_rows(connection, run_tasks, [(run.id, task.id, position, body) for (position, task), body in encoded])


def update_run(store: Store, run: Run) -> None:
    values = {"body": codec.encode(run), "added_ns": time.time_ns()}
    with store.write() as connection:
        connection.execute(update(runs).where(runs.c.id == run.id).values(values))


def save_bundle(store: Store, bundle: RunBundle, latest: bool = True) -> bool:
    """Stores a whole run or nothing. Returns False if it is already there."""
    added_ns = time.time_ns() if latest else 0
    with store.write() as connection:
        if connection.scalar(select(runs.c.id).where(runs.c.id == bundle.run.id)):
            if latest:
                connection.execute(update(runs).where(runs.c.id == bundle.run.id).values(added_ns=added_ns))
            return False
        _insert_run(connection, bundle.run, bundle.tasks, added_ns)
        _insert_trials(connection, bundle.run.id, bundle.trials)
    return True


def save_trials(
    store: Store, run_id: str, records: Sequence[TrialRecord], replacing: bool = False, flush: bool = True
) -> None:
    """`replacing` first drops the earlier results of the same trials, as when errors are retried."""
    with store.write(flush) as connection:
        for record in records if replacing else ():
            _drop_trial(connection, run_id, record.result)
        _insert_trials(connection, run_id, records)


def _drop_trial(connection: Connection, run_id: str, result: TrialResult) -> None:
    same = trials.c.run_id == run_id, trials.c.task_id == result.task_id, trials.c.trial_index == result.index
    if trace_id := connection.scalar(delete(trials).where(*same).returning(trials.c.trace_id)):
        connection.execute(delete(grades).where(grades.c.run_id == run_id, grades.c.trace_id == trace_id))


def _insert_trials(connection: Connection, run_id: str, records: Sequence[TrialRecord]) -> None:
    insert_trial_traces(connection, run_id, [record.trace for record in records])
    trial_rows = []
    for record, body in zip(records, masked_each([record.result for record in records]), strict=True):
        result = record.result
        outcome = None if record.outcome == _NO_OUTCOME else codec.pack(record.outcome)
        trial_rows.append((run_id, result.task_id, result.index, result.trace_id, result.verdict, body, outcome))
    insert_rows(connection, trials, trial_rows)
    insert_rows(connection, grades, _grade_rows(run_id, [(each.result.trace_id, each.grades) for each in records]))


def grade_rows(run_id: str, trace_id: str, given: Sequence[Grade]) -> list[tuple[Any, ...]]:
    return _grade_rows(run_id, [(trace_id, given)])


def _grade_rows(run_id: str, by_trace: Sequence[tuple[str, Sequence[Grade]]]) -> list[tuple[Any, ...]]:
    bodies = iter(masked_each([grade for _, given in by_trace for grade in given]))
    return [
        (run_id, trace_id, position, grade.grader, grade.fingerprint, grade.verdict, grade.score, next(bodies))
        for trace_id, given in by_trace
        for position, grade in enumerate(given)
    ]


def _runs(store: Store, query: Select[Any]) -> list[Run]:
    with store.read() as connection:
        return [codec.decode(body, Run) for body in connection.scalars(query)]


def list_runs(store: Store, suite: str | None = None, limit: int | None = None) -> list[Run]:
    """Newest first, and without run files that were only named."""
    query = _RUNS.where(runs.c.added_ns > 0).order_by(runs.c.added_ns.desc(), runs.c.started_ns.desc()).limit(limit)
    return _runs(store, query.where(runs.c.suite == suite) if suite else query)


def find_run(store: Store, reference: str) -> Run:
    """By id, unique prefix or `latest`."""
    matching = _RUNS.where(runs.c.id.startswith(reference, autoescape=True)).limit(2)
    found = list_runs(store, limit=1) if reference == "latest" else _runs(store, matching)
    if len(found) > 1:
        raise InputError(f"more than one run has an id that starts with `{reference}`; give more of it")
    if not found:
        raise InputError(f"there is no run `{reference}` in this store; `assay runs` lists them")
    return found[0]


def iter_tasks(store: Store, run_id: str) -> Iterator[TaskRecord]:
    query = select(run_tasks.c.body).where(run_tasks.c.run_id == run_id).order_by(run_tasks.c.position)
    with store.read() as connection:
        for page in connection.scalars(query).partitions(100):
            yield from (codec.decode(body, TaskRecord) for body in page)


def load_task(store: Store, run_id: str, task_id: str) -> TaskRecord:
    query = select(run_tasks.c.body).where(run_tasks.c.run_id == run_id, run_tasks.c.task_id == task_id)
    with store.read() as connection:
        return codec.decode(connection.execute(query).scalar_one(), TaskRecord)


def iter_results(store: Store, run_id: str, task_id: str | None = None) -> Iterator[TrialResult]:
    """A task's trials come together, in index order."""
    query = select(trials.c.body).where(trials.c.run_id == run_id).order_by(trials.c.task_id, trials.c.trial_index)
    with store.read() as connection:
        wanted = query if task_id is None else query.where(trials.c.task_id == task_id)
        for page in connection.scalars(wanted).partitions(1000):
            yield from (codec.decode(body, TrialResult) for body in page)


def page_of_results(
    store: Store, run_id: str, task_id: str | None, verdict: Verdict | None, limit: int, offset: int
) -> tuple[int, list[TrialResult]]:
    """How many match, and a page of them in the order of `iter_results`."""
    given = {"run_id": run_id, "task_id": task_id, "verdict": verdict}
    matching = [trials.c[name] == value for name, value in given.items() if value is not None]
    query = select(trials.c.body).where(*matching).order_by(trials.c.task_id, trials.c.trial_index)
    with store.snapshot() as connection:
        count = connection.execute(select(func.count()).where(*matching)).scalar_one()
        bodies = connection.scalars(query.limit(limit).offset(offset))
        return count, [codec.decode(body, TrialResult) for body in bodies]


def count_verdicts(store: Store, run_id: str) -> dict[Verdict, int]:
    query = select(trials.c.verdict, func.count()).where(trials.c.run_id == run_id).group_by(trials.c.verdict)
    with store.read() as connection:
        return {verdict: count for verdict, count in connection.execute(query)}  # noqa: C416


def load_grades(store: Store, run_id: str, trace_ids: Sequence[str]) -> dict[str, list[Grade]]:
    query = select(grades.c.trace_id, grades.c.body).where(grades.c.run_id == run_id, grades.c.trace_id.in_(trace_ids))
    found: dict[str, list[Grade]] = {trace_id: [] for trace_id in trace_ids}
    with store.read() as connection:
        for trace_id, body in connection.execute(query.order_by(grades.c.trace_id, grades.c.position)):
            found[trace_id].append(codec.decode(body, Grade))
    return found


def count_grades(store: Store, run_id: str) -> list[tuple[str, str, Verdict, int]]:
    """Grader, fingerprint, verdict and how often."""
    keys = grades.c.grader, grades.c.fingerprint, grades.c.verdict
    with store.read() as connection:
        rows = connection.execute(select(*keys, func.count()).where(grades.c.run_id == run_id).group_by(*keys))
        return [(grader, fingerprint, verdict, count) for grader, fingerprint, verdict, count in rows]


def load_trials(store: Store, run_id: str, trace_ids: Sequence[str]) -> list[TrialRecord]:
    """In the order asked for."""
    # The run is matched here, since in SQL it would draw the planner to the wrong index.
    query = select(trials.c.run_id, trials.c.trace_id, trials.c.body, trials.c.outcome)
    with store.read() as connection:
        found = connection.execute(query.where(trials.c.trace_id.in_(trace_ids)))
        rows = {trace_id: (body, outcome) for run, trace_id, body, outcome in found if run == run_id}
    traces, graded = load_traces(store, trace_ids), load_grades(store, run_id, trace_ids)
    return [
        TrialRecord(
            codec.decode(rows[id][0], TrialResult),
            traces[id],
            codec.unpack(rows[id][1], Outcome) if rows[id][1] else Outcome(),
            graded[id],
        )
        for id in trace_ids
    ]


def iter_trials(store: Store, run_id: str) -> Iterator[TrialRecord]:
    trace_ids = [result.trace_id for result in iter_results(store, run_id)]
    for page in pages(trace_ids, _PAGE):
        yield from load_trials(store, run_id, page)


def run_of_trace(store: Store, trace_id: str) -> Run | None:
    """The newest run that graded it, or None for a production trace."""
    query = _RUNS.join(trials, trials.c.run_id == runs.c.id).where(trials.c.trace_id == trace_id)
    return next(iter(_runs(store, query.order_by(runs.c.started_ns.desc()).limit(1))), None)


def get_run(store: Store, run_id: str) -> Run | None:
    return next(iter(_runs(store, _RUNS.where(runs.c.id == run_id))), None)
