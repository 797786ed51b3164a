import getpass
from collections.abc import Callable
from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption
from assay.monitor import alerting, views
from assay.monitor.alert import Action
from assay.store.database import Store

command = typer.Typer(invoke_without_command=True)
AlertId = Annotated[str, typer.Argument(help="An id or a unique prefix.")]


@command.callback()
def listing(
    context: typer.Context,
    closed: Annotated[bool, typer.Option("--closed", help="Resolved and accepted alerts too.")] = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    if context.invoked_subcommand:
        if store or as_json:
            raise typer.BadParameter(f"options go after `{context.invoked_subcommand}`")
        return
    with Store(store, existing=True) as opened:
        found = alerting.list_alerts(opened, closed)
    show(as_json, {"alerts": found}, views.alert_list(found) if found else "There are no alerts.")


command.command("list", help="List alerts, newest first. This is the default.")(listing)


@command.command("show")
def print_alert(alert: AlertId, as_json: JsonOption = False, store: StoreOption = None) -> None:
    """Print an alert and what has been done about it."""
    with Store(store, existing=True) as opened:
        found = alerting.find_alert(opened, alert)
        entries = alerting.audit_trail(opened, found.id)
    show(as_json, {"alert": found, "entries": entries}, views.alert_list([found]), views.trail(entries))


@command.command()
def log(
    limit: Annotated[int, typer.Option(min=0, max=10**6)] = 50, as_json: JsonOption = False, store: StoreOption = None
) -> None:
    """Print the audit trail of alerts and overrides, newest first."""
    with Store(store, existing=True) as opened:
        entries = alerting.audit_trail(opened, limit=limit)
    show(as_json, {"entries": entries}, views.trail(entries))


def _acting(action: Action) -> Callable[..., None]:
    def act(
        alert: AlertId,
        note: Annotated[str, typer.Option(help="For the audit trail.")] = "",
        as_json: JsonOption = False,
        store: StoreOption = None,
    ) -> None:
        with Store(store, existing=True) as opened:
            done = alerting.act(opened, alert, action, getpass.getuser(), note)
        show(as_json, done, f"The alert {done.id} is {done.state}.")

    return act


command.command("acknowledge", help="Say that someone is on it.")(_acting("acknowledge"))
command.command("resolve", help="Say that it is fixed. The old baseline holds, so it comes back if it is not.")(
    _acting("resolve")
)
command.command("accept", help="Take a drift as the new normal.")(_acting("accept"))
