"""Decides when to examine which signal of one history, so that the cost of a trace stays small and bounded."""

from collections.abc import Iterator, Sequence

import numpy as np

from assay.monitor.drift.examine import Finding, examine, series_of
from assay.monitor.drift.history import Entry, Group, History
from assay.monitor.drift.screen import Screen, Suspicion
from assay.monitor.signals import Observation, family

# Examining costs about the same for each row, so rows are the currency. A burst may spend what quiet times saved.
_ROWS_A_TRACE, _MOST_SAVED, _OVERHEAD = 50, 4_000_000, 1000
_RESERVE, _URGENT = 1_000_000, 14  # only a suspicion this high may spend the last of it
_ROUND = 1000
_NEAR, _WARY_FOR = 6, 100
# A case that is short of the threshold by less than `_OPEN` stays open. The nearer and younger, the sooner it is due.
_OPEN, _TRACES_A_NAT, _AGE_A_TRACE = 8, 2, 100


class Watch:
    def __init__(self, of_labels: bool, threshold: float) -> None:
        self.history, self.threshold = History(of_labels), threshold
        self.restart()
        self._credit, self._seen, self._rounds, self._wary_until = _MOST_SAVED, 0, 0, 0

    @property
    def wary(self) -> bool:
        """Whether a few more traces could settle something."""
        return self._seen < self._wary_until

    def restart(self) -> None:
        """After the history has been edited."""
        self._screen = Screen(self.history)
        # How high each stands, in nats, and at what count of traces it is due.
        self._waiting: dict[Suspicion, tuple[float, float]] = {}

    def add(self, entries: Sequence[Entry]) -> None:
        self.history.thin()
        places = self.history.add(entries)
        self._suspect(self._screen.update(places))
        self._credit = min(self._credit + _ROWS_A_TRACE * len(entries), _MOST_SAVED)
        self._seen += len(entries)
        for column in self.history.new_tools():
            for intent in set(self.history.rows["intent"][places[self.history.values[places, column] > 0]].tolist()):
                self._suspect({Suspicion(column, 1, intent): _URGENT})
                self._wary_until = self._seen + _WARY_FOR
        if self._seen // _ROUND > self._rounds:
            self._rounds += 1
            self._screen.relax()
            self._suspect({self._next_in_turn(): _URGENT})

    def amend(self, observation: Observation) -> None:
        if (amended := self.history.amend(observation)) and amended[1].any():
            place, changed = amended
            self._suspect(self._screen.update(np.array([place]), changed))

    def _next_in_turn(self) -> Suspicion:
        """The screen forgets, so a very slow drift escapes it. Each signal is therefore examined now and then."""
        turns = [(column, sign) for name, column in self.history.columns.items() for sign in family(name).signs]
        column, sign = turns[self._rounds % len(turns)]
        used = [code for code, count in enumerate(self.history.counts) if count]
        return Suspicion(column, sign, used[self._rounds // len(turns) % len(used)])

    def _suspect(self, suspicions: dict[Suspicion, float]) -> None:
        names = list(self.history.columns) if suspicions else []
        alone = sum(map(bool, self.history.counts)) == 1 if suspicions else False
        for each, height in suspicions.items():
            if each.sign in family(names[each.column]).signs and not (alone and each.intent is None):
                self._waiting[each] = max(height, self._waiting.get(each, (0, 0))[0]), 0

    def _most_pressing(self) -> Suspicion | None:
        """Real drift climbs past the noise, so it is reached even where there is too little credit for all."""
        if self._credit <= 0:
            return None
        least = 0 if self._credit > _RESERVE else _URGENT
        ready = [each for each, (height, due) in self._waiting.items() if height >= least and due <= self._seen]
        return max(ready, key=self._waiting.__getitem__, default=None)

    def findings(self) -> Iterator[Finding]:
        history = self.history
        while suspicion := self._most_pressing():
            del self._waiting[suspicion]
            scope = Group({} if suspicion.intent is None else {"intent": history.name("intent", suspicion.intent)})
            series = series_of(history, list(history.columns)[suspicion.column], suspicion.sign, scope)
            if series is None:
                continue
            self._credit -= _OVERHEAD + len(series)
            finding = examine(series, scope, self.threshold)
            short = self.threshold - finding.evidence
            if short <= 0:
                yield finding
            elif short < _OPEN:
                due = self._seen + short * (_TRACES_A_NAT + finding.age / _AGE_A_TRACE)
                self._waiting[suspicion] = _URGENT + _OPEN - short, due
                self._wary_until = self._seen + _WARY_FOR if short < _NEAR else self._wary_until
            else:
                self._screen.dismiss(suspicion, finding.strength)
