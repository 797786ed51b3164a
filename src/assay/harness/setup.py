"""How one task is run and judged: its own settings over the suite's."""

from collections.abc import Mapping
from typing import NamedTuple

from assay.agents.base import Agent, User
from assay.core.errors import InputError
from assay.core.span import Usage
from assay.environments.base import Environment
from assay.graders.base import Grader
from assay.graders.scoring import Scoring, must_pass
from assay.models.base import Model
from assay.store.database import Store
from assay.store.runs import find_run
from assay.suites.suite import Suite
from assay.suites.task import Task

DEFAULT_TIMEOUT = 600.0


class Setup(NamedTuple):
    task: Task
    graders: tuple[Grader, ...]
    environment: Mapping[str, Environment]
    user: User | None
    judge: Model | None
    scoring: Scoring
    threshold: float | None
    timeout: float
    max_turns: int | None
    max_tokens: int | None
    max_cost: float | None

    @classmethod
    def of(cls, suite: Suite, task: Task) -> "Setup":
        return cls(
            task,
            task.graders + suite.graders,
            suite.environment | task.environment if task.environment else suite.environment,
            task.user or suite.user,
            suite.judge,
            task.scoring or suite.scoring or "binary",
            task.threshold or suite.threshold,
            task.timeout or suite.timeout or DEFAULT_TIMEOUT,
            task.max_turns or suite.max_turns,
            task.max_tokens or suite.max_tokens,
            task.max_cost or suite.max_cost,
        )

    def check_workspace(self, agent: Agent | None = None) -> None:
        for each in () if "workspace" in self.environment else (agent, *self.environment.values()):
            if each and each.needs_workspace:
                what = f"a {each.type_name()} {each.family}"
                raise InputError(f"{what} works in a sandbox; set `environment: {{workspace: FOLDER}}`")

    def check_grading(self) -> None:
        if not self.graders:
            raise InputError("it has no grader, so nothing could fail it; add `graders` to the task or the suite")
        if self.scoring == "binary":
            if not any(must_pass(grader, self.scoring) for grader in self.graders):
                raise InputError("every grader has `must_pass: false`, so nothing could fail it")
        elif self.threshold is None:
            raise InputError(f"{self.scoring} scoring needs a `threshold`, the score at which a trial passes")
        elif not any(grader.weight for grader in self.graders):
            raise InputError(f"{self.scoring} scoring needs a grader whose weight is above 0")
        for grader in self.graders:
            grader.prepare(self.task, self.environment, self.judge)


def prepare(suite: Suite, tasks: list[Task], agent: Agent | None, running: bool = True) -> None:
    """Finds, before anything is spent, what would break every trial of a task."""
    prepared: set[int] = set()
    for task in tasks:
        setup = Setup.of(suite, task)
        try:
            setup.check_grading()
            live = running and task.recorded is None
            if live and agent is None:
                raise InputError("there is no agent to run it; set `agent` in the suite, or give --agent")
            if live:
                setup.check_workspace(agent)
            user = setup.user if agent and agent.converses else None
            for part in (*setup.environment.values(), user) if live else ():
                if part is not None and id(part) not in prepared:
                    prepared.add(id(part))
                    part.prepare()
        except InputError as error:
            raise InputError(f"{task.place}: {error}") from error
    if agent and running and any(task.recorded is None for task in tasks):
        agent.prepare()
        if suite.budget or suite.max_cost or any(task.max_cost for task in tasks):
            _check_price(getattr(agent, "model", None))


def check_judges(suite: Suite, tasks: list[Task], store: Store) -> None:
    """What a judge needs of the run and the store, which its own `prepare` cannot see."""
    graders = [*suite.graders, *(grader for task in tasks for grader in task.graders)]
    if not any(grader.uses_model for grader in graders):
        return
    from assay.graders.judges.description import judges_in

    judges = list(judges_in(graders))
    for baseline in {getattr(judge, "baseline", None) for judge in judges} - {None}:
        try:
            find_run(store, str(baseline))
        except InputError as error:
            raise InputError(f"the `baseline` of a pairwise judge: {error}") from error
    for judge in judges if suite.budget else ():
        for model in judge.models(suite.judge):
            _check_price(model)


def _check_price(model: object) -> None:
    if isinstance(model, Model) and hasattr(model, "with_cost") and model.with_cost(Usage(1, 1)).cost is None:
        raise InputError(
            f"{model.model} has no known price, so a limit on cost cannot hold; "
            "give the model one, such as `price: {input: 3, output: 15}` in USD for a million tokens"
        )
