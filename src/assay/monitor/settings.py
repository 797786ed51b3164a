"""The monitor file. Every key is optional: with no file at all, drift is still detected."""

import os
import re
import zlib
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, PositiveInt, model_validator

from assay.config.paths import File
from assay.core.errors import InputError
from assay.core.matching import Matcher, Pattern, fields_of
from assay.core.settings import Config, OneOrMore, suggestion
from assay.core.values import digest
from assay.graders.base import GraderSetting, build_grader
from assay.models import prices
from assay.models.base import ModelSetting
from assay.monitor.alert import KINDS, Kind
from assay.monitor.signals import AMOUNTS, GRADER, LABELS, RATES, family
from assay.store.filters import duration_seconds

StandOut = Literal["negative_feedback", "unusual_steps", "alert"]


def _seconds(value: Any) -> Any:
    try:
        return duration_seconds(value) if isinstance(value, str) else value
    except InputError as error:
        raise ValueError(str(error)) from error


def _fraction(value: Any) -> Any:
    percent = isinstance(value, str) and re.fullmatch(r"\s*(\d+\.?\d*)\s*%\s*", value)
    return float(percent[1]) / 100 if percent else value


def _known_facts(where: Matcher) -> Matcher:
    if not isinstance(where.pattern, dict):
        raise ValueError("expected a mapping, such as {intent: refund}")
    facts = (*LABELS, "input", "tools", *AMOUNTS, *RATES)
    for key in sorted(fields_of(where.pattern).keys() - {*facts}):
        raise ValueError(f"a trace has no `{key}`; {suggestion(key, facts)}")
    return where


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, le=1e9)]
Period = Annotated[Seconds, Field(ge=1)]
Number = Annotated[FiniteFloat, BeforeValidator(_fraction)]
Where = Annotated[Pattern, AfterValidator(_known_facts)]


class Rule(Config):
    """A grader, written as in a suite, with `where` and `sample` among its settings."""

    grader: GraderSetting
    where: Where | None = None
    sample: Annotated[Number, Field(gt=0, le=1)] | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _written_flat(cls, value: Any, validate_rule: Any) -> Any:
        if isinstance(value, Rule):
            return value
        own = {key: value[key] for key in ("where", "sample") if key in value} if isinstance(value, dict) else {}
        grader = {key: item for key, item in value.items() if key not in own} if own else value
        return validate_rule({"grader": build_grader(grader), **own})

    @cached_property
    def name(self) -> str:
        return self.grader.label

    @cached_property
    def signal(self) -> str:
        return GRADER + self.name

    @cached_property
    def share(self) -> float:
        return self.sample or (0.1 if self.grader.uses_model else 1.0)


def grade_position(name: str) -> int:
    """A rule's place among a trace's grades: the same whatever other rules there are, and after imported grades."""
    return 2**30 + zlib.crc32(name.encode()) % 2**30


class Limits(Config):
    warning: Number | None = None
    stop: Number | None = None


class Line(Config):
    """Limits on a metric's mean or `percentile`, for each agent. `per: intent` watches each intent by itself."""

    metric: str
    name: str | None = None
    where: Where | None = None
    per: Literal["agent", "intent"] = "agent"
    percentile: float | None = Field(None, gt=0, lt=100)
    floor: Limits | None = None
    ceiling: Limits | None = None
    on_stop: Literal["degraded", "suspended"] = "degraded"
    window: int = Field(200, ge=5, le=10_000)
    min_traces: int = Field(20, ge=5)

    @model_validator(mode="before")
    @classmethod
    def _percent_only_for_shares(cls, value: Any) -> Any:
        is_amount = isinstance(value, dict) and value.get("metric") in AMOUNTS and value["metric"] != "context"
        if is_amount and "%" in f"{value.get('floor')} {value.get('ceiling')}":
            raise ValueError(f"`{value['metric']}` is an amount, so its limits are plain numbers, without %")
        return value

    @model_validator(mode="after")
    def _has_sound_limits(self) -> Self:
        plain = (*AMOUNTS, *RATES)
        if self.metric not in plain and not re.fullmatch("(grader|tool|sequence):.+", self.metric):
            hint = suggestion(self.metric, [*plain, "grader:NAME", "tool:NAME"])
            raise ValueError(f"unknown metric `{self.metric}`; {hint}")
        if not self.limits:
            raise ValueError("needs a `floor` or a `ceiling`, with `warning` or `stop`")
        is_rate = family(self.metric).unit is None
        if is_rate and self.percentile:
            raise ValueError(f"`{self.metric}` is a rate, so it has no percentile")
        if self.percentile and self.percentile < 1:
            raise ValueError(f"a percentile is from 1 to 99.9, so write {self.percentile * 100:g}")
        if (is_rate or self.metric == "context") and not all(0 <= limit <= 1 for limit in self.limits.values()):
            raise ValueError(f"`{self.metric}` is a share, so its limits are from 0 to 1, or written as 5%")
        if any(sign * (self.limits.get(("stop", sign), limit) - limit) < 0 for (_, sign), limit in self.limits.items()):
            raise ValueError("the stop line must lie beyond the warning line")
        if self.min_traces > self.window:
            raise ValueError("`min_traces` must not exceed `window`")
        return self

    @cached_property
    def limits(self) -> dict[tuple[Kind, int], float]:
        """By kind and by the direction in which each is passed."""
        sides = [(sign, side) for sign, side in ((1, self.ceiling), (-1, self.floor)) if side]
        kinds: tuple[Kind, ...] = ("warning", "stop")
        return {
            (kind, sign): getattr(side, kind)
            for sign, side in sides
            for kind in kinds
            if getattr(side, kind) is not None
        }

    @cached_property
    def by_intent(self) -> bool:
        return self.per == "intent" or (self.where is not None and "intent" in fields_of(self.where.pattern))

    @cached_property
    def label(self) -> str:
        return self.name or (f"p{self.percentile:g} {self.metric}" if self.percentile else self.metric)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json"))[:12]


class Webhook(Config):
    """A chat service's URL is itself a secret, so it may come from the environment too."""

    url: str | None = None
    url_env: str | None = None
    secret_env: str | None = None
    format: Literal["generic", "slack", "feishu", "dingtalk"] = "generic"
    kinds: Annotated[tuple[Kind, ...], OneOrMore] = KINDS

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("needs either `url` or `url_env`")
        return self

    @cached_property
    def handler(self) -> str:
        return f"webhook:{digest([self.url, self.url_env, self.format])[:12]}"

    @property
    def address(self) -> str:
        return self.url or os.environ.get(self.url_env or "", "").strip()

    @property
    def secret(self) -> str:
        return os.environ.get(self.secret_env or "", "").strip()

    def prepare(self) -> None:
        for name in (self.url_env, self.secret_env):
            if name and not os.environ.get(name, "").strip():
                raise InputError(f"the environment variable {name} is not set")
        if not re.match(r"https?://[^/\s\[]+|https?://\[", self.address) or not urlsplit(self.address).hostname:
            raise InputError(f"{self.url_env or 'the URL'} must start with http:// or https://")


class Audit(Config):
    every: Period = 604_800
    size: int = Field(20, gt=0, le=1000)


class Escalation(Config):
    """The third tier. With a `judge` and no `grader`, the grader is `agent_judge`; with neither, people get it all."""

    grader: GraderSetting | None = None
    when: Annotated[tuple[StandOut, ...], OneOrMore] = ("negative_feedback", "unusual_steps", "alert")
    per_day: int = Field(50, ge=0)
    audit: Audit | None = None


class Canary(Config):
    """A suite that is run on a schedule. With `on_stop`, its failure marks the `agent` so."""

    suite: File
    every: Period = 3600
    agent: str = ""
    on_stop: Literal["degraded", "suspended"] | None = None

    @cached_property
    def handler(self) -> str:
        return f"canary:{digest([self.suite.parent.name, self.suite.name, self.agent])[:12]}"


class Budget(Config):
    """For each day (UTC). `grades` also holds back a judge whose price is unknown."""

    usd: float = Field(5, ge=0, allow_inf_nan=False)
    grades: int = Field(2000, ge=0)


class Drift(Config):
    traces_per_false_alert: float = Field(1e6, ge=1000, le=1e12)


def _budget(value: Any) -> Any:
    return value if isinstance(value, dict | Budget) else {"usd": value}


def _switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


class Settings(Config):
    """`intent` names the attribute that holds it. `suite` is where promoted tasks go, and what coverage is of."""

    intent: str | None = None
    judge: ModelSetting | None = None
    budget: Annotated[Budget, BeforeValidator(_budget)] = Budget()
    quiet: Seconds = 5
    max_wait: Seconds = 900
    context_windows: dict[str, PositiveInt] = {}
    rules: Annotated[tuple[Rule, ...], OneOrMore, Field(max_length=100)] = ()
    escalate: Escalation = Escalation()
    drift: Annotated[Drift | None, BeforeValidator(_switch)] = Drift()
    lines: Annotated[tuple[Line, ...], OneOrMore, Field(max_length=100)] = ()
    webhooks: Annotated[tuple[Webhook, ...], OneOrMore] = ()
    canaries: Annotated[tuple[Canary, ...], OneOrMore] = ()
    suite: File | None = None
    review_suite_after: Seconds = 3600

    def window(self, model: str) -> int | None:
        return self.context_windows.get(model) or prices.context_window(model)
