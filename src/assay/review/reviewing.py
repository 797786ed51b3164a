"""Reviewing an item: blind answers and votes, what several of them come to, and adjudication."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast, get_args

from assay.core.errors import InputError
from assay.core.grade import Grade, Verdict, all_of
from assay.core.trace import Trace
from assay.core.values import digest, shorten
from assay.review.words import BITS, reviewer_name, word
from assay.store.database import Store
from assay.store.review import (
    Item,
    Label,
    Question,
    Source,
    Subject,
    Value,
    load_items,
    load_labels,
    open_items,
    save_labels,
)
from assay.store.traces import load_traces

_LEFT, _RIGHT = ("a", "left", "first", "1"), ("b", "right", "second", "2")


def item_id(subject: Subject, source: Source) -> str:
    """It starts with letters, so that a spreadsheet cannot take it for a number."""
    return f"item-{digest([subject, source])[:20]}"


def next_item(store: Store, reviewer: str, **filters: Any) -> Item | None:
    """`filters` are `source`, `grader` and `offset`, which passes over items without answering them."""
    return next(iter(open_items(store, reviewer_name(reviewer), limit=1, **filters)), None)


def find_item(store: Store, id: str) -> Item:
    if not (found := load_items(store, [id])):
        raise InputError(f"there is no review item `{shorten(id, 40)}` in this store")
    return found[id]


def _shown_left(item: Item) -> bool:
    return int(digest(item.id)[0], 16) < 8


def sides(store: Store, item: Item) -> tuple[Trace | str, Trace | str]:
    """A comparison's left and right, in an order that tells nothing. Against a baseline, both are only answers."""
    traces = load_traces(store, [item.trace_id, item.other_id])
    if missing := [id for id in (item.trace_id, item.other_id) if id and id not in traces]:
        raise InputError(f"the trace {missing[0]} is no longer in the store")
    own = traces[item.trace_id]
    both = (own, traces[item.other_id]) if item.other_id else (own.output, item.baseline or "")
    return both if _shown_left(item) else (both[1], both[0])


def label_for(
    item: Item, reviewer: str, given: Any = None, answers: Mapping[str, Any] | None = None, note: str = ""
) -> Label:
    """`given` is pass, fail or unknown; a score where the one question is a scale; or left, right or tie for a pair.

    `answers` fill in the rubric's form by question. If every question is answered, `given` may be left out.
    """
    said, by_name = word(given), {question.name: question for question in item.questions}
    if len(by_name) == 1 and item.questions[0].min_score and said.isdigit() and not item.is_pair:
        answers, given = {item.questions[0].name: said}, None
    if unasked := (answers or {}).keys() - by_name.keys():
        raise InputError(f"`{min(unasked)}` is not one of this item's questions")
    filled = {name: _answer(by_name[name], word(answer)) for name, answer in (answers or {}).items()}
    if item.is_pair:
        value = _vote(item, said)
    elif given is not None:
        value = _answer(Question("", ""), said)
    elif filled:
        value = all_of([verdict_of(question, filled.get(name, "unknown")) for name, question in by_name.items()])
    else:
        raise InputError("the review has no answer")
    return Label(
        item.trace_id,
        item.grader,
        reviewer_name(reviewer),
        cast(Value, value),
        other_id=item.other_id,
        sampled=item.source == "sample",
        answers=filled,
        note=note,
        baseline=None if item.baseline is None else digest(item.baseline),
        created_ns=time.time_ns(),
    )


def _answer(question: Question, said: str) -> str:
    valid = ("1", "2", "3", "4", "5", "unknown") if question.min_score else ("pass", "fail", "unknown")
    if (answer := said if question.min_score else BITS.get(said, said)) not in valid:
        raise InputError(f"`{shorten(said, 40)}` is not a label here; write one of {', '.join(valid)}")
    return answer


def _vote(item: Item, said: str) -> str:
    if said in ("tie", "unknown"):
        return said
    if said not in (*_LEFT, *_RIGHT):
        raise InputError(f"`{shorten(said, 40)}` is not a vote; write A, B, tie or unknown")
    return "pass" if (said in _LEFT) == _shown_left(item) else "fail"


def verdict_of(question: Question, answer: str) -> Verdict:
    if question.min_score and answer != "unknown":
        return "pass" if int(answer) >= question.min_score else "fail"
    return cast(Verdict, answer)


def submit(
    store: Store,
    id: str,
    reviewer: str,
    given: Any = None,
    answers: Mapping[str, Any] | None = None,
    note: str = "",
    adjudicating: bool = False,
) -> Label:
    """An adjudication settles the item, whatever its reviews say, and leaves them as they are."""
    label = label_for(find_item(store, id), reviewer, given, answers, note)
    label.origin = "adjudication" if adjudicating else "review"
    save_labels(store, [label])
    return label


def reviews_seen_by(store: Store, item: Item, reviewer: str) -> list[Label]:
    """Nobody sees the others' reviews of an item before giving their own."""
    found = [each for each in load_labels(store, item.grader, item.trace_id) if each.other_id == item.other_id]
    return found if any(each.reviewer == reviewer_name(reviewer) for each in found) else []


def by_subject(labels: Iterable[Label]) -> dict[Subject, list[Label]]:
    grouped: defaultdict[Subject, list[Label]] = defaultdict(list)
    for label in labels:
        grouped[label.subject].append(label)
    return grouped


def bearing_on(grade: Grade, labels: Iterable[Label]) -> list[Label]:
    """A vote against one baseline says nothing about another."""
    return [label for label in labels if label.baseline in (None, digest(grade.details.get("baseline")))]


def deciding(labels: Sequence[Label]) -> list[Label]:
    """Of one subject's labels: the latest adjudication, else the blind reviews, else triage, which saw the grade."""
    for origin in ("adjudication", "review", "triage"):
        if found := [label for label in labels if label.origin == origin and label.value != "unknown"]:
            return found[-1:] if origin == "adjudication" else found
    return []


def disputed(store: Store, grader: str | None = None) -> list[Item]:
    """Items whose reviewers disagree, and that nobody has adjudicated."""
    subjects = by_subject(load_labels(store, grader))
    split = [subject for subject, labels in subjects.items() if len({each.value for each in deciding(labels)}) > 1]
    ids = [item_id(subject, source) for subject in split for source in get_args(Source)]
    items = {item.subject: item for item in load_items(store, ids).values()}
    return [items[subject] for subject in split if subject in items]
