from typing import Annotated

import typer

from assay.cli.output import StoreOption, stdout_to_stderr
from assay.cli.progress import leave
from assay.cli.reporting import AllowEnvOption, AllowNetworkOption, Outputs, RunArgument, with_outputs
from assay.harness import api
from assay.store.database import Store


@with_outputs
def command(
    outputs: Outputs,
    run: RunArgument = "latest",
    suite: Annotated[str | None, typer.Argument(help="The suite whose graders to use. [default: the run's]")] = None,
    allow_network: AllowNetworkOption = False,
    allow_env: AllowEnvOption = None,
    store: StoreOption = None,
) -> None:
    """The result is a new run over the same traces; the first run stays as it was."""
    with stdout_to_stderr():
        report = api.regrade(run, suite, store=store, allow_network=allow_network, allow_env=allow_env or ())
    with Store(store) as opened:
        code = outputs.put(opened, report)
    leave(code)
