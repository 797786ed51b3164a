"""tau2-bench's task files. The scenario goes to a simulated user, and never to the agent."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from assay.config.tables import read_table
from assay.core.errors import InputError
from assay.core.matching import literal_fields
from assay.core.settings import suggestion
from assay.formats.records import Json
from assay.formats.task_format import TaskFormat
from assay.formats.tau_bench import told

Basis = Literal["DB", "COMMUNICATE", "NL_ASSERTION", "ACTION", "ENV_ASSERTION"]


class _Instructions(BaseModel):
    reason_for_call: str
    task_instructions: str = ""
    known_info: str | None = None
    unknown_info: str | None = None


class _Scenario(BaseModel):
    persona: str | None = None
    instructions: _Instructions | str


class _Action(BaseModel):
    name: str
    arguments: Json = {}
    requestor: str = "assistant"
    compare_args: list[str] | None = None

    @property
    def pattern(self) -> Json:
        compared = self.arguments.keys() if self.compare_args is None else self.compare_args
        params = literal_fields({key: value for key, value in self.arguments.items() if key in compared})
        return {"tool": self.name, "params": params} if params else {"tool": self.name}


class _Criteria(BaseModel):
    actions: list[_Action] | None = None
    communicate_info: list[str] | None = None
    nl_assertions: list[str] | None = None
    env_assertions: list[Any] | None = None
    reward_basis: list[Basis] = ["DB", "COMMUNICATE"]


class _Task(BaseModel):
    id: str | int
    user_scenario: _Scenario
    initial_state: Json | None = None
    evaluation_criteria: _Criteria


class Tau2(TaskFormat):
    """`basis` replaces each task's `reward_basis`. `split` names a list in `split_tasks.json` beside the file."""

    basis: list[Basis] | None = None
    split: str | None = None
    skip_unsupported: bool = False

    @classmethod
    def recognises(cls, path: Path, first_record: dict[str, Any] | None) -> bool:
        return {"user_scenario", "evaluation_criteria"} <= (first_record or {}).keys()

    def tasks(self) -> Iterator[Json]:
        wanted = self._in_split(self.split) if self.split else None
        for task in self.records(_Task):
            if wanted is not None and str(task.id) not in wanted:
                continue
            basis = self.basis or task.evaluation_criteria.reward_basis
            if not (lacking := _unsupported(task, basis)):
                yield _definition(task, basis)
            elif not self.skip_unsupported:
                raise InputError(
                    f"{self.file}: task `{task.id}` uses {' and '.join(lacking)}, which Assay does not support; "
                    "`skip_unsupported: true` leaves such tasks out"
                )

    def _in_split(self, split: str) -> set[str]:
        path = self.file.with_name("split_tasks.json")
        splits = {name: ids for row in read_table(path).rows for name, ids in row.values.items()}
        if not isinstance(splits.get(split), list):
            raise InputError(f"{path}: there is no split `{split}`; {suggestion(split, splits)}")
        return set(map(str, splits[split]))


def _unsupported(task: _Task, basis: list[Basis]) -> list[str]:
    criteria = task.evaluation_criteria
    used = {
        "`initial_state`": any((task.initial_state or {}).values()),
        "`env_assertions`": "ENV_ASSERTION" in basis and criteria.env_assertions,
        "the user's own tools": any(action.requestor == "user" for action in criteria.actions or ()),
    }
    return [feature for feature, is_used in used.items() if is_used]


def _definition(task: _Task, basis: list[Basis]) -> Json:
    criteria, brief = task.evaluation_criteria, task.user_scenario.instructions
    if isinstance(brief, str):
        brief = _Instructions(reason_for_call=brief)
    calls = [{"tool": action.name, "params": action.arguments} for action in criteria.actions or ()]
    user = {
        "opens": True,
        "persona": task.user_scenario.persona,
        "goal": f"{brief.reason_for_call}\n\n{brief.task_instructions.lstrip('.')}".strip(),
        "facts": [fact for fact in (brief.known_info, brief.unknown_info) if fact],
    }
    return {
        "id": str(task.id),
        "input": brief.reason_for_call,
        "user": {key: value for key, value in user.items() if value},
        "reference": {"calls": calls, "output": " ".join(criteria.communicate_info or ())},
        "graders": list(_graders(criteria, basis)),
    }


def _graders(criteria: _Criteria, basis: list[Basis]) -> Iterator[Json]:
    if "DB" in basis:
        yield {"type": "reference_state", "name": "database"}
    if "ACTION" in basis and criteria.actions:
        yield {"type": "tool_calls", "required": [action.pattern for action in criteria.actions], "attempts": True}
    elif criteria.actions:
        # The benchmark gives full reward for doing nothing where the database should stay as it is.
        yield {"type": "tool_calls", "name": "used_a_tool", "required": "*", "attempts": True}
    if "COMMUNICATE" in basis and criteria.communicate_info:
        yield told(criteria.communicate_info)
    if "NL_ASSERTION" in basis and criteria.nl_assertions:
        yield {"type": "llm_rubric", "assertions": criteria.nl_assertions}
