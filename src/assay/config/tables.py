"""Rows from CSV, Excel, JSON and JSON Lines files, as people save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from assay.config.files import MAX_BYTES, read_text, suffix
from assay.config.json_files import json_values
from assay.config.workbooks import Grid, read_sheets
from assay.core.errors import InputError

GRID_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (*GRID_SUFFIXES, ".json", ".jsonl", ".ndjson")
SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|VALUE|SPILL|CALC)!)", re.IGNORECASE)
_HEADER_WITHIN = 20
_COMMA_OR_POINT = re.compile(r"-?\d{1,3},\d{3}")
_FENCE = re.compile(r"```\w*\s*")
_TOTAL = re.compile(r"((grand |sub)?totals?|sum|average|mean|合计|总计|平均值?)[:：]?( [-\d.,%$€£¥ ]+)?", re.IGNORECASE)
_NOTE = re.compile(r"(notes?|sources?|备?注|来源)[:：]", re.IGNORECASE)


@dataclass(slots=True)
class Row:
    """Empty cells are left out of `values`. CSV cells are always text."""

    place: str
    values: dict[str, Any]


@dataclass(slots=True)
class Table:
    path: Path
    columns: list[str]
    rows: list[Row]
    separator: str | None = None

    def find(self, name: str) -> str | None:
        """The column as the file spells it, whatever the case and spacing."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if column_key(column) == column_key(name)), None)

    def column(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path}: there is no column `{name}`; the columns are: {', '.join(self.columns)}")
        return found

    def refuse_doubtful_cells(self, columns: Collection[str]) -> None:
        for row in self.rows if suffix(self.path) in GRID_SUFFIXES else ():
            for name in columns:
                if SPREADSHEET_ERROR.fullmatch(cell := str(row.values.get(name))):
                    raise InputError(f"{row.place}: `{name}` is the spreadsheet error {cell}; mend its formula")
                if self.separator == ";" and _COMMA_OR_POINT.fullmatch(cell):
                    raise InputError(f"{row.place}: `{name}` is {cell}; write a decimal point, or drop the comma")


class TableFile(NamedTuple):
    """A table that a user has named, with what it takes to read it."""

    path: Path
    sheet: str | None = None
    encoding: str = "utf-8"

    def read(self, expect: Collection[str]) -> Table:
        return read_table(self.path, expect, sheet=self.sheet, encoding=self.encoding)


def column_key(name: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def read_table(path: Path, expect: Collection[str] = (), sheet: str | None = None, encoding: str = "utf-8") -> Table:
    """`expect` names columns by which the header is known, when a title stands above it."""
    if suffix(path) not in TABLE_SUFFIXES:
        raise InputError(f"{path}: not a kind of table that can be read; use one of {', '.join(TABLE_SUFFIXES)}")
    if suffix(path) not in GRID_SUFFIXES:
        rows = list(_json_rows(path, read_text(path, encoding=encoding)))
        return Table(path, list({key: None for row in rows for key in row.values}), rows)
    keys = {column_key(name) for name in expect}
    if suffix(path) in (".csv", ".tsv", ".txt"):
        grid, separator = _csv_grid(path, read_text(path, encoding=encoding), keys)
        return _under_header(path, grid, keys, separator)
    return _under_header(path, _sheet_grid(path, keys, sheet), keys)


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    for line, value in json_values(text, path):
        for number, record in enumerate(value, 1) if isinstance(value, list) else [(0, value)]:
            place = f"{path}, record {number}" if number else f"{path}:{line}"
            if not isinstance(record, dict):
                raise InputError(f"{place}: expected a JSON object")
            yield Row(place, record)


def _csv_grid(path: Path, text: str, keys: set[str]) -> tuple[Grid, str]:
    if "\0" in text[:2]:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8, or name its encoding, such as utf-16le")
    text = re.sub(r"\A\"?sep=.\"?(?=\r?\n)", "", text)
    csv.field_size_limit(MAX_BYTES)

    def fit(separator: str) -> tuple[int, int]:
        reader = csv.reader(io.StringIO(text[: 2**16], newline=None), delimiter=separator, skipinitialspace=True)
        return max((_fit(cells, keys) for cells in islice(reader, _HEADER_WITHIN)), default=(0, 0))

    separator = max("\t,;|" if suffix(path) == ".tsv" else ",;\t|", key=fit)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    grid: Grid = []
    line = 1
    try:
        for cells in reader:
            if len(cells) != 1 or not _FENCE.fullmatch(cells[0]):
                grid.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{line}: a quote in this row is not closed or not doubled ({error})") from error
    return grid, separator


def _sheet_grid(path: Path, keys: set[str], wanted: str | None) -> Grid:
    sheets = read_sheets(path, wanted)
    filled = [name for name, rows in sheets.items() if rows]
    fitting = [name for name in filled if any(_fit(row, keys)[0] for _, row in sheets[name][:_HEADER_WITHIN])] or filled
    if len(fitting) > 1:
        raise InputError(f"{path}: the sheets {', '.join(fitting)} could each be meant; name one with `sheet`")
    return sheets[fitting[0]] if fitting else []


def _blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _fit(cells: Sequence[Any], keys: set[str]) -> tuple[int, int]:
    """How much a row looks like the header: the expected names in it, else its width."""
    known = len(keys & {column_key(cell) for cell in cells})
    return known, 0 if known else sum(not _blank(cell) for cell in cells)


def _under_header(path: Path, grid: Grid, keys: set[str], separator: str | None = None) -> Table:
    grid = [(line, cells) for line, cells in grid if not all(map(_blank, cells))]
    if not grid:
        raise InputError(f"{path}: the file is empty")
    at = max(range(min(len(grid), _HEADER_WITHIN)), key=lambda index: _fit(grid[index][1], keys))
    header_line, header = grid[at]
    names = [str(cell).strip() for cell in header]
    columns = [name for name in names if name]
    if len(set(spelled := [column_key(name) for name in columns])) < len(columns):
        twice = next(name for name in columns if spelled.count(column_key(name)) > 1)
        raise InputError(f"{path}:{header_line}: the column `{twice}` appears twice")
    _refuse_footer(path, grid[at + 1 :])
    rows = []
    for line, cells in grid[at + 1 :]:
        if not all(map(_blank, cells[len(names) :])):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells under {len(names)} columns; quote any cell that holds the separator"
            )
        pairs = [(name, cell) for name, cell in zip(names, cells, strict=False) if name and not _blank(cell)]
        if (
            line == header_line + 1
            and cells != header
            and any(name == cell for name, cell in pairs if column_key(name) in keys)
        ):
            raise InputError(f"{path}:{line}: the header goes on into this row; keep it to one")
        if pairs and cells != header:
            values = {name: cell.strip() if isinstance(cell, str) else cell for name, cell in pairs}
            rows.append(Row(f"{path}:{line}", values))
    return Table(path, columns, rows, separator)


def _refuse_footer(path: Path, body: Grid) -> None:
    """Totals and notes under a table would count as rows, and to drop them could lose a real one."""
    tail = [(line, [str(cell) for cell in cells if not _blank(cell)]) for line, cells in body[-_HEADER_WITHIN:]]
    for (line_above, above), (line, cells) in reversed(list(pairwise(tail))):
        apart = line > line_above + 1 + "".join(above).count("\n")
        if _TOTAL.fullmatch(" ".join(cells)) or (len(cells) == 1 < len(above) and (apart or _NOTE.match(cells[0]))):
            raise InputError(
                f"{path}:{line}: this looks like a total or a note; delete it, or move it up among the rows"
            )
        if len(cells) > 1:
            return
