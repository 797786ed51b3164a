from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from assay.cli.option_groups import with_filter
from assay.cli.output import JsonOption, StoreOption, print_json, say
from assay.core.errors import InputError
from assay.formats import exporting
from assay.formats.files import STANDARD_OUTPUT
from assay.harness.views.blocks import counted
from assay.store.database import Store
from assay.store.listing import TraceFilter


@with_filter
def command(
    where: TraceFilter,
    named: Annotated[str | None, typer.Argument(metavar="RUN", help="An id, a prefix, `latest` or a file.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file; - for standard output.")] = None,
    kind: Annotated[exporting.Format | None, typer.Option("--format", help="[default: by the file's name]")] = None,
    to: Annotated[
        str | None, typer.Option(help="Send to langfuse, phoenix, langsmith, braintrust or an OTLP address.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """The default is the latest run as a run file. In any other format, it is all the traces that match."""
    where = replace(where, run=named or where.run)
    if to and (output or kind):
        raise InputError("--to sends traces and writes no file, so it does not go with --output or --format")
    if as_json and output == STANDARD_OUTPUT:
        raise InputError("--json and `--output -` both want standard output; name a file")
    with Store(store) as opened:
        if to is not None:
            from assay.formats.forwarding import forward

            done = forward(opened, where, to)
        else:
            try:
                done = exporting.export(opened, where, output, kind)
            except BrokenPipeError:
                raise typer.Exit from None
    if as_json:
        print_json(done)
    else:
        what = counted(done.traces, "trial" if done.run else "trace")
        text = f"{'Sent' if to else 'Wrote'} {what}{f' of run {done.run}' if done.run else ''} to {done.to}"
        say(text, stderr=output == STANDARD_OUTPUT)
