"""The protocol of an environment. A suite's `environment` has one key for each part, named by its kind."""

from abc import abstractmethod
from contextlib import AbstractAsyncContextManager
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, SerializeAsAny

from assay.config.kinds import Kind
from assay.core.outcome import Outcome
from assay.environments.trial import Trial


class Environment(Kind):
    family = "environment"
    order: ClassVar[int] = 50
    """Lower parts open first and close last."""
    needs_workspace: ClassVar[bool] = False

    def prepare(self) -> None:
        """Called before any trial. Raises `InputError` for what would break them all."""

    @abstractmethod
    def open(self, trial: Trial, outcome: Outcome) -> AbstractAsyncContextManager[None]:
        """Gives the trial fresh state, tools or resources. On exit, writes what the agent left into `outcome`."""

    @classmethod
    def from_value(cls, value: Any) -> "Environment":
        """From what stands under the part's key."""
        if isinstance(value, dict) and value.get("type") == cls.type_name():
            value = {key: item for key, item in value.items() if key != "type"}
        return cls.model_validate(value)


def _named(parts: Any) -> Any:
    return {name: (name, value) for name, value in parts.items()} if isinstance(parts, dict) else parts


def _build(named: tuple[str, Any]) -> Environment:
    name, value = named
    return value if isinstance(value, Environment) else Environment.find(name).from_value(value)


Parts = Annotated[dict[str, Annotated[SerializeAsAny[Environment], BeforeValidator(_build)]], BeforeValidator(_named)]
