"""Stored traces and trials as files and data frames."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from assay.core.errors import InputError, import_extra
from assay.formats import atif_writer, otlp_writer, rows
from assay.formats.files import STANDARD_OUTPUT, replacing
from assay.formats.records import Graded, Json
from assay.formats.run_file import SUFFIX, resolve_run, write_run_file
from assay.store.database import Store
from assay.store.filters import read_filter
from assay.store.listing import EVERY_TRACE, TraceFilter, iter_summaries
from assay.store.runs import iter_results, list_runs, load_grades
from assay.store.summary import TraceSummary
from assay.store.traces import load_traces, pages

if TYPE_CHECKING:
    import pandas

Format = Literal["run", "jsonl", "csv", "otlp", "atif"]

EXTENSIONS: dict[Format, str] = {"otlp": ".otlp.jsonl", "atif": ".atif.jsonl", "jsonl": ".jsonl", "csv": ".csv"}
_NOT_WRITTEN = (".xlsx", ".xls", ".tsv", ".parquet", ".html", ".md", ".xml")
_LINES: dict[Format, Callable[[Graded], Json]] = {
    "jsonl": rows.whole_row,
    "otlp": otlp_writer.request_json,
    "atif": atif_writer.trajectory,
}


class Exported(Struct):
    """`to` is a file, or the host that the traces were sent to."""

    run: str | None
    traces: int
    format: Format
    to: str


def export(store: Store, where: TraceFilter, path: Path | None = None, kind: Format | None = None) -> Exported:
    """`where.run` is any reference to a run."""
    filtered = replace(where, run=None) != EVERY_TRACE
    kind = kind or (path and format_of(path)) or ("jsonl" if filtered else "run")
    if kind != "run":
        where = with_run_id(store, where)
        path = path or Path(f"{where.run or 'traces'}{EXTENSIONS[kind]}")
        return Exported(where.run, write_traces(matching(store, where), path, kind), kind, str(path))
    if filtered:
        raise InputError("a run file holds a whole run, so it takes no filter; choose another --format")
    if not (where.run or list_runs(store, limit=1)):
        raise InputError("this store has no run; for its traces, choose a --format: jsonl, csv, otlp or atif")
    found = resolve_run(store, where.run or "latest")
    path = path or Path(found.id + SUFFIX)
    return Exported(found.id, write_run_file(store, found, path), kind, str(path))


def with_run_id(store: Store, where: TraceFilter) -> TraceFilter:
    return replace(where, run=resolve_run(store, where.run).id) if where.run else where


def format_of(path: Path) -> Format | None:
    """The format that a file's name asks for, if any."""
    parts = path.name.lower().replace(".ndjson", ".jsonl").split(".")[1:]
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            f"{path}: {path.suffix} files are not written; use .csv, .jsonl or {SUFFIX}, or see `assay report`"
        )
    return next((name for name in EXTENSIONS if name in parts), None)


def with_grades(store: Store, summaries: Iterable[TraceSummary], run_id: str | None = None) -> Iterator[Graded]:
    """A trial has the grades that `run_id` gave it, or else those of the run that made it."""
    for graded_in, together in groupby(summaries, lambda summary: run_id or summary.run_id):
        for ids in pages((summary.id for summary in together), 50):
            grades = load_grades(store, graded_in, ids)
            yield from (Graded(trace, grades[trace.id]) for trace in load_traces(store, ids).values())


def matching(store: Store, where: TraceFilter) -> Iterator[Graded]:
    """Oldest first."""
    results = {result.trace_id: result for result in iter_results(store, where.run)} if where.run else {}
    for graded in with_grades(store, chain.from_iterable(iter_summaries(store, where)), where.run):
        yield replace(graded, result=results.get(graded.trace.id))


def write_traces(traces: Iterable[Graded], path: Path, kind: Format) -> int:
    """Returns how many it wrote. ATIF has one trajectory a file, so for it the path may be a folder."""
    if kind == "atif" and path != STANDARD_OUTPUT and (path.is_dir() or not (path.suffix or path.exists())):
        return sum(write_traces([each], path / f"{quote(each.trace.id, safe='')}.json", kind) for each in traces)
    count = 0
    with replacing(path, path.suffix == ".gz") as file:
        if kind == "csv":
            return rows.write_csv(traces, file)
        for graded in traces:
            file.write(msgspec.json.encode(_LINES[kind](graded)) + b"\n")
            count += 1
    return count


def frame(run: str | Path | None = None, *, store: str | Path | None = None, **filters: Any) -> "pandas.DataFrame":
    """A row for each trial of `run` or, with none, for each stored trace. `filters` are as in `assay traces`."""
    library = import_extra("pandas", "frames")
    with Store(store) as opened:
        where = with_run_id(opened, read_filter(run=str(run) if run else None, **filters))
        table = library.DataFrame(map(rows.flat_row, matching(opened, where)))
    if len(table):
        table["start"] = library.to_datetime(table["start"], utc=True, format="ISO8601")
    return cast("pandas.DataFrame", table)
