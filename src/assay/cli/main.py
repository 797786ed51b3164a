"""The `assay` command. Only the module of the command that was asked for is imported."""

import gc
import importlib
import io
import sys
from typing import Any, TextIO

import typer

from assay.core.errors import InfraError, InputError

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000

# Each names a module that has `command`: a function, or a Typer app of subcommands.
COMMANDS = {
    "init": "Write a first suite and agent.",
    "run": "Run a suite and report on it.",
    "runs": "List stored runs.",
    "report": "Report on a run.",
    "show": "Print a transcript and its grades.",
    "regrade": "Grade a run again, without calling the agent.",
    "compare": "Say whether one run is better or worse than another.",
    "matrix": "Run several models, prompts or scaffolds, and rank them.",
    "leaderboard": "Rank stored runs.",
    "check": "Test the suite itself.",
    "graduate": "Move tasks that pass reliably into the regression suite.",
    "synthesize": "Draft new tasks.",
    "calibrate": "Measure a judge against people's labels.",
    "labels": "Import and list people's labels.",
    "arena": "Rate runs from pairwise votes.",
    "import": "Read runs or traces from files.",
    "export": "Write a run or traces to a file.",
    "serve": "Take in traces, and serve the pages and the API.",
    "traces": "List and search traces.",
    "store": "Back up, move, prune or delete from the store.",
    "tokens": "Manage access tokens.",
    "backtest": "Run a monitor over stored traces.",
    "alerts": "List alerts and act on them.",
    "monitor": "Look at the live monitor: rules, status, inbox, coverage and A/B tests.",
    "promote": "Turn a trace into a task.",
}


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("assay"))
        raise typer.Exit


def build_app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)

    @app.callback()
    def assay(version: bool = typer.Option(False, "--version", callback=_version, help="Print the version.")) -> None:
        """Tells you whether your AI agent can be trusted.

        Exit codes: 0 passed, 1 failed, 2 bad usage or input, 3 inconclusive.
        """

    for name, summary in COMMANDS.items():
        command = importlib.import_module(f"assay.cli.commands.{name}").command if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(
                command, name=name, help=summary, no_args_is_help=command.info.invoke_without_command is not True
            )
        else:
            app.command(name, help=f"{summary}\n\n{command.__doc__ or ''}")(command)
    return app


class _Pipe(io.FileIO):
    """When a reader such as `head` has gone, an agent that prints must not fail, nor the exit code change."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outliving_its_reader(stream: TextIO) -> TextIO:
    if stream.isatty() or stream.seekable():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)


def main() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    sys.stdout, sys.stderr = (stream and _outliving_its_reader(stream) for stream in (sys.stdout, sys.stderr))
    try:
        gc.disable()
        app = build_app(sys.argv[1] if len(sys.argv) > 1 else None)
        gc.freeze()  # what was imported lives to the end, so no collection need look at it, not even the last
        gc.enable()
        app(prog_name="assay")
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, InfraError, OSError, UnicodeError) as error:
        from assay.cli.output import print_error

        print_error(error)
        sys.exit(3 if isinstance(error, InfraError) else 2)
