from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from assay.cli.calibration import show_calibration
from assay.cli.judging import BaseUrlOption, ConcurrencyOption, EncodingOption, SheetOption, chosen_model, chosen_rubric
from assay.cli.output import JsonOption, StoreOption, print_json
from assay.config.tables import TableFile
from assay.core.errors import InputError
from assay.formats.run_file import resolve_run
from assay.review.calibration import Asking, Calibration
from assay.review.from_store import calibrate_grader
from assay.review.from_table import Columns, calibrate_table
from assay.review.trying import try_judge
from assay.store.database import Store
from assay.suites.suite import load_suite


def command(
    file: Annotated[Path | None, typer.Argument(help="A CSV, Excel, JSON or JSON Lines table.")] = None,
    human: Annotated[list[str] | None, typer.Option(help="The column of people's labels; repeat for each.")] = None,
    judge: Annotated[str | None, typer.Option(help="The column of the judge's verdicts.")] = None,
    swapped: Annotated[str | None, typer.Option(help="For pairs: the column of winners in the other order.")] = None,
    length: Annotated[list[str] | None, typer.Option(help="The column of answers or lengths; two for pairs.")] = None,
    by: Annotated[list[str] | None, typer.Option(help="Also give figures for each value of this column.")] = None,
    threshold: Annotated[float | None, typer.Option(help="A score that reaches this is a pass.")] = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    model: Annotated[str | None, typer.Option(help="Ask this model (provider/name) about the table's rows.")] = None,
    base_url: BaseUrlOption = None,
    rubric: Annotated[str | None, typer.Option(help="With --model: a file, or a name from the library.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="With --model: judge only this many random rows.")] = None,
    grader: Annotated[str | None, typer.Option(help="Measure this grader against the stored labels.")] = None,
    run: Annotated[str | None, typer.Option(help="With --grader: a run that has it. [default: the newest]")] = None,
    suite: Annotated[Path | None, typer.Option(help="With --grader: the suite that defines it.")] = None,
    fresh: Annotated[
        bool | None, typer.Option("--fresh/--reuse", help="Ask again, or not. [default: if calibrated before]")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=20, help="Ask this often, to measure the judge's variance.")] = 1,
    concurrency: ConcurrencyOption = 8,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Give a table with --human and --judge, a table with --human and --model, or --grader."""
    columns = Columns(human or [], judge, swapped, length or [], by or [], threshold)
    asking = Asking(fresh, repeats, concurrency)
    if grader and not (file or human or judge or model or rubric or by):
        with Store(store) as opened:
            chosen = resolve_run(opened, run) if run else None
            made = calibrate_grader(opened, grader, chosen, load_suite(suite) if suite else None, asking)
    elif file and human and model and not (judge or grader):
        with Store(store) as opened:
            asked = chosen_rubric(rubric), chosen_model(model, base_url)
            made = try_judge(opened, TableFile(file, sheet, encoding), columns, *asked, asking, limit)
    elif file and human and (judge or (human[1:] and not swapped)) and not (grader or model or rubric or limit):
        made = calibrate_table(TableFile(file, sheet, encoding), columns)
    else:
        raise InputError(
            "give one of: FILE --human COLUMN --judge COLUMN; FILE --human COLUMN --model MODEL --rubric RUBRIC; "
            "FILE with several --human; --grader NAME"
        )
    _print(made) if json else show_calibration(made)


def _print(made: Calibration) -> None:
    rest = {name: value for name, value in asdict(made).items() if name not in ("figures", "verdicts", "created_ns")}
    print_json(asdict(made.figures) | rest)
