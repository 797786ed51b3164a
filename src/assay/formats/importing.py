"""Stores what files hold. Every file is read before any is stored."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from assay.core.run import RunBundle
from assay.core.trace import Trace
from assay.formats import run_file
from assay.formats.reading import RUN_FILE, Contents, read_files
from assay.store.database import Store
from assay.store.imported_grades import add_missing_grades
from assay.store.traces import add_spans, load_traces, pages


class FileSummary(Struct):
    file: str
    format: str
    runs: list[str]
    traces: int
    spans: int


class Imported(Struct):
    """`run` is the last of `runs`. `traces` and `spans` count what the files hold, whether it was known or not."""

    run: str | None = None
    runs: list[str] = []
    traces: int = 0
    spans: int = 0
    new_runs: int = 0
    new_spans: int = 0
    files: list[FileSummary] = []


def _with_news(store: Store, contents: Contents) -> Iterator[Trace]:
    """A stored trace is not replaced by another format's copy of itself. ATIF has no span ids to compare."""
    for page in pages(each.trace for each in contents.traces):
        stored = load_traces(store, [trace.id for trace in page])
        for trace in page:
            if trace.id not in stored:
                yield trace
            elif contents.format != "ATIF":
                known = stored[trace.id].by_id
                if any(span.id not in known or span.end_ns > known[span.id].end_ns for span in trace.received):
                    yield trace


def import_files(store: Store, paths: Sequence[Path], measure: Callable[[RunBundle], None] | None = None) -> Imported:
    """`measure` fills in the measures of another tool's trials."""
    imported = Imported()
    span_ids: set[tuple[str, str]] = set()
    files = read_files(paths)
    if measure:
        for bundle in (run for contents in files if contents.format != RUN_FILE for run in contents.runs):
            measure(bundle)
    for contents in files:
        run_ids = []
        for bundle in contents.runs:
            run, new = run_file.store_run(store, bundle, latest=True)
            run_ids.append(run.id)
            imported.new_runs += new
            imported.new_spans += new * sum(len(trial.trace.spans) for trial in bundle.trials)
        imported.new_spans += add_spans(store, list(_with_news(store, contents)))
        add_missing_grades(store, {each.trace.id: each.grades for each in contents.traces if each.grades})
        held = {(trace.id, span.id) for trace in contents.every_trace() for span in trace.spans}
        span_ids |= held
        traces = len({trace_id for trace_id, _ in held})
        imported.files.append(FileSummary(str(contents.path), contents.format, run_ids, traces, len(held)))
        imported.runs += [run_id for run_id in run_ids if run_id not in imported.runs]
        imported.run = run_ids[-1] if run_ids else imported.run
    imported.traces, imported.spans = len({trace_id for trace_id, _ in span_ids}), len(span_ids)
    return imported
