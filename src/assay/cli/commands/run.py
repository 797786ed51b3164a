import contextlib
from typing import Annotated

import typer

from assay.cli.output import StoreOption, stdout_to_stderr
from assay.cli.progress import leave, showing_progress
from assay.cli.reporting import AllowEnvOption, AllowNetworkOption, MarginOption, Outputs, with_outputs
from assay.harness.api import as_suite, finish
from assay.harness.event_loop import run_to_end
from assay.harness.options import Options
from assay.harness.runner import Runner
from assay.store.database import Store


@with_outputs
def command(
    outputs: Outputs,
    suite: Annotated[str | None, typer.Argument(help="A suite file, or its folder. [default: this folder]")] = None,
    agent: Annotated[str | None, typer.Option(help="file.py:function, provider/model, a command, or a type.")] = None,
    model: Annotated[str | None, typer.Option(help="Give the suite's agent another model.")] = None,
    trials: Annotated[int | None, typer.Option(help="Trials for each task.")] = None,
    concurrency: Annotated[int | None, typer.Option(help="Trials at once. [default: 8]")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds for each trial.")] = None,
    budget: Annotated[float | None, typer.Option(help="Stop once this many US dollars are spent.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Only tasks with this id or glob. Repeatable.")] = None,
    intent: Annotated[list[str] | None, typer.Option(help="Only tasks with this intent. Repeatable.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only tasks with this tag. Repeatable.")] = None,
    limit: Annotated[int | None, typer.Option(help="Only the first so many tasks.")] = None,
    drafts: Annotated[bool, typer.Option("--drafts", help="Also run draft tasks.")] = False,
    resume: Annotated[str | None, typer.Option(metavar="RUN", help="Run what RUN lacks; retry its errors.")] = None,
    against: Annotated[str | None, typer.Option(metavar="RUN", help="Compare with RUN; stop once decided.")] = None,
    margin: MarginOption = None,
    full: Annotated[bool, typer.Option("--full", help="With --against, run every trial.")] = False,
    seed: Annotated[int | None, typer.Option(help="With --against, fix the order of tasks.")] = None,
    workers: Annotated[int | None, typer.Option(help="Run trials in this many processes.")] = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run trials on a Dask cluster.")] = None,
    allow_network: AllowNetworkOption = False,
    allow_env: AllowEnvOption = None,
    store: StoreOption = None,
) -> None:
    """Ctrl-C stops it cleanly: finished trials are kept, and --resume runs the rest."""
    options = Options.checked(
        agent=agent,
        agent_settings={"model": model} if model else None,
        trials=trials,
        concurrency=concurrency,
        timeout=timeout,
        budget=budget,
        tasks=task,
        intents=intent,
        tags=tag,
        limit=limit,
        drafts=drafts,
        resume=resume,
        against=against,
        margin=margin,
        stop_early=not full,
        seed=seed,
        workers=workers,
        cluster=cluster,
        allow_network=allow_network,
        allow_env=allow_env,
    )
    with stdout_to_stderr():
        loaded = as_suite(suite or (None if resume else "."))
        opened = Store(store)
        runner = Runner(loaded, opened, options)
        with showing_progress() as on_start, contextlib.suppress(KeyboardInterrupt):
            run_to_end(runner.run(on_start))
        run = runner.record
        del runner, loaded  # the tasks need not stay in memory beside the report
        report = finish(opened, run)
    with opened:
        code = outputs.put(opened, report)
    leave(code)
