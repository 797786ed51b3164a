from pathlib import Path
from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.output import JsonOption, StoreOption
from assay.formats.importing import import_files
from assay.harness.imported import measure_run
from assay.harness.views.blocks import counted
from assay.store.database import Store


def command(
    files: Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False)],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Each file's format is recognised from its content. If any file is bad, nothing is stored."""
    with Store(store) as opened:
        imported = import_files(opened, files, measure_run)
    lines = [
        f"{file.file}: {file.format}, {''.join(f'run {id}, ' for id in file.runs)}"
        f"{counted(file.traces, 'trace')}, {counted(file.spans, 'span')}"
        for file in imported.files
    ]
    if imported.spans and not (imported.new_runs or imported.new_spans):
        lines.append("All of it was stored already.")
    lines.append(f"Next: assay report {imported.run}" if imported.run else "Next: assay traces")
    show(as_json, imported, "\n".join(lines))
