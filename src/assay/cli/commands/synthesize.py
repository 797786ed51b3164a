from pathlib import Path
from typing import Annotated

import typer

from assay.cli.drawing import show
from assay.cli.judging import BaseUrlOption, chosen_model
from assay.cli.output import JsonOption, stdout_to_stderr
from assay.config.files import read_text, suffix
from assay.core.errors import InputError
from assay.core.values import shorten
from assay.harness.event_loop import run_to_end
from assay.harness.views.blocks import Block, Grid, Lines, counted, figure
from assay.suites.sources import YAML_SUFFIXES
from assay.suites.suite import load_suite
from assay.suites.synthesis.briefs import briefs_for_gaps, briefs_for_problems
from assay.suites.synthesis.drafting import MOST_DRAFTS, Drafter, Synthesis
from assay.suites.synthesis.tickets import read_problems


def command(
    suite: Annotated[str, typer.Argument(help="The suite to draft tasks for.")] = ".",
    count: Annotated[int, typer.Option(min=1, max=MOST_DRAFTS, help="How many to ask for.")] = 10,
    model: Annotated[str | None, typer.Option(help="provider/model. [default: the suite's judge]")] = None,
    base_url: BaseUrlOption = None,
    intent: Annotated[str | None, typer.Option(help="Only for this intent, which may be new.")] = None,
    describe: Annotated[str | None, typer.Option(metavar="TEXT", help="What the agent is for.")] = None,
    document: Annotated[list[Path] | None, typer.Option(help="A text file, such as a policy. Repeatable.")] = None,
    tickets: Annotated[Path | None, typer.Option(help="Bug reports or tickets, as CSV, Excel or JSON.")] = None,
    text_column: Annotated[str | None, typer.Option(help="The column with a ticket's words.")] = None,
    user_column: Annotated[str | None, typer.Option(help="The column that tells users apart.")] = None,
    encoding: Annotated[str, typer.Option(help="Of the tickets and documents.")] = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Drafts go into drafts/ beside the suite, and count in no run until you remove their `draft: true`."""
    with stdout_to_stderr():
        loaded = load_suite(suite)
        if not (loaded.path and suffix(loaded.path) in YAML_SUFFIXES):
            raise InputError(f"{suite} is not a suite's YAML file, so no task can be added to it")
        writer = chosen_model(model, base_url) if model else loaded.judge
        if writer is None:
            raise InputError("name a model to write the drafts: give --model, or set the suite's `judge`")
        documents = [read_text(path, encoding=encoding) for path in document or ()]
        if tickets:
            problems = read_problems(tickets, text_column, user_column, encoding)
            briefs = briefs_for_problems(problems[:count], intent, documents)
        elif documents or describe or loaded.description or any(not task.held_out for task in loaded.tasks):
            briefs = briefs_for_gaps(loaded, count, intent, documents)
        else:
            raise InputError("there is nothing to draft from; give --describe, --document or --tickets")
        result = run_to_end(Drafter(loaded, writer, describe).draft(briefs))
    show(as_json, result, *_blocks(result, "users" if tickets else "intent"))
    raise typer.Exit(0 if result.drafts else 1)


def _blocks(result: Synthesis, column: str) -> list[Block]:
    rows = [
        [each["id"], str((each | each["metadata"]).get(column, "")), each["coverage"], shorten(each["input"], 70)]
        for each in result.drafts
    ]
    cost = f", for {figure('cost', result.cost)}" if result.cost else ""
    written = [f"{counted(len(rows), 'draft')} in {result.file}{cost}", "Next: read them, and run assay check --drafts"]
    return [
        Grid("", ["task", column, "coverage", "input"], rows),
        Lines("Not kept", result.rejected),
        Lines("", written if rows else ["No draft was written."]),
    ]
