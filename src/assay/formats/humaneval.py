"""HumanEval's problems. Each is a workspace with one unfinished function, and a test that the agent never sees."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from assay.formats.task_format import TaskFormat


class _Problem(BaseModel):
    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str


class HumanEval(TaskFormat):
    @classmethod
    def recognises(cls, path: Path, first_record: dict[str, Any] | None) -> bool:
        return {"task_id", "entry_point", "canonical_solution"} <= (first_record or {}).keys()

    def tasks(self) -> Iterator[dict[str, Any]]:
        for problem in self.records(_Problem):
            name = problem.entry_point
            # Some tests call the prompt's helper functions, which must be the originals and not the agent's.
            check = f"{problem.prompt}\n\nfrom solution import {name}\n\n{problem.test}\n\ncheck({name})\n"
            tests = {"required": {"id": "check.py"}, "files": {"check.py": check}, "answer": "solution.py"}
            yield {
                "id": problem.task_id,
                "input": f"Complete `{name}` in solution.py, or reply with the code.\n\n```python\n{problem.prompt}```",
                "environment": {"workspace": {"files": {"solution.py": problem.prompt}}},
                "reference": {"files": {"solution.py": problem.prompt + problem.canonical_solution}},
                "graders": [{"type": "deterministic_tests", "runner": "script", "timeout": 30, **tests}],
            }
