"""The files of imports and exports, which may be enormous, compressed or a pipe."""

import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, cast

from assay.config.files import MAX_BYTES
from assay.config.json_files import json_values
from assay.config.writing import whole_file
from assay.core.errors import InputError

STANDARD_OUTPUT = Path("-")
_MOST_BYTES = 2 * 2**30
_MAX_EXPANSION = 200


def size_limit(path: Path) -> int:
    """The most that the file may hold once it is unpacked."""
    return min(max(MAX_BYTES, _MAX_EXPANSION * path.stat().st_size), _MOST_BYTES)


def json_documents(data: bytes, place: Path | str) -> list[Any]:
    try:
        text = data.decode(json.detect_encoding(data))
    except ValueError as error:
        raise InputError(f"{place}: not JSON in UTF-8 or UTF-16: {error}") from error
    return [value for _, value in json_values(text, place)]


@contextmanager
def replacing(path: Path, compress: bool) -> Iterator[IO[bytes]]:
    """A failed export leaves the earlier file as it was. The same content always gives the same bytes."""
    with _destination(path) as file, gzip.GzipFile("", "wb", 6, file, 0) if compress else nullcontext(file) as out:
        yield cast(IO[bytes], out)


@contextmanager
def _destination(path: Path) -> Iterator[IO[bytes]]:
    if path == STANDARD_OUTPUT:
        with open(1, "wb", closefd=False) as file:  # unlike the command's own output, this stops with its reader
            yield file
    elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
    else:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            yield file
