"""Traces as rows: whole in JSON Lines, which can be imported again, and flat for CSV and data frames."""

import csv
import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
from msgspec import Struct

from assay.core.grade import Grade
from assay.core.span import Span
from assay.core.times import iso_time
from assay.core.trace import Trace
from assay.formats.records import Graded, Json

VERSION = 1
_LABELS = "agent", "intent", "conversation", "user", "version"
_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


class _Line(Struct):
    assay_trace: int
    id: str
    spans: list[Span]
    grades: list[Grade] = []


def recognises(record: Json) -> bool:
    return "assay_trace" in record


def read(records: list[Json]) -> Iterator[Graded]:
    if records[0]["assay_trace"] > VERSION:
        raise ValueError(f"a newer Assay wrote it (version {records[0]['assay_trace']}, not {VERSION}); upgrade")
    return (Graded(Trace(line.id, line.spans), line.grades) for line in msgspec.convert(records, list[_Line]))


def _summary(graded: Graded) -> Json:
    trace, result = graded.trace, graded.result
    row: Json = {"id": trace.id}
    if result:
        row |= {"task": result.task_id, "trial": result.index, "verdict": result.verdict, "score": result.score}
        row |= {"reason": result.reason, "stop": result.stop}
    return row | {
        "start": iso_time(trace.start_ns),
        "seconds": trace.seconds if trace.start_ns else None,
        "input": trace.input,
        "output": trace.output,
        "error": trace.root.error if trace.root else None,
        **{name: trace.labels.get(name) for name in _LABELS},
        "model": next((span.model for span in reversed(trace.model_calls) if span.model), None),
        "model_calls": len(trace.model_calls),
        "tool_calls": len(trace.tool_calls),
        "input_tokens": trace.usage.input_tokens if trace.usage.total_tokens else None,
        "output_tokens": trace.usage.output_tokens if trace.usage.total_tokens else None,
        "cost": trace.usage.cost,
    }


def whole_row(graded: Graded) -> Json:
    return {"assay_trace": VERSION, **_summary(graded), "grades": graded.grades, "spans": graded.trace.received}


def flat_row(graded: Graded) -> Json:
    """Each grader has a column for its verdict and one for its score."""
    row = _summary(graded) | {"spans": len(graded.trace.spans)}
    for name, grade in named_grades(graded.grades).items():
        row |= {f"verdict.{name}": grade.verdict, f"score.{name}": grade.score}
    return row


def named_grades(grades: Iterable[Grade]) -> dict[str, Grade]:
    """A second grader of the same name is `name#2`."""
    seen: Counter[str] = Counter()
    named = {}
    for grade in grades:
        seen[grade.grader] += 1
        named[grade.grader if seen[grade.grader] == 1 else f"{grade.grader}#{seen[grade.grader]}"] = grade
    return named


def spreadsheet_cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and (value.lstrip().startswith(_STARTS_A_FORMULA) or value.startswith(("\t", "\r")))
    return f"'{value}" if risky else value


def write_csv(traces: Iterable[Graded], file: IO[bytes]) -> int:
    """The graders' columns are known only at the end, so the rows wait on disk. Excel needs the byte-order mark."""
    columns: Json = {"id": None}
    count = 0
    with tempfile.TemporaryFile() as waiting:
        for row in map(flat_row, traces):
            columns |= row
            count += 1
            waiting.write(msgspec.json.encode(row) + b"\n")
        waiting.seek(0)
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        # Quotes keep a cell whole where the spreadsheet expects semicolons, so no part of it can start a formula.
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(columns)
        for row in map(msgspec.json.decode, waiting):
            writer.writerow(spreadsheet_cell(row.get(column)) for column in columns)
        text.detach()
    return count
