import getpass
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from assay.cli.drawing import show
from assay.cli.option_groups import with_filter
from assay.cli.output import JsonOption, StoreOption
from assay.harness.views.blocks import Grid
from assay.monitor import coverage, experiments, inbox, overview, status, views
from assay.monitor.series import time_span
from assay.store.database import Store
from assay.store.filters import duration_seconds
from assay.store.listing import TraceFilter
from assay.store.traces import find_trace
from assay.suites.suite import load_suite

command = typer.Typer()
Agent = Annotated[str, typer.Option(help="[default: every agent]")]
Intent = Annotated[str, typer.Option(help="[default: the whole agent]")]


@command.command()
def rules(as_json: JsonOption = False, store: StoreOption = None) -> None:
    """Print each rule's counts, each line's reading, the judges' spending and the backlog."""
    with Store(store, existing=True) as opened:
        now = overview.overview(opened)
    show(as_json, now, *views.overview_view(now))


@command.command("status")
def print_status(
    agent: Agent = "", intent: Intent = "", as_json: JsonOption = False, store: StoreOption = None
) -> None:
    """Print what an agent is told when it asks whether to go on serving."""
    with Store(store, existing=True) as opened:
        found = status.standing(opened, agent, intent)
    rows = [[mark.agent, mark.intent, mark.status, mark.reason] for mark in found.marks]
    show(as_json, found, found.status, Grid("", ["Agent", "intent", "marked", "why"], rows))


@command.command()
def override(
    to: Annotated[
        Literal["ok", "degraded", "suspended", "none"], typer.Argument(help="`none` lets the lines decide again.")
    ],
    reason: Annotated[str, typer.Option(help="For the audit trail.")],
    agent: Agent = "",
    intent: Intent = "",
    lasting: Annotated[str | None, typer.Option("--for", help="Such as 2h. [default: until removed]")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Set a status, whatever the stop lines say."""
    seconds = duration_seconds(lasting) if lasting else None
    with Store(store, existing=True) as opened:
        status.override(opened, agent, intent, None if to == "none" else to, reason, getpass.getuser(), seconds)
        if (agent or intent) and not time_span(opened, TraceFilter(agent=agent or None, intent=intent or None)):
            print("The monitor has seen no trace with this agent and intent; check the spelling.", file=sys.stderr)
    print_status(agent, intent, as_json, store)


@command.command("inbox")
def print_inbox(
    dismiss: Annotated[list[str] | None, typer.Option(help="First take this trace out.")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """List traces with negative feedback, grouped by likeness: the candidates for `assay promote`."""
    with Store(store, existing=True) as opened:
        if dismiss:
            inbox.take_out(opened, [find_trace(opened, prefix).id for prefix in dismiss], "dismissed")
        found = inbox.inbox(opened)
    show(as_json, found, *views.inbox_view(found))


@command.command("coverage")
@with_filter
def print_coverage(where: TraceFilter, suite: Path, as_json: JsonOption = False, store: StoreOption = None) -> None:
    """List what users ask that the suite has no task for."""
    with Store(store, existing=True) as opened:
        found = coverage.coverage(opened, load_suite(suite), where)
    show(as_json, found, *views.coverage_view(found))


@command.command()
def experiment(
    name: Annotated[str | None, typer.Argument(help="[default: list them]")] = None,
    signal: Annotated[list[str] | None, typer.Option(help="Only this signal.")] = None,
    control: Annotated[str | None, typer.Option(help="[default: the first variant]")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Compare the variants of an A/B test. The intervals hold however often you look."""
    with Store(store, existing=True) as opened:
        if name is None:
            names = experiments.experiment_names(opened)
            show(as_json, {"experiments": names}, "\n".join(names) or "There are none.")
            return
        found = experiments.experiment(opened, name, signal or (), control)
    show(as_json, found, *views.experiment_view(found))
