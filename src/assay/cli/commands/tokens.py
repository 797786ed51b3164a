import json
from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption
from assay.core.times import moment
from assay.harness.views.blocks import Grid
from assay.store.database import Store
from assay.store.tokens import Role, create_token, revoke_token, tokens_by_hash

command = typer.Typer()


@command.command()
def create(
    name: Annotated[str, typer.Argument(help="The person or service that will hold it.")],
    role: Annotated[Role, typer.Option(help="ingest sends traces; review reads and labels; admin does all.")],
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Print a new token. From then on, the server needs one with every request."""
    with Store(store) as opened:
        secret = create_token(opened, name, role)
    # Past the usual printers, which would mask it.
    typer.echo(json.dumps({"name": name, "role": role, "token": secret}) if as_json else secret)
    typer.echo("Keep it now: only its hash is stored. Send it as `Authorization: Bearer TOKEN`.", err=True)


@command.command("list")
def list_tokens(as_json: JsonOption = False, store: StoreOption = None) -> None:
    """List the tokens' names and roles."""
    with Store(store) as opened:
        found = list(tokens_by_hash(opened).values())
    rows = [[each.name, each.role, f"{moment(each.created_ns):%Y-%m-%d}"] for each in found]
    none = "There are no tokens, so the server answers only to this machine."
    show(as_json, {"tokens": found}, Grid("", ["Name", "role", "created"], rows) if rows else none)


@command.command()
def revoke(name: str, store: StoreOption = None) -> None:
    """Stop a token from working. Running servers notice within a second."""
    with Store(store) as opened:
        revoke_token(opened, name)
    typer.echo(f"Revoked {name}.")
