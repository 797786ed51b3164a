from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption
from assay.core.errors import InputError
from assay.harness.views.blocks import counted
from assay.store import erasure
from assay.store.copying import copy_store
from assay.store.database import Store
from assay.store.filters import moment_ns
from assay.store.runs import find_run

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only count what would be deleted.")]

command = typer.Typer()


@command.command()
def backup(
    folder: Annotated[str, typer.Argument(help="A new folder. It will be a store itself.")],
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Copy the store as it is at one moment, even while it is in use."""
    _copy(store, folder, as_json, "To read or restore it, give that folder as --store.")


@command.command()
def move(
    target: Annotated[str, typer.Argument(help="The URL of an empty PostgreSQL database, or a new folder.")],
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Copy everything into another store. Stop servers first; the old store is left as it is."""
    _copy(store, target, as_json, "Set ASSAY_STORE to use it.")


def _copy(source: str | None, target: str, as_json: bool, advice: str) -> None:
    if not target:
        raise InputError("name the folder or URL to copy into")
    with Store(source, existing=True) as old, Store(target) as new:
        rows = copy_store(old, new)
    show(as_json, {"store": new.name, "rows": rows}, f"Copied {sum(rows.values()):,} rows to {new.name}. {advice}")


@command.command()
def prune(
    older_than: Annotated[str, typer.Option(help="An age, such as 30d, or a date.")],
    dry_run: DryRun = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Delete old production traces. Runs, and traces that people have labelled, stay."""
    before_ns = moment_ns(older_than)
    with Store(store, existing=True) as opened:
        _report(erasure.prune(opened, before_ns, dry_run), dry_run, as_json)


@command.command()
def delete(
    user: Annotated[str | None, typer.Option(help="This user's traces and conversations.")] = None,
    conversation: Annotated[str | None, typer.Option(help="This conversation's traces.")] = None,
    trace: Annotated[str | None, typer.Option(help="The trace with this whole id.")] = None,
    run: Annotated[str | None, typer.Option(help="This run and its trials.")] = None,
    dry_run: DryRun = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Delete traces for good, with their grades, labels and all else that quotes them."""
    if sum(map(bool, (user, conversation, trace, run))) != 1:
        raise InputError("give exactly one of --user, --conversation, --trace and --run")
    with Store(store, existing=True) as opened:
        if run:
            erased = erasure.erase_run(opened, find_run(opened, run).id, dry_run)
        else:
            erased = erasure.erase(opened, user, conversation, trace, dry_run)
    _report(erased, dry_run, as_json)


def _report(erased: erasure.Erased, dry_run: bool, as_json: bool) -> None:
    lines = [f"{'Would delete' if dry_run else 'Deleted'} {counted(erased.traces, 'trace')}."]
    lines += [f"Run {run} has matching trials. To delete it: assay store delete --run {run}" for run in erased.in_runs]
    show(as_json, erased, "\n".join(lines))
