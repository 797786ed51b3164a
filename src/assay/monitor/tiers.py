"""Which rules a trace gets, and the grades of those that need no model. A backtest runs this very code."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt

from msgspec import Struct

from assay.core.grade import Grade
from assay.core.trace import Trace
from assay.core.values import digest
from assay.graders.base import Evidence, Grader
from assay.graders.grading import grade
from assay.monitor.settings import Rule, Settings, StandOut
from assay.monitor.signals import GRADER, Observation, measure

DAY_NS = 86_400 * 10**9
_ALWAYS_SAMPLED = 5
_CODE_SECONDS = 30
_USUAL_AFTER, _UNUSUAL = 50, 4.0


class RuleCounts(Struct):
    """A trace counts once, by its latest grade, however often it changes and is `regraded`.

    `graded` is `passed`, `failed`, `unknown` and `errors` together.
    `skipped` were over the day's budget. `last_mismatch` and `last_error` say why a rule does nothing.
    """

    seen: int = 0
    matched: int = 0
    sampled: int = 0
    graded: int = 0
    passed: int = 0
    failed: int = 0
    unknown: int = 0
    errors: int = 0
    regraded: int = 0
    skipped: int = 0
    last_mismatch: str = ""
    last_error: str = ""

    def count(self, given: Grade) -> None:
        self.tally(given.verdict, 1)
        if given.verdict == "error":
            self.last_error = given.reason[:300]

    def tally(self, verdict: str, times: int) -> None:
        self.graded += times
        self.passed += times * (verdict == "pass")
        self.failed += times * (verdict == "fail")
        self.unknown += times * (verdict == "unknown")
        self.errors += times * (verdict == "error")

    def add(self, other: "RuleCounts") -> None:
        for name in self.__struct_fields__:
            mine, theirs = getattr(self, name), getattr(other, name)
            setattr(self, name, (theirs or mine) if isinstance(mine, str) else mine + theirs)


@dataclass(slots=True)
class Taken:
    """`to_judge` are the sampled rules that need a model."""

    observation: Observation
    grades: list[Grade] = field(default_factory=list)
    to_judge: list[Rule] = field(default_factory=list)
    stands_out: StandOut | None = None


def record(observation: Observation, given: Grade) -> None:
    """A grade that measured nothing is no value of its signal."""
    if given.scored:
        observation.values[GRADER + given.grader] = float(given.verdict == "pass")
    else:
        observation.values.pop(GRADER + given.grader, None)


async def grade_within(seconds: float, graders: Sequence[Grader], evidence: Evidence) -> list[Grade]:
    """One after the other. A grader that is running when the time is up gets an `error`, and the rest new time."""
    grades: list[Grade] = []
    while len(grades) < len(graders):
        try:
            async with asyncio.timeout(seconds):
                for grader in graders[len(grades) :]:
                    grades.append(await grade(grader, evidence))
        except TimeoutError:
            grades.append(Grade("error", reason=f"it took over {seconds:g} s", grader=graders[len(grades)].label))
    return grades


class Tiers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.counts: defaultdict[str, RuleCounts] = defaultdict(RuleCounts)
        self._day, self._today = 0, Counter[tuple[str, str, str]]()
        self._steps: defaultdict[tuple[str, str], list[float]] = defaultdict(lambda: [0, 0, 0])

    async def take(self, trace: Trace, earlier: Observation | None = None) -> Taken:
        """`earlier` is what was made of the same trace before it changed."""
        taken = Taken(observation := measure(trace, self._settings.window, self._settings.intent))
        if earlier and earlier.complaint:
            observation.complain(earlier.complaint)
        rules = self._settings.rules
        facts = observation.facts() | {"input": trace.input} if any(rule.where for rule in rules) else {}
        in_code: list[Rule] = []
        for rule in rules:
            counts = self.counts[rule.name]
            counts.seen += earlier is None
            if rule.where and (mismatch := rule.where.mismatch(facts)):
                counts.last_mismatch = mismatch.sentence()[:300]
            elif self._sampled(rule, observation, earlier):
                (taken.to_judge if rule.grader.uses_model else in_code).append(rule)
        taken.grades = await grade_within(_CODE_SECONDS, [rule.grader for rule in in_code], Evidence(trace))
        for given in taken.grades:
            self.counts[given.grader].count(given)
            record(observation, given)
        if earlier:  # until they are judged again
            observation.values |= {
                each.signal: earlier.values[each.signal] for each in taken.to_judge if each.signal in earlier.values
            }
        if observation.complaint and not (earlier and earlier.complaint):
            taken.stands_out = "negative_feedback"
        elif earlier is None and self._has_unusual_steps(observation):
            taken.stands_out = "unusual_steps"
        return taken

    def _sampled(self, rule: Rule, observation: Observation, earlier: Observation | None) -> bool:
        """Notes the trace's weight for the rule: 0 if it matched and was left out."""
        counts = self.counts[rule.name]
        if earlier and rule.signal in earlier.weights:
            weight = earlier.weights[rule.signal]
            counts.regraded += weight > 0
        else:
            weight = self._draw(rule, observation) if rule.share < 1 else 1.0
            counts.matched += 1
            counts.sampled += weight > 0
        observation.weights[rule.signal] = weight
        return weight > 0

    def _draw(self, rule: Rule, observation: Observation) -> float:
        """An intent's first traces of the day are all taken, and the chance then sinks to the rule's share."""
        if (day := observation.time_ns // DAY_NS) != self._day and (day > self._day or day < self._day - 1):
            self._day, self._today = day, Counter()
        self._today[key := (rule.name, observation.agent, observation.intent)] += 1
        chance = min(max(rule.share, _ALWAYS_SAMPLED / self._today[key]), 1)
        luck = int(digest(f"{rule.name}\n{observation.trace_id}".encode())[:8], 16) / 16**8
        return 1 / chance if luck < chance else 0.0

    def _has_unusual_steps(self, observation: Observation) -> bool:
        if (steps := observation.values.get("steps")) is None:
            return False
        if len(self._steps) > 10_000:
            self._steps.clear()
        count, mean, variance = usual = self._steps[observation.agent, observation.intent]
        share = 1 / min(count + 1, 1000)
        usual[:] = count + 1, mean + share * (steps - mean), (1 - share) * (variance + share * (steps - mean) ** 2)
        return count >= _USUAL_AFTER and abs(steps - mean) > _UNUSUAL * sqrt(variance) + 1
