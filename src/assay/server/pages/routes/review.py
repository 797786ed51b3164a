"""Review queues, blind labels and votes, adjudication, and how well people and judges agree."""

from collections import defaultdict
from typing import Literal

from fastapi import APIRouter, HTTPException, Response

from assay.core.errors import InputError
from assay.core.trace import Trace
from assay.harness.transcript import Transcript
from assay.review import reviewing
from assay.review.calibration import history
from assay.review.figures import reviewer_agreement
from assay.review.queue import sample_run, spot_check
from assay.server.pages.reading import STEPS_A_PAGE, Reading
from assay.server.pages.rendering import url
from assay.server.pages.routes.transcripts import HeldOut, readable
from assay.server.pages.run_list import stored_run
from assay.server.pages.visit import Form, Visit, Visitor, go, or_not_found
from assay.store import listing, runs
from assay.store.filters import read_filter
from assay.store.review import Item, Label, Source, count_open, load_labels

router = APIRouter(prefix="/review")
Queue = Source | Literal[""]
_ANSWER = "answer:"
_MOST_DRAWN = 10_000


@router.get("")
def show_queues(visit: Visitor) -> Response:
    store, by_grader = visit.store, defaultdict(list)
    for label in load_labels(store):
        if label.origin != "judge":
            by_grader[label.grader].append(label)
    latest = {(each.subject.grader, each.subject.suite): each for each in reversed(history(store)) if each.subject}
    return visit.show(
        "review",
        mine=count_open(store, visit.reviewer),
        waiting=count_open(store),
        disputes=visit.page(reviewing.disputed(store), 10),
        agreement={name: (len(found), reviewer_agreement(found)) for name, found in by_grader.items()},
        calibrations=list(latest.values()),
        runs=runs.list_runs(store, limit=30),
    )


@router.post("/draw")
def draw(visit: Visitor, form: Form) -> Response:
    size, reviews = (_number(form, key) for key in ("size", "reviews"))
    if run := form.get("run"):
        sample_run(visit.store, stored_run(visit.store, run), size, reviews=reviews)
    elif other := form.get("baseline"):
        from assay.graders.judges.pairwise import Pairwise
        from assay.review.arena import matches, queue_votes

        pair = [stored_run(visit.store, each) for each in (other, form.get("candidate", ""))]
        hidden = {task.id for run in pair for task in runs.iter_tasks(visit.store, run.id) if task.held_out}
        played = [match for match in matches(visit.store, pair) if match.task.id not in hidden]
        queue_votes(visit.store, played, Pairwise(), size, reviews)
    else:
        week = listing.iter_summaries(visit.store, read_filter(since="7d", source="production"))
        spot_check(visit.store, (summary.id for page in week for summary in page), size, reviews=reviews)
    return go("/review")


def _number(form: Form, key: str) -> int:
    text = form.get(key, "").strip()
    if not (text.isdecimal() and 1 <= int(text[:9]) <= _MOST_DRAWN):
        raise InputError(f"`{key}` is a whole number from 1 to {_MOST_DRAWN:,}")
    return int(text)


@router.get("/next")
def next_item(visit: Visitor, source: Queue = "", skip: int = 0, done: str = "") -> Response:
    item = reviewing.next_item(visit.store, visit.reviewer, source=source or None, offset=min(max(skip, 0), 10**9))
    if item is None:
        return go(url("/review", done=done))
    return go(url("/review/items/", item.id, source=source, skip=skip or None, done=done))


def _item(visit: Visit, id: str) -> tuple[Item, list[Label]]:
    """With its reviews, once the visitor has given theirs. A finding on the transcript page is no blind review."""
    with or_not_found():
        item = reviewing.find_item(visit.store, id)
    seen = reviewing.reviews_seen_by(visit.store, item, visit.reviewer)
    own = [each for each in seen if each.reviewer == visit.reviewer and each.origin == "review"]
    return item, seen if any(each.sampled or item.source != "sample" for each in own) else []


def _is_open_to_change(visit: Visit, seen: list[Label]) -> bool:
    """A slip can be mended until the reviewer has had the chance to see another's answer."""
    return all(each.reviewer == visit.reviewer for each in seen)


@router.get("/items/{id}")
def show_item(visit: Visitor, id: str, source: Queue = "", skip: int = 0, done: str = "") -> Response:
    item, seen = _item(visit, id)
    try:
        subject: Transcript | None = readable(visit.store, item.trace_id, item.run_id)
    except HeldOut:
        subject = None
    sides = () if subject is None else reviewing.sides(visit.store, item) if item.is_pair else [subject.trace]
    shown = [
        Reading(Transcript(side, []), prefix=f"{name}-", blind=True) if isinstance(side, Trace) else side
        for name, side in zip("ab", sides, strict=False)
    ]
    longest = max((len(side.steps) for side in shown if isinstance(side, Reading)), default=0)
    return visit.show(
        "review_item",
        item=item,
        subject=subject,
        sides=shown,
        page=visit.page(range(longest), STEPS_A_PAGE),
        seen=seen,
        may_answer=_is_open_to_change(visit, seen),
        people=reviewer_agreement(seen),
        votes={reviewing.label_for(item, "-", side).value: side for side in "AB"} if item.is_pair else {},
        waiting=count_open(visit.store, visit.reviewer),
        place={"source": source, "skip": skip or None},
        done=done,
    )


@router.post("/items/{id}")
def answer(visit: Visitor, id: str, form: Form, source: Queue = "", skip: int = 0) -> Response:
    item, seen = _item(visit, id)
    if settling := "adjudicate" in form:
        if not seen:
            raise HTTPException(409, "Give your own review before you settle this item.")
    elif not _is_open_to_change(visit, seen):
        raise HTTPException(409, "You have seen the other reviews, so yours cannot change. Settle the item instead.")
    answers = {key.removeprefix(_ANSWER): value for key, value in form.items() if key.startswith(_ANSWER)}
    note = form.get("note", "")[:2000]
    reviewing.submit(visit.store, item.id, visit.reviewer, form.get("given") or None, answers, note, settling)
    return go(url("/review/items/", id) if settling else url("/review/next", source=source, skip=skip or None, done=id))


@router.get("/judges/{name:path}")
def show_judge(visit: Visitor, name: str, suite: str | None = None) -> Response:
    known = history(visit.store)
    found = [each for each in known if each.subject and (each.subject.grader, each.subject.suite) == (name, suite)]
    if not found:
        raise HTTPException(404, f"`{name}` has not been calibrated; `assay calibrate --grader` does that")
    return visit.show("judge", name=name, calibration=found[0], history=found)
