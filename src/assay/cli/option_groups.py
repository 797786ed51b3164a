"""Options that several commands share, and take as one value."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import typer

from assay.store.filters import filter_parameters, read_filter

Command = Callable[..., None]


def with_group(name: str, options: Iterable[inspect.Parameter], build: Callable[..., Any], command: Command) -> Command:
    """Offers the command's parameter `name` as `options`. Its own options keep their names."""
    own = {key: each for key, each in inspect.signature(command).parameters.items() if key != name}
    added = [option for option in options if option.name not in own]

    @functools.wraps(command)
    def grouped(**given: Any) -> None:
        command(**{name: build(**{option.name: given.pop(option.name) for option in added})}, **given)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own.values(), *added)]
    grouped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    grouped.__annotations__ = {each.name: each.annotation for each in parameters}
    return grouped


def with_filter(command: Command) -> Command:
    options = filter_parameters(lambda name, text: typer.Option(f"--{name.replace('_', '-')}", help=text))
    return with_group("where", options, read_filter, command)
