"""Blocks in the terminal."""

import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from assay.cli.output import STYLES, console, print_json, safe, say
from assay.harness.views.blocks import Block, Grid, Headline, Items, Lines

_SHORT_WORD = re.compile(r"\S{0,16}")


def show(as_json: bool, value: Any, *blocks: Block | str) -> None:
    """A command's result: `value` with --json, and otherwise the blocks and lines."""
    if as_json:
        print_json(value)
    else:
        print_blocks(Lines("", each.split("\n")) if isinstance(each, str) else each for each in blocks)


def print_blocks(blocks: Iterable[Block]) -> None:
    previous = None
    for block in blocks:
        if parts := list(_draw(block)):
            if previous is not None and not (isinstance(previous, Headline) and isinstance(block, Lines)):
                parts.insert(0, Text())
            print_parts(parts)
            previous = block


def _draw(block: Block) -> Iterator[RenderableType]:
    match block:
        case Headline(label, tone, text):
            yield Text.assemble((label, f"bold {STYLES[tone]}"), "  ", safe(text, "bold"))
        case Lines(title, lines) if lines:
            yield from _title(title)
            yield from (indented(safe(line), 2) if title else safe(line) for line in lines)
        case Items(title, items, footer) if items:
            yield from _title(title)
            for item in items:
                yield Text.assemble("  ", safe(item.label, STYLES[item.tone]), "  ", safe(item.aside, "dim"))
                yield indented(safe(item.detail), 4)
            yield from [safe(f"  {footer}", "dim")] if footer else []
        case Grid(title, header, rows) if rows:
            yield from _title(title)
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for name, *cells in zip(header, *rows, strict=False):  # an id must stay whole, to be copied
                table.add_column(safe(name), overflow="fold", no_wrap=all(map(_SHORT_WORD.fullmatch, cells)))
            for row in rows:
                table.add_row(*map(safe, row))
            yield table


def indented(text: Text, by: int) -> RenderableType:
    """A terminal wraps it within the indent. A pipe gets its lines whole."""
    if sys.stdout.isatty():
        return Padding(text, (0, 0, 0, by), expand=False)
    return Text(textwrap.indent(text.plain, " " * by))


def print_parts(parts: Iterable[RenderableType]) -> None:
    out = console()
    for part in parts:
        out.print(part, soft_wrap=isinstance(part, Text) and not out.is_terminal)


def _title(title: str) -> list[Text]:
    return [Text(title, style="bold")] if title else []


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_blocks([Grid("", list(header), [[str(cell) for cell in row] for row in rows])])


def print_facts(facts: Sequence[tuple[str, object]]) -> None:
    width = max(len(name) for name, _ in facts)
    say("\n".join(f"{name:{width}}  {value}" for name, value in facts))
