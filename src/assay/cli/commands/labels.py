from pathlib import Path
from typing import Annotated

import typer

from assay.cli.calibration import people_rows
from assay.cli.drawing import print_facts, print_rows, show
from assay.cli.judging import EncodingOption, SheetOption
from assay.cli.output import JsonOption, StoreOption, print_json
from assay.config.tables import TableFile
from assay.core.values import shorten
from assay.formats.run_file import resolve_run
from assay.review.figures import reviewer_agreement
from assay.review.label_import import Import
from assay.review.queue import MAX_REVIEWS, sample_run
from assay.review.reviewing import disputed
from assay.review.sheets import write_sheet
from assay.review.triage import triage
from assay.store.database import Store
from assay.store.review import Blame, Item, Source, count_open, load_labels, open_items

command = typer.Typer()
GraderOption = Annotated[str | None, typer.Option(help="A grader's name.")]
OutputOption = Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write.")]


@command.command()
def sample(
    run: Annotated[str, typer.Argument()] = "latest",
    size: Annotated[int, typer.Option(min=1, help="How many trials, for each judge.")] = 100,
    grader: GraderOption = None,
    reviews: Annotated[int, typer.Option(min=1, max=MAX_REVIEWS, help="How many people review each.")] = 1,
    output: OutputOption = Path("labels.csv"),
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Draw a run's trials at random, into the review queue and a sheet."""
    with Store(store) as opened:
        _write(opened, sample_run(opened, resolve_run(opened, run), size, grader, reviews), output, json)


@command.command()
def export(
    source: Annotated[Source | None, typer.Option(help="Only what was queued for this reason.")] = None,
    grader: GraderOption = None,
    reviewer: Annotated[str | None, typer.Option(help="Leave out what this person has reviewed.")] = None,
    disputes: Annotated[bool, typer.Option("--disputed", help="Instead, what reviewers disagree on.")] = False,
    output: OutputOption = Path("labels.csv"),
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Write what waits in the review queue to a sheet."""
    with Store(store) as opened:
        _write(
            opened, disputed(opened, grader) if disputes else open_items(opened, reviewer, source, grader), output, json
        )


def _write(store: Store, items: list[Item], output: Path, json: bool) -> None:
    if items:
        write_sheet(store, items, output)
    written = f"Wrote {len(items)} items to {output}. Fill in `label` from the top, then run:\n"
    written += f"  assay labels import {output} --reviewer YOUR_NAME"
    result = {"items": len(items), "file": str(output) if items else None}
    show(json, result, written if items else "There is nothing to review.")


@command.command("import")
def import_(
    file: Path,
    reviewer: Annotated[str | None, typer.Option(help="Whose labels, unless a `reviewer` column says.")] = None,
    grader: GraderOption = None,
    run: Annotated[str | None, typer.Option(help="The run, where rows name a `task` and `trial`.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="The labels' column; or one for each reviewer.")] = None,
    adjudicate: Annotated[bool, typer.Option("--adjudicate", help="These labels settle disagreements.")] = False,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Read labels from a table: all of them, or none."""
    with Store(store) as opened:
        chosen = resolve_run(opened, run) if run else None
        read = Import(opened, reviewer, grader, chosen, label or ["label"], adjudicate).read(
            TableFile(file, sheet, encoding)
        )
    blank = f"; {read.blank} rows were blank" if read.blank else ""
    stored = f"Stored {read.labels} labels by {', '.join(read.reviewers)}, {read.sampled} on random draws{blank}."
    show(json, read, stored)


@command.command("list")
def list_(
    grader: GraderOption = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest to print.")] = 20,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """List people's labels, their agreement, and what still waits."""
    with Store(store) as opened:
        found = [label for label in load_labels(opened, grader) if label.origin != "judge"]
        waiting, disputes = count_open(opened), len(disputed(opened, grader))
    people = reviewer_agreement(found)
    if json:
        return print_json({"labels": found, "among_people": people, "waiting": waiting, "disputed": disputes})
    rows = [
        [
            each.trace_id,
            each.grader,
            each.reviewer,
            each.value,
            "sample" if each.sampled else each.origin,
            shorten(each.note, 40),
        ]
        for each in found[::-1][:limit]
    ]
    print_rows(["trace", "grader", "reviewer", "label", "from", "note"], rows)
    queued = ", ".join(f"{count} {source}" for source, count in waiting.items()) or "nothing"
    return print_facts([("Labels", len(found)), *people_rows(people), ("Disputed", disputes), ("Waiting", queued)])


@command.command("triage")
def triage_(
    trace: str,
    finding: Blame,
    reviewer: Annotated[str, typer.Option(help="Your name.")],
    grader: GraderOption = None,
    note: str = "",
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Say what went wrong in a trial that you have read."""
    with Store(store) as opened:
        entry, label = triage(opened, trace, reviewer, finding, grader, note)
    noted = f"Noted, with the label `{label.value}` for `{label.grader}`." if label else "Noted."
    show(json, {"triage": entry, "label": label}, noted)
