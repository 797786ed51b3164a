from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption, stdout_to_stderr
from assay.harness.graduation import FEWEST_PASSES, graduate
from assay.harness.views.blocks import Grid, counted
from assay.stats.wording import rate
from assay.store.database import Store
from assay.suites.suite import load_suite


def command(
    to: Annotated[str, typer.Option(metavar="SUITE", help="The regression suite.")],
    suite: Annotated[str, typer.Argument(help="The capability suite.")] = ".",
    task: Annotated[list[str] | None, typer.Option(help="Only tasks with this id or glob. Repeatable.")] = None,
    min_trials: Annotated[int, typer.Option(min=1, help="Stored trials needed, all of them passed.")] = FEWEST_PASSES,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would move, and change nothing.")] = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Only trials of the agent, the task and its graders as they are now count."""
    with stdout_to_stderr(), Store(store) as opened:
        result = graduate(opened, load_suite(suite), load_suite(to), task or (), min_trials, dry_run)
    blocks = [
        Grid(
            title,
            ["task", "passed", "pass rate", ""],
            [[each.task, f"{each.passed} of {each.trials}", rate(each.pass_rate), each.note] for each in standings],
        )
        for title, standings in (("Staying", result.stayed), ("Graduating", result.graduated))
    ]
    moved = f"{counted(len(result.graduated), 'task')} {'would move' if dry_run else 'moved'} to {result.file}"
    none = "No task moved. Only trials of the agent and the task as they are now count."
    show(as_json, result, *blocks, moved if result.graduated else none)
