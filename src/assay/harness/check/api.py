"""Tests a suite. The suite's own agent is never called."""

import asyncio
import time
from collections.abc import Iterator, Sequence

from assay.config.paths import resolve
from assay.core.errors import InputError
from assay.core.run import Run
from assay.core.span import Usage
from assay.formats.run_file import resolve_run
from assay.graders.judges.description import judges_in
from assay.harness.check.bench import Bench, Spending, without_judges
from assay.harness.check.demands import answers_of
from assay.harness.check.findings import Checkup, Finding, finding, save_checkup, some
from assay.harness.check.reading import coverage_of, read_tasks
from assay.harness.check.running import TaskCheck
from assay.harness.check.stored import read_history, read_transcripts, saturation
from assay.harness.check.wording import read_wording
from assay.harness.history import History, history_of
from assay.harness.options import Options
from assay.harness.regrade import stored_suite
from assay.harness.setup import Setup
from assay.harness.trials import local_trials
from assay.harness.views.blocks import counted, figure
from assay.store import runs
from assay.store.database import Store
from assay.suites.suite import Suite, load_suite
from assay.suites.task import Task

_DECOYS = 5
_TRIED_ALONE = 5


def find_suite(store: Store, target: str) -> tuple[Suite, Run | None]:
    """From a suite, a benchmark's file of tasks, or a run."""
    path = resolve(target)
    if path.exists() or path.suffix or "/" in target:
        try:
            return load_suite(target), None
        except InputError as as_suite:
            try:
                run = resolve_run(store, target)
            except InputError:
                raise as_suite from None
    else:
        run = runs.find_run(store, target)
    return stored_suite(store, run), run


def read_suite(store: Store, suite: Suite) -> Checkup:
    """Only what the suite and stored results show. No trial is run and no model is called."""
    tasks = [task for task in suite.tasks if not task.draft]
    return _concluded(_read(store, suite, tasks, history_of(store, suite, tasks)))


async def check_suite(
    store: Store,
    suite: Suite,
    run: Run | None = None,
    only: Sequence[str] = (),
    drafts: bool = False,
    judge: bool = True,
) -> Checkup:
    """`run` stands in for the suite's stored runs. With `only`, findings are about those tasks alone."""
    tasks, chosen = Options(drafts=drafts).select(suite), Options(drafts=drafts, tasks=tuple(only)).select(suite)
    history = History([(run, list(runs.iter_results(store, run.id)))]) if run else history_of(store, suite, tasks)
    checkup = _read(store, suite, tasks, history)
    checkup.findings += read_transcripts(store, _open(tasks), history)
    if only:
        ids = {task.id for task in chosen}
        checkup.tasks, checkup.findings = len(ids), [each for each in checkup.findings if each.task in ids]
    setups = [Setup.of(suite, task)._replace(user=None) for task in chosen if task.recorded is None]
    if run and (ungraded := [setup.task.id for setup in setups if not setup.graders]):
        checkup.findings.append(finding("unchecked", None, "the run holds no graders for some tasks", some(ungraded)))
        setups = [setup for setup in setups if setup.graders]
    _prepare(setups)
    if judge and (problem := _judges_problem(setups)):
        checkup.findings.append(finding("unchecked", None, "no judge could be asked", problem))
        judge = False
    spending = Spending()
    checkup.findings += await _try_all(store, suite, setups, judge, spending)
    cost = Usage.sum(spending.judged).cost
    asked = f"{counted(len(spending.judged), 'new answer')} from judges" + (
        f" for {figure('cost', cost)}" if cost else ""
    )
    checkup.notes = [
        f"{counted(spending.trials, 'trial')} of stand-in agents; {asked if judge else 'judges were not asked'}; "
        f"{counted(len(history.runs), 'stored run')} read"
    ]
    _concluded(checkup)
    if not (only or drafts or run):
        save_checkup(store, checkup)
    return checkup


def _open(tasks: Sequence[Task]) -> dict[str, Task]:
    return {task.id: task for task in tasks if not task.held_out}


def _read(store: Store, suite: Suite, tasks: Sequence[Task], history: History) -> Checkup:
    setups = [Setup.of(suite, task) for task in tasks]
    findings = [*read_tasks(suite, setups), *read_history(store, suite, _open(tasks), history)]
    return Checkup(suite.name, "pass", time.time_ns(), len(tasks), findings, coverage_of(setups), *saturation(history))


def _concluded(checkup: Checkup) -> Checkup:
    checkup.findings.sort(key=lambda each: (each.severity, each.code))
    if any(each.severity == "error" for each in checkup.findings):
        checkup.verdict = "fail"
    elif any(each.code == "broken_environment" for each in checkup.findings):
        checkup.verdict = "inconclusive"
    return checkup


def _prepare(setups: Sequence[Setup]) -> None:
    for part in {id(part): part for setup in setups for part in setup.environment.values()}.values():
        part.prepare()
    for setup in setups:
        try:
            setup.check_workspace()
            without_judges(setup).check_grading()
            for judge in judges_in(setup.graders):
                judge.models(setup.judge)
        except InputError as error:
            raise InputError(f"{setup.task.place}: {error}") from error


def _judges_problem(setups: Sequence[Setup]) -> str | None:
    """Such as a missing key, which need not hold up the rest."""
    try:
        for setup in setups:
            if setup.judge:
                setup.judge.prepare()
            setup.check_grading()
    except InputError as error:
        return str(error)
    return None


async def _try_all(store: Store, suite: Suite, setups: list[Setup], judge: bool, spending: Spending) -> list[Finding]:
    decoys = [answer for setup in setups[:100] if not setup.task.held_out for answer in answers_of(setup)][:_DECOYS]
    found: dict[str, list[Finding]] = {setup.task.id: [] for setup in setups}

    async def work(queue: Iterator[Setup]) -> None:
        for setup in queue:
            bench = Bench(setup, trials.clock, store, judge, spending)
            found[setup.task.id] = await TaskCheck(bench, suite.agent, decoys).findings() + await read_wording(bench)

    async with local_trials(suite, store) as trials:
        # Where trials might share state, some go alone first: among others, a leak looks like any other fault.
        alone = _TRIED_ALONE if any(setup.environment.keys() - {"workspace"} for setup in setups) else 0
        await work(iter(setups[:alone]))
        rest = iter(setups[alone:])
        await asyncio.gather(*(work(rest) for _ in range(min(suite.concurrency, len(setups)))))
    return [each for findings in found.values() for each in findings]
