import typer

from assay.cli.output import StoreOption
from assay.cli.reporting import Outputs, RunArgument, with_outputs
from assay.formats.run_file import resolve_run
from assay.harness.report import build_report
from assay.store.database import Store


@with_outputs
def command(
    outputs: Outputs,
    run: RunArgument = "latest",
    store: StoreOption = None,
) -> None:
    """The exit code is the run's verdict."""
    with Store(store) as opened:
        raise typer.Exit(outputs.put(opened, build_report(opened, resolve_run(opened, run))))
