from pathlib import Path
from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption
from assay.core.personal import PersonalData
from assay.harness.views.blocks import Lines
from assay.monitor.promote import CAUTION, promote
from assay.store.database import Store
from assay.store.traces import find_trace


def command(
    trace: Annotated[str, typer.Argument(help="An id or a unique prefix.")],
    to: Annotated[Path, typer.Option(help="The suite: its file or its folder.")],
    task_id: Annotated[str | None, typer.Option("--id", help="The new task's id.")] = None,
    mask: Annotated[list[str] | None, typer.Option(help="A regular expression for more personal data.")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """The task holds the trace's input, its tool results for replay, and draft graders. Personal data is masked."""
    with Store(store) as opened:
        done = promote(opened, find_trace(opened, trace), to, PersonalData(patterns=mask or ()), task_id)
    drafts = [f"{grader['type']}: {why}" for grader, why in zip(done.graders, done.why, strict=False)]
    written = Lines("", [f"Wrote the task {done.task} to {done.file}.", CAUTION, *done.why[len(drafts) :]])
    show(as_json, done, written, Lines("Draft graders", drafts))
