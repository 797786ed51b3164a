from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption
from assay.harness.listing import RunLine, list_run_lines
from assay.harness.views.blocks import Grid
from assay.stats.wording import percent
from assay.store.database import Store


def command(
    suite: Annotated[str | None, typer.Option(help="Only runs of the suite with this name.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many.")] = 20,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    with Store(store) as opened:
        lines = list_run_lines(opened, suite, limit)
    grid = Grid("", ["Run", "suite", "started (UTC)", "agent", "pass rate", "trials"], [*map(_row, lines)])
    show(
        as_json, {"runs": lines}, grid if lines else "There are no runs yet. Start with `assay init`, then `assay run`."
    )


def _row(line: RunLine) -> list[str]:
    counts = line.trials
    trials = f"{counts.passed:,} of {counts.scored:,}" + (f", {counts.unscored:,} unscored" if counts.unscored else "")
    marks = [f"partial, {line.status.replace('_', ' ')}"] * line.partial + ["regrade"] * bool(line.regraded_from)
    started = line.started[:16].replace("T", " ")
    return [line.run, line.suite, started, line.agent, percent(line.pass_rate), "; ".join([trials, *marks])]
