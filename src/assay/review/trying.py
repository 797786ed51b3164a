"""Trying a rubric and a model on a table of labelled answers, or of labelled pairs of answers."""

from dataclasses import replace
from typing import Any

from assay.config.tables import Row, Table, TableFile
from assay.core.errors import InputError
from assay.core.grade import Grade, spent
from assay.core.span import Span
from assay.core.task import Task
from assay.core.trace import Trace
from assay.core.values import as_text, digest, json_or_text, shorten
from assay.graders import grading
from assay.graders.base import Evidence
from assay.graders.judges.description import description_of
from assay.graders.judges.pairwise import Pairwise
from assay.graders.judges.pointwise import LlmRubric
from assay.graders.judges.rubric import Rubric
from assay.models.base import Model
from assay.review.calibration import Asking, Calibration, Subject, record
from assay.review.figures import Case
from assay.review.from_table import Columns, grouped, human_cases, read_labels, sides_of
from assay.review.queue import draw_order
from assay.review.rejudging import WIN_OR_LOSS, case_of, grade_each
from assay.store.database import Store

_SPELLINGS = {
    "input": ("input", "question", "prompt"),
    "output": ("output", "actual_output", "answer", "response", "output_1", "output_a", "response_a"),
    "other": ("output_2", "output_b", "response_b"),
    "expected_output": ("expected_output", "reference"),
    "context": ("context",),
    "retrieval_context": ("retrieval_context",),
    "key_facts": ("key_facts",),
}


def try_judge(
    store: Store,
    file: TableFile,
    columns: Columns,
    rubric: Rubric | None,
    model: Model,
    asking: Asking,
    limit: int | None = None,
) -> Calibration:
    """`limit` judges a random sample of the rows. The result holds for any suite with the same rubric and model."""
    table = file.read([*columns.human, "input"])
    found = {part: next(filter(None, map(table.find, names)), None) for part, names in _SPELLINGS.items()}
    if not (found["input"] and found["output"]):
        raise InputError(
            f"{file.path}: a judge needs the columns `input` and `output`, or `input`, `output_1` and `output_2`"
        )
    if not (found["other"] or rubric):
        raise InputError("give --rubric: a file, or a name from the library")
    judge = (Pairwise if found["other"] else LlmRubric)(rubric=rubric)
    model.prepare()
    described = description_of(judge, model)
    subject = Subject(judge.label, None, [described.identity], described.models)
    fresh = asking.bypasses_cache(store, subject)

    labelled = _labelled(table, columns, comparing=bool(found["other"]))
    drawn = sorted(map(int, draw_order(str(index) for index, case in enumerate(labelled) if case.truth)[:limit]))
    table = replace(table, rows=[table.rows[index] for index in drawn])
    rows = [_parts(row, found) for row in table.rows]

    async def grade(row: dict[str, Any]) -> Grade:
        evidence = replace(_evidence(row), judge=model, store=store, fresh=fresh)
        if isinstance(judge, Pairwise):
            return await judge.compare(evidence, as_text(row["other"]), model)
        return await grading.grade(judge, evidence)

    grades = grade_each([row for row in rows for _ in range(asking.repeats)], grade, asking.concurrency)
    cases = []
    for at, (index, row) in enumerate(zip(drawn, rows, strict=True)):
        own, human = grades[at * asking.repeats : (at + 1) * asking.repeats], labelled[index]
        case = case_of(human.id, human.truth, own, as_text(row["output"]))
        cases.append(replace(case, people=human.people, key=digest(row)))
    pairs = WIN_OR_LOSS if found["other"] else None
    return record(store, subject, cases, pairs, fresh, grouped(table, cases, columns.by), spent(grades))


def _labelled(table: Table, columns: Columns, comparing: bool) -> list[Case]:
    """With labels in the judge's own terms."""
    read = read_labels(table, columns.human, columns.threshold, bits=not comparing)
    terms = {"pass": "pass", "fail": "fail"}
    if comparing:
        sides = sides_of(table, list(read.values()), both_orders=True)
        terms = {sides.first: "win", sides.second: "loss", "tie": "tie"}
    for name, labels in read.items():
        for row, label in zip(table.rows, labels, strict=True):
            if label and label not in terms:
                raise InputError(
                    f"{row.place}: `{shorten(label, 40)}` in `{name}` is not pass or fail; for scores, give --threshold"
                )
    return human_cases(table, {name: [terms.get(each or "") for each in labels] for name, labels in read.items()})


def _parts(row: Row, found: dict[str, str | None]) -> dict[str, Any]:
    return {part: row.values.get(column) if column else None for part, column in found.items()}


def _evidence(row: dict[str, Any]) -> Evidence:
    def texts(part: str) -> tuple[str, ...]:
        value = json_or_text(row[part])
        return tuple(map(as_text, value if isinstance(value, list) else [value]))

    asked, id = as_text(row["input"]), digest(row)
    task = Task(
        id=id,
        input=asked,
        expected_output=row["expected_output"],
        context=texts("context"),
        retrieval_context=texts("retrieval_context"),
        metadata={"key_facts": list(texts("key_facts"))},
    )
    return Evidence(Trace(id, [Span("root", "answer", "task", input=asked, output=as_text(row["output"]))]), task=task)
