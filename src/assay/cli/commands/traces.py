from typing import Annotated

import typer

from assay.cli.drawing import print_blocks
from assay.cli.option_groups import with_filter
from assay.cli.output import JsonOption, StoreOption, print_json
from assay.core.times import moment
from assay.core.values import shorten
from assay.harness.views.blocks import Grid, Lines, counted
from assay.store.database import Store
from assay.store.listing import EVERY_TRACE, TraceFilter, list_traces, restore_whole_texts
from assay.store.summary import TraceSummary

_HEADINGS = ["Trace", "from", "started (UTC)", "intent", "spans", "tokens", "time", "problems", "input", "output"]


@with_filter
def command(
    where: TraceFilter,
    limit: Annotated[int, typer.Option(min=0, help="How many, newest first.")] = 20,
    offset: Annotated[int, typer.Option(min=0, help="How many to skip.")] = 0,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    with Store(store) as opened:
        page = list_traces(opened, where, limit, offset)
        if as_json:
            restore_whole_texts(opened, page.traces)
            return print_json(page)
    if not page.total:
        hint = "There are no traces yet. They come from `assay run`, `assay import` and `assay serve`."
        return print_blocks([Lines("", [hint if where == EVERY_TRACE else "No trace matches."])])
    shown = f"{len(page.traces):,} of {counted(page.total, 'trace')}, with {counted(page.spans, 'span')} in all."
    width = 12 if len({trace.id[:12] for trace in page.traces}) == len(page.traces) else None
    grid = Grid("", _HEADINGS, [[trace.id[:width], *_cells(trace)] for trace in page.traces])
    return print_blocks([grid, Lines("", [f"{shown} `assay show TRACE` prints one."])])


def _cells(trace: TraceSummary) -> list[str]:
    problems = {
        "failed": trace.failed,
        f"{trace.failed_steps} failed step{'s' * (trace.failed_steps > 1)}": trace.failed_steps,
        "thumbs down": trace.negative_feedback,
        "no root span": not trace.has_root,
    }
    tokens = trace.input_tokens + trace.output_tokens
    return [
        f"run {trace.run_id[:8]}" if trace.run_id else "production",
        f"{moment(trace.start_ns):%Y-%m-%d %H:%M}" if trace.start_ns else "",
        shorten(trace.intent, 20),
        f"{trace.spans:,}",
        f"{tokens:,}" if tokens else "",
        f"{trace.seconds:.1f} s" if trace.seconds else "",
        ", ".join(text for text, present in problems.items() if present),
        shorten(trace.input, 32),
        shorten(trace.output, 32),
    ]
