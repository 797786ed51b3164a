"""The suites that the server was told of: their health and coverage, and the form for a task."""

import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from assay.config.yaml_files import dump_yaml
from assay.core.errors import InputError
from assay.core.values import digest
from assay.harness.check.findings import stored_checkup
from assay.harness.setup import Setup
from assay.monitor.coverage import coverage
from assay.monitor.inbox import take_out
from assay.monitor.overview import published
from assay.monitor.promote import FOLDER, draft_task
from assay.server.pages.rendering import url
from assay.server.pages.routes.transcripts import HeldOut, readable
from assay.server.pages.run_list import listed, trends
from assay.server.pages.visit import Form, Visit, Visitor, go
from assay.store import runs
from assay.store.browsing import task_shapes
from assay.suites.suite import Suite, load_suite
from assay.suites.task import Task
from assay.suites.task_files import as_written
from assay.suites.task_form import Proposal, from_fields, to_fields

router = APIRouter()
_saving = threading.Lock()


def _known(visit: Visit) -> tuple[dict[str, Suite], list[str]]:
    """Those that load, by name, and why the others do not. No path ever comes from a request or from a run."""
    paths = [*visit.request.app.state.suites, *filter(None, [published(visit.store).suite])]
    suites: dict[str, Suite] = {}
    problems = []
    for path in dict.fromkeys(map(Path, paths)):
        try:
            suite = load_suite(path)
        except InputError as error:
            problems.append(str(error))
            continue
        if suites.setdefault(suite.name, suite).path != suite.path:
            problems.append(f"{path}: another suite is also named `{suite.name}`")
    return suites, problems


def _suite(visit: Visit, name: str) -> Suite:
    suites, problems = _known(visit)
    if name not in suites:
        raise HTTPException(404, "\n".join(["Start the server with `--suite PATH` to edit this suite.", *problems]))
    return suites[name]


def _task(suite: Suite, id: str) -> Task | None:
    found = next((task for task in suite.tasks if task.id == id), None)
    if id and found is None:
        raise HTTPException(404, f"this suite has no task `{id}`")
    if found and found.held_out:
        raise HeldOut
    return found


@router.get("/suites")
def list_suites(visit: Visitor) -> Response:
    suites, problems = _known(visit)
    counts = Counter(run.suite for run in runs.list_runs(visit.store))
    return visit.show("suites", names=sorted({*suites, *counts}), suites=suites, runs=counts, problems=problems)


@router.get("/suites/{name:path}")
def show_suite(visit: Visitor, name: str, q: str = "") -> Response:
    store, recent = visit.store, runs.list_runs(visit.store, name, 20)
    suite = _known(visit)[0].get(name) if recent else _suite(visit, name)
    lines = [listed(store, run) for run in recent]
    tasks = [task for task in suite.tasks if not task.held_out] if suite else []
    sought = [task for task in tasks if q.casefold() in f"{task.id} {task.intent} {task.input}".casefold()]
    return visit.show(
        "suite",
        name=name,
        suite=suite,
        tasks=visit.page(sorted(sought, key=lambda task: not task.draft)),
        latest=lines[0] if lines else None,
        shapes=task_shapes(store, recent[0].id) if recent else [],
        trend=trends(visit, lines).get(name),
    )


@router.get("/health/{name:path}")
def show_health(visit: Visitor, name: str) -> Response:
    """What can be read off the suite and its runs now, and what the last `assay check` found by running it."""
    from assay.harness.check.api import read_suite

    suite, checked = _known(visit)[0].get(name), stored_checkup(visit.store, name)
    read = read_suite(visit.store, suite) if suite else checked
    found = {(each.code, each.task): each for source in (checked, read) if source for each in source.findings}
    latest = runs.list_runs(visit.store, name, 1)
    tasks = suite.tasks if suite else [task for run in latest for task in runs.iter_tasks(visit.store, run.id)]
    return visit.show(
        "health",
        name=name,
        checked=checked,
        findings=sorted(found.values(), key=lambda each: each.severity != "error"),
        open_tasks={task.id for task in tasks if not task.held_out},
        editable=suite is not None,
        intents=read.coverage if read else [],
        traffic=coverage(visit.store, suite) if suite and str(suite.path) == _monitored(visit) else None,
    )


def _monitored(visit: Visit) -> str | None:
    path = published(visit.store).suite
    return path and str(Path(path) / "suite.yaml" if Path(path).is_dir() else path)


@router.get("/promote/{trace:path}")
def choose_suite(visit: Visitor, trace: str) -> Response:
    suites, problems = _known(visit)
    if len(suites) == 1:
        return go(url("/task", suite=next(iter(suites)), trace=trace))
    draft = draft_task(visit.store, readable(visit.store, trace).trace)
    return visit.show("promote", trace=trace, suites=suites, problems=problems, draft=draft)


def _form(visit: Visit, suite: Suite, old: Task | None, fields: Mapping[str, str], **said: object) -> Response:
    context = {"problem": None, "preview": None, "why": ()} | said
    return visit.show("task", 400 if context["problem"] else 200, suite=suite, old=old, fields=fields, **context)


@router.get("/task")
def task_form(visit: Visitor, suite: str, id: str = "", trace: str = "") -> Response:
    found = _suite(visit, suite)
    if old := _task(found, id):
        written = as_written(old)
        return _form(visit, found, old, to_fields(written) | {"version": digest(written)})
    if not trace:
        return _form(visit, found, None, {})
    draft = draft_task(visit.store, readable(visit.store, trace).trace, suite=found)
    return _form(visit, found, None, to_fields(draft.task), why=draft.why)


@router.post("/task")
def save_task(visit: Visitor, form: Form, suite: str, id: str = "", trace: str = "") -> Response:
    """A refusal shows the form again with all that was typed."""
    with _saving:
        found = _suite(visit, suite)
        old = _task(found, id)
        try:
            accepted = {"draft": ""} if form.get("save") == "accept" else {}
            proposal = Proposal(found, from_fields({**form, **accepted}), old)
            _permit(visit, proposal, form.get("version", ""))
            Setup.of(found, task := proposal.check()).check_grading()
            if "save" not in form:
                return _form(visit, found, old, form, preview=dump_yaml(proposal.data))
            path = proposal.save(FOLDER if trace else "tasks")
        except (InputError, OSError) as error:
            return _form(visit, found, old, form, problem=str(error))
    take_out(visit.store, [trace] if trace else [], "promoted")
    return go(url("/suites/", suite, saved=task.id, file=path.name))


def _permit(visit: Visit, proposal: Proposal, version: str) -> None:
    """A draft counts in no run, so a reviewer may write one."""
    old = proposal.old
    if not visit.is_admin and not (proposal.data.get("draft") is True and (old is None or old.draft)):
        raise InputError(visit.say("Your role may only save drafts. An admin accepts them."))
    if old and digest(as_written(old)) != version:
        raise InputError(visit.say("This task has changed since you opened it. Copy your changes, and open it again."))
