"""The ways in which `run`, `report` and `regrade` put out a report."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from assay.cli.drawing import print_blocks
from assay.cli.option_groups import with_group
from assay.cli.output import EXIT_CODES, JsonOption, print_json
from assay.core.errors import InputError
from assay.harness.report import Report
from assay.harness.views.blocks import Block
from assay.harness.views.markdown import markdown
from assay.harness.views.report import report_blocks
from assay.store.database import Store

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="An id, a unique prefix, `latest`, or a run file.")]
MarkdownOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a Markdown summary; - prints it.")]
AllowNetworkOption = Annotated[bool, typer.Option("--allow-network", help="Give the network to tasks that ask.")]
AllowEnvOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Give this variable to tasks that ask for it. Repeatable.")
]
MarginOption = Annotated[float | None, typer.Option(help="Demand proof of being no worse than this, such as 0.05.")]
_STDOUT = Path("-")


@dataclass
class Outputs:
    as_json: JsonOption = False
    markdown: MarkdownOption = None
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML; - prints it.")] = None
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with charts and transcripts.")] = None
    everything: Annotated[bool, typer.Option("--all", help="Show every failure and every metric.")] = False

    def __post_init__(self) -> None:
        files = [self.markdown, self.junit, self.html]
        if files.count(_STDOUT) + self.as_json > 1:
            raise InputError("only one output can go to standard output")
        self.printed = _STDOUT in files
        # An agent may change the working folder.
        self.markdown, self.junit, self.html = (each.absolute() if each and each != _STDOUT else each for each in files)

    def show(self, value: Any, blocks: Callable[[], Iterable[Block]]) -> None:
        if self.markdown:
            write_output(self.markdown, markdown(blocks()))
        if self.as_json:
            print_json(value)
        elif not self.printed:
            print_blocks(blocks())

    def put(self, store: Store, report: Report) -> int:
        """Returns the exit code."""
        if self.junit:
            from assay.harness.views.junit import junit

            write_output(self.junit, junit(report))
        if self.html:
            from assay.server.pages.report_file import html_report

            write_output(self.html, html_report(store, report))
        self.show(report.to_dict() if self.as_json else None, lambda: report_blocks(report, self.everything))
        return EXIT_CODES[report.verdict]


with_outputs = partial(with_group, "outputs", inspect.signature(Outputs).parameters.values(), Outputs)


def write_output(path: Path, text: str) -> None:
    if path == _STDOUT:
        sys.stdout.write(text)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
