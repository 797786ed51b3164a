"""One transcript, and the parts of it that are loaded on request."""

from typing import Annotated, cast

from fastapi import APIRouter, Depends, HTTPException, Query, Response

from assay.core.errors import InputError
from assay.core.run import Run, TrialResult
from assay.harness.listing import run_line
from assay.harness.transcript import Transcript
from assay.server.pages.reading import FOLD, STEPS_A_PAGE, Reading, Step
from assay.server.pages.rendering import IMAGE_TYPES, url
from assay.server.pages.run_list import stored_run
from assay.server.pages.visit import Form, Visitor, go, or_not_found
from assay.server.routing import reply
from assay.store import runs
from assay.store.browsing import failures_beyond
from assay.store.database import Store
from assay.store.review import Blame, load_triage
from assay.store.traces import find_trace

router = APIRouter()
Sought = Annotated[str, Query(max_length=200)]


class HeldOut(HTTPException):
    def __init__(self) -> None:
        super().__init__(403, "This trial's task is held out, so it appears only in its run's totals.")


def readable(store: Store, trace: str, run: str | None = None) -> Transcript:
    """Every page takes its transcripts from here. Unlike `assay show`, it takes no task's id and no run file."""
    with or_not_found():
        found = find_trace(store, trace)
    graded_in = stored_run(store, run) if run else runs.run_of_trace(store, found.id)
    if graded_in is None:
        return Transcript(found, runs.load_grades(store, "", [found.id])[found.id])
    try:
        (trial,) = runs.load_trials(store, graded_in.id, [found.id])
    except KeyError:
        raise HTTPException(404, f"this trace is not a trial of the run {graded_in.id}") from None
    if (task := runs.load_task(store, graded_in.id, trial.result.task_id)).held_out:
        raise HeldOut
    return Transcript(found, trial.grades, graded_in, task, trial.result, trial.outcome)


def _named(visit: Visitor, trace: str, run: str | None = None) -> Transcript:
    return readable(visit.store, trace, run)


Named = Annotated[Transcript, Depends(_named)]


def _next_failure(store: Store, run: Run, result: TrialResult, forward: bool) -> str | None:
    for task_id, trace_id in failures_beyond(store, run.id, result, forward):
        if not runs.load_task(store, run.id, task_id).held_out:
            return url("/traces/", trace_id, run=run.id)
    return None


@router.get("/traces/{trace:path}")
def show_transcript(visit: Visitor, found: Named, q: Sought = "", whole: bool = False) -> Response:
    store, run, result = visit.store, found.run, found.result
    reading = Reading(found, sought=q.strip(), fold=None if whole else FOLD)
    steps = visit.page(reading.steps, STEPS_A_PAGE)
    reading.page = steps.number
    siblings = list(runs.iter_results(store, run.id, result.task_id)) if run and result else []
    unlike = (each for each in siblings if result and {each.verdict, result.verdict} == {"pass", "fail"})
    return visit.show(
        "transcript",
        reading=reading,
        steps=steps,
        tree=visit.page(reading.tree, STEPS_A_PAGE, "spans"),
        partial=run and run_line(store, run).partial,
        siblings=siblings,
        unlike=next(unlike, None),
        failures=[_next_failure(store, run, result, forward) if run and result else None for forward in (False, True)],
        findings=load_triage(store, trace_id=found.trace.id),
    )


def _step(reading: Reading, number: int) -> Step:
    if not 1 <= number <= len(reading.steps):
        raise HTTPException(404, f"this trace has no step {number}")
    return reading.steps[number - 1]


@router.get("/steps/{trace:path}")
def show_step(
    visit: Visitor, found: Named, number: int, prefix: Sought = "", q: Sought = "", blind: bool = False
) -> Response:
    reading = Reading(Transcript(found.trace, []) if blind else found, sought=q, fold=None, prefix=prefix, blind=blind)
    return visit.show("step", reading=reading, step=_step(reading, number))


@router.get("/spans/{trace:path}")
def show_span(visit: Visitor, found: Named, id: str, whole: bool = False) -> Response:
    if not (span := found.trace.by_id.get(id)):
        raise HTTPException(404, "this trace has no such span")
    reading = Reading(found, page=0, fold=None if whole else 10 * FOLD)
    return visit.show("span", reading=reading, span=span, prompt=found.trace.prompt(span))


@router.get("/attachments/{trace:path}")
def send_attachment(found: Named, index: int, number: int = 0, span: str = "") -> Response:
    holder = found.trace.by_id.get(span) or _step(Reading(found), number).message
    if not 0 <= index < len(holder.attachments):
        raise HTTPException(404, "there is no such attachment")
    attachment = holder.attachments[index]
    if attachment.media_type in IMAGE_TYPES:
        return Response(attachment.data, media_type=attachment.media_type)
    return Response(attachment.data, 200, {"Content-Disposition": "attachment"}, "application/octet-stream")


@router.get("/raw/{trace:path}")
def send_raw(found: Named) -> Response:
    return reply(found.to_dict())


@router.post("/findings/{trace:path}")
def add_finding(visit: Visitor, found: Named, form: Form) -> Response:
    if len(note := form.get("note", "")) > 2000:
        raise InputError("a note is at most 2,000 characters long")
    from assay.review.triage import triage  # it brings in the judges, which reading does not need

    triage(
        visit.store, found.trace.id, visit.reviewer, cast(Blame, form.get("blame")), form.get("grader") or None, note
    )
    return go(Reading(found).link())
