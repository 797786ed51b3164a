from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from assay.cli.drawing import show
from assay.cli.option_groups import with_filter
from assay.cli.output import JsonOption, StoreOption, stdout_to_stderr
from assay.harness.event_loop import run_to_end
from assay.monitor.backtest import backtest
from assay.monitor.loading import load_settings
from assay.monitor.views import backtest_view
from assay.store.database import Store
from assay.store.listing import Source, TraceFilter


@with_filter
def command(
    where: TraceFilter,
    monitor: Annotated[
        Path | None, typer.Argument(help="A monitor file. Without one, drift alone is looked for.")
    ] = None,
    source: Annotated[
        Source | None, typer.Option(help="[default: production, or with --run that run's trials]")
    ] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Nothing is stored, and no judge or webhook is called."""
    where = replace(where, source=source or ("all" if where.run else "production"))
    with stdout_to_stderr(), Store(store, existing=True) as opened:
        result = run_to_end(backtest(opened, load_settings(monitor, live=False), where))
    show(as_json, result, *backtest_view(result))
