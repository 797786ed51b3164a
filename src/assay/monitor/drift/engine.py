"""Drift detection for every agent: observations in, alerts out, and no I/O."""

from collections.abc import Mapping
from functools import partial
from math import log

from assay.monitor.alert import Alert
from assay.monitor.drift.incidents import AgentDrift, Saved
from assay.monitor.signals import Observation

MOST_AGENTS = 50


class DriftEngine:
    """While nothing drifts, it raises at most about one alert in `traces_per_false_alert`, all signals together.

    A caller that `flushes` whenever it has caught up loses no time by larger blocks, which cost less.
    """

    def __init__(self, traces_per_false_alert: float = 1e6, flushes: bool = False) -> None:
        self._new = partial(AgentDrift, log(traces_per_false_alert), 4 if flushes else 1)
        self._agents: dict[str, AgentDrift] = {}

    def observe(self, observation: Observation) -> list[Alert]:
        """Returns the alerts that are new or have changed."""
        agent = self._agents.get(observation.agent)
        if agent is None:
            if len(self._agents) == MOST_AGENTS:
                return []
            agent = self._agents[observation.agent] = self._new()
        return list(agent.step(len(self._agents) > 1)) if agent.add(observation) else []

    def amend(self, observation: Observation) -> None:
        """For a trace that it has had, after late spans, feedback or a judge's grade."""
        if agent := self._agents.get(observation.agent):
            agent.amend(observation)

    def flush(self) -> list[Alert]:
        """Looks at what has come, without waiting for a whole block of traces."""
        return [alert for agent in self._agents.values() for alert in agent.step(len(self._agents) > 1, whole=True)]

    def close(self, alert_id: str, accept: bool) -> None:
        for agent in self._agents.values():
            for incident in [each for each in agent.incidents if each.alert.id == alert_id]:
                agent.close(incident, accept)

    def save(self) -> dict[str, Saved]:
        """Call `flush` first."""
        return {name: agent.save() for name, agent in self._agents.items()}

    def restore(self, saved: Mapping[str, Saved], observations: Mapping[str, Observation]) -> None:
        for name, each in saved.items():
            self._agents[name] = self._new()
            self._agents[name].restore(each, observations)
