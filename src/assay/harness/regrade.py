"""Grades a stored run again, as a new run over the same traces. The agent is never called."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from assay.config.validation import explained
from assay.core.clients import close_clients
from assay.core.errors import InputError
from assay.core.masking import MASK, masked_json
from assay.core.run import Run, TaskRecord, TrialRecord
from assay.harness import records
from assay.harness.assess import conclude, evidence_of
from assay.harness.attempt import Attempt
from assay.harness.masked_grading import grade_again
from assay.harness.saving import Saver
from assay.harness.setup import Setup, check_judges, prepare
from assay.store import runs
from assay.store.database import Store
from assay.suites.suite import Suite, load_suite
from assay.suites.task import Task

_CONCURRENCY = 32
_HOW_IT_RAN = {"agent", "variant", "trials", "against", "user", "timeout", "max_turns", "max_tokens", "max_cost"}
_HOW_IT_IS_READ = {"kind", "gate", "tracked_metrics"}


def stored_suite(store: Store, run: Run) -> Suite:
    """The suite as the run recorded it, without its agent."""
    settings = {key: value for key, value in run.settings.items() if key in Suite.model_fields and key != "agent"}
    tasks = [task.definition for task in runs.iter_tasks(store, run.id)]
    with explained(lambda _: f"the suite stored with {run.id}"):
        return Suite.model_validate(settings | {"name": run.suite, "tasks": tasks})


async def regrade_run(store: Store, old: Run, suite: Suite | None) -> Run:
    """With no suite, uses the run's own file as it is now, else what the run recorded."""
    if suite is None:
        on_disk = old.suite_path and Path(old.suite_path).exists()
        suite = load_suite(str(old.suite_path)) if on_disk else stored_suite(store, old)
    stored = {task.id: task for task in runs.iter_tasks(store, old.id)}
    tasks = _tasks_to_grade(suite, stored)
    prepare(suite, list(tasks.values()), None, running=False)
    check_judges(suite.model_copy(update={"budget": None}), list(tasks.values()), store)
    run = _new_run(old, suite, list(tasks.values()))
    unchanged = {id for id, task in tasks.items() if _same_task(task, stored[id])}
    with store.exclusive(f"run-{run.id}"):
        runs.create_run(store, run, (_record(suite, task, stored[id], id in unchanged) for id, task in tasks.items()))
        run.status, run.stop_reason = "interrupted", "the regrade was interrupted"
        saver, trials = Saver(store, run.id), runs.iter_trials(store, old.id)
        try:
            await asyncio.gather(*(_work(trials, suite, tasks, unchanged, store, saver) for _ in range(_CONCURRENCY)))
            if old.status != "running":
                run.status, run.stop_reason = old.status, old.stop_reason
        finally:
            await saver.drain()
            await close_clients()
            runs.update_run(store, run)
    return run


def _tasks_to_grade(suite: Suite, stored: dict[str, TaskRecord]) -> dict[str, Task]:
    """A suite with no tasks of its own brings only its graders, which then replace the stored tasks' own."""
    if not suite.tasks:
        with explained(lambda _: "a stored task"):
            return {id: Task.model_validate(task.definition | {"graders": ()}) for id, task in stored.items()}
    current = {task.id: task for task in suite.tasks}
    if missing := [id for id in stored if id not in current]:
        raise InputError(f"the suite lacks {len(missing)} of the run's tasks, such as `{missing[0]}`")
    for id, task in stored.items():
        asked = msgspec.json.decode(masked_json([current[id].input, current[id].turns]))
        if asked != [task.definition.get("input"), task.definition.get("turns", [])]:
            raise InputError(
                f"{current[id].place}: its input has changed, so the stored trials answer another question"
            )
    return {id: current[id] for id in stored}


def _new_run(old: Run, suite: Suite, tasks: list[Task]) -> Run:
    run = records.new_run(suite.model_copy(update={"agent": None}), tasks)
    run.suite, run.planned_trials, run.regraded_from = old.suite, old.planned_trials, old.id
    run.agent_hash, run.tested = old.agent_hash, old.tested
    kept = _HOW_IT_RAN if suite.tasks else _HOW_IT_RAN | (_HOW_IT_IS_READ - suite.model_fields_set)
    run.settings = {key: value for key, value in run.settings.items() if key not in _HOW_IT_RAN}
    run.settings |= {key: value for key, value in old.settings.items() if key in kept}
    return run


def _record(suite: Suite, task: Task, stored: TaskRecord, unchanged: bool) -> TaskRecord:
    record = records.task_record(task, suite)
    record.hash = stored.hash
    if unchanged and not task.origin and record.definition.get("graders") == stored.definition.get("graders"):
        record.grading_hash = stored.grading_hash
    return record


def _same_task(task: Task, stored: TaskRecord) -> bool:
    """Whether a grader would see the same task."""
    now: dict[str, Any] = msgspec.json.decode(masked_json(records.task_record(task).definition))
    return now | {"graders": None} == stored.definition | {"graders": None}


async def _work(
    trials: Iterator[TrialRecord], suite: Suite, tasks: dict[str, Task], unchanged: set[str], store: Store, saver: Saver
) -> None:
    for old in trials:
        result = old.result
        setup = Setup.of(suite, tasks[result.task_id])
        attempt = Attempt(old.trace, old.outcome, result.stop, result.reason if result.stop else "")
        evidence = evidence_of(setup, attempt, result.index, store)
        grades = []
        if not attempt.broken:
            masked = MASK.encode() in msgspec.json.encode([old.trace.spans, old.outcome.state])
            kept = {each.fingerprint: each for each in old.grades if masked and result.task_id in unchanged}
            grades = [await grade_again(grader, evidence, kept, masked) for grader in setup.graders]
        await saver.save(conclude(setup, attempt, evidence, grades))
