"""What an expected tool call looks like, and which calls fit it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from assay.core.calls import ToolCall
from assay.core.difference import NO_RULES, Mismatch, Rules, canonical
from assay.core.matching import Matcher, Pattern, fields_of, limits_of, literal, literal_fields
from assay.core.pairing import pair
from assay.core.patterns import glob_matches
from assay.core.settings import Config, OneOrMore
from assay.core.task import Call
from assay.core.values import shorten

_FEW = 16
_TOOL, _PARAMS, _NAME = attrgetter("tool"), attrgetter("params"), attrgetter("name")


class CallPattern(Config):
    """`tool` may be a glob. A bare name stands for any call of that tool."""

    tool: str = Field(min_length=1)
    params: Pattern | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tool": value} if isinstance(value, str) else value

    @field_validator("params")
    @classmethod
    def _empty_is_unstated(cls, params: Matcher | None) -> Matcher | None:
        return None if params is None or params.pattern == {} else params

    @classmethod
    def literally(cls, calls: Iterable[Call]) -> list["CallPattern"]:
        return [cls(tool=call.tool, params=Matcher(literal_fields(call.params or {}))) for call in calls]

    @cached_property
    def text(self) -> str:
        return f"{self.tool}({shorten(self.params.pattern)})" if self.params else self.tool

    @cached_property
    def limits(self) -> Matcher | None:
        limits = limits_of(self.params.pattern) if self.params else None
        return Matcher(limits) if limits else None

    @cached_property
    def subject(self) -> Matcher:
        """The parameters other than limits, which say what a call is about."""
        fields = fields_of(self.params.pattern) if self.params else {}
        return Matcher({key: inner for key, inner in fields.items() if key[:1] != "$" and not limits_of(inner)} or "*")

    def names(self, call: ToolCall) -> bool:
        return self.tool == call.name or glob_matches(self.tool, call.name)

    def mismatch(self, call: ToolCall, rules: Rules = NO_RULES) -> Mismatch | None:
        arguments = {} if call.arguments is None else call.arguments
        return self.params.mismatch(arguments, rules) if self.params else None

    def fits(self, call: ToolCall, rules: Rules = NO_RULES) -> bool:
        return self.names(call) and self.mismatch(call, rules) is None


CallPatterns = Annotated[tuple[CallPattern, ...], OneOrMore]


def states_params(entries: Sequence[CallPattern]) -> bool:
    return any(map(_PARAMS, entries))


def pair_by_name(entries: Sequence[CallPattern], calls: Sequence[ToolCall]) -> Mapping[int, int]:
    """As many entries as can be, each with the place of a call of its tool. Earlier calls are preferred."""
    return _pair_names(tuple(map(_TOOL, entries)), tuple(map(_NAME, calls)))


@lru_cache(maxsize=128)
def _pair_names(tools: tuple[str, ...], names: tuple[str, ...]) -> Mapping[int, int]:
    """A grader and the metrics both ask, and most trials of a task call the same tools."""
    fitting = {name: [at for at, tool in enumerate(tools) if glob_matches(tool, name)] for name in set(names)}
    return pair([fitting[name] for name in names])


def with_right_params(entries: Sequence[CallPattern], calls: Sequence[ToolCall], rules: Rules) -> list[list[int]]:
    """For each entry, the places of the calls whose parameters fit it. With none stated, those of its tool."""
    likely = _Index(calls).likely if len(calls) > _FEW else lambda *_: range(len(calls))
    return [
        [at for at in likely(entry, rules) if entry.mismatch(calls[at], rules) is None]
        if entry.params
        else [at for at, call in enumerate(calls) if entry.names(call)]
        for entry in entries
    ]


class _Index:
    """Finds calls by a parameter's value, so that a long trace is not compared pair by pair."""

    def __init__(self, calls: Sequence[ToolCall]) -> None:
        self.everywhere = range(len(calls))
        self.places: defaultdict[Hashable, list[int]] = defaultdict(list)
        for at, call in enumerate(calls):
            for key, value in call.arguments.items() if isinstance(call.arguments, dict) else ():
                self.places[key, canonical(value)].append(at)

    def likely(self, entry: CallPattern, rules: Rules) -> Sequence[int]:
        fields = fields_of(entry.params.pattern) if entry.params else {}
        fixed = [key for key, inner in fields.items() if literal(inner) is inner and not rules.into(key).skip]
        return min((self.places[key, canonical(fields[key])] for key in fixed), key=len, default=self.everywhere)
