"""The protocol of an outside task format, such as a benchmark's own files."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from assay.config.kinds import Kind
from assay.config.paths import File
from assay.config.tables import read_table
from assay.config.validation import explained

M = TypeVar("M", bound=BaseModel)


class TaskFormat(Kind):
    """A suite lists the file alone if it can be recognised, else `{file: PATH, format: NAME}` with any settings."""

    family = "tasks"

    file: File

    @classmethod
    def recognises(cls, path: Path, first_record: dict[str, Any] | None) -> bool:
        """`first_record` is None for a folder."""
        return False

    @abstractmethod
    def tasks(self) -> Iterator[dict[str, Any]]:
        """Each task as a suite would write it. Relative paths in it start from the file's folder."""

    def records(self, model: type[M]) -> Iterator[M]:
        """The file's records, each checked against the fields that the format must have."""
        for row in read_table(self.file).rows:
            with explained(lambda _: row.place):  # noqa: B023 (it is called within the block)
                record = model.model_validate(row.values)
            yield record
