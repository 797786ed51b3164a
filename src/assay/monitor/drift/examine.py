"""The test that decides: has a signal changed over time, among traces that ask like questions?"""

from dataclasses import dataclass
from math import log

import numpy as np

from assay.monitor.drift.history import Group, History
from assay.monitor.signals import family
from assay.stats import detectors
from assay.stats.detectors import Flags, Floats, Ints, Rise
from assay.stats.term_groups import TermIndex, cover, join_alike, split_by_terms, unexplained
from assay.stats.terms import TERM_IDS

FEWEST_ROWS = 20
# How each signal's part of the budget is shared among the ways of slicing.
_WHOLE, _POOLED, _TEXT, _LABEL = log(0.55), log(0.25), log(0.15), log(0.01)
_EITHER = log(0.47)  # with no intents, for all traces and for text
# A tool is new only once, so its first calls are tested once, with as much of the budget as so many traces have.
_DEBUT, _DEBUT_AFTER = log(2000), 100
# The last so many rows are searched for a group, each with the odds that such a span would take to show a change.
_SPANS = {64: 2, 256: 2, 512: 2, 1024: 1, 2048: 0, 4096: 0}
_ALL_BUT_CHANCE = 0.9
_HOUR = 3600 * 10**9


def stratified(history: History, places: Ints, values: Floats) -> tuple[TermIndex, Ints]:
    """Rows of one stratum have the same intent, and agree in every term that bears on the values."""
    index = TermIndex(history.rows["terms"][places, : history.width])
    strata = history.rows["intent"][places].astype(np.intp)
    if not history.of_labels and not strata.all():
        # By one signal alone, a kind of question that has drifted could pass for another that was always so.
        marks = history.tool_marks(places) * (strata == 0)
        kinds = join_alike(marks, split_by_terms(index, marks, strata))
        strata = np.where(strata == 0, kinds + strata.max() + 1, strata)
    return index, split_by_terms(index, values, strata)


class Series:
    """One signal over some rows of a history, turned so that the change looked for is a rise."""

    def __init__(self, history: History, signal: str, sign: int, places: Ints, values: Floats) -> None:
        self.history, self.signal, self.sign, self.places = history, signal, sign, places
        self.rows, self.values = history.rows.take(places), values * sign
        self.index, self.strata = stratified(history, places, self.values)
        self.events, self.bets = self.wager(np.ones(len(places), bool))

    def __len__(self) -> int:
        return len(self.places)

    def wager(self, among: Flags) -> tuple[Flags, Floats]:
        """Events and bets for these rows, judged by their own past alone."""
        values, strata = self.values[among], self.strata[among]
        if self.signal == "latency":
            events = _slower_than_any_hour(values, strata, self.rows["time_ns"][among])[:, None]
            return events, detectors.log_bets(events, np.full(events.shape, 0.5))
        if family(self.signal).unit:
            events = detectors.high_values(values, strata)
        else:
            events = (values > (0.5 if self.sign > 0 else -0.5))[:, None]
        rates = detectors.running_rates(events, strata)
        if self.history.of_labels:
            # Where the text does not settle the label, a change of labels may be only a change of traffic.
            return events, detectors.log_bets(events, rates) * ((rates[:, 0] < 0.4) & self.strata.any())
        return events, detectors.log_bets(events, rates)

    def members(self, group: Group) -> Flags:
        return self.history.members(group)[self.places]


def _slower_than_any_hour(values: Floats, strata: Ints, times: Ints) -> Flags:
    """Latency follows the time of day, so it must pass the slowest time of an earlier day by a clear margin."""
    old = times <= times.max() - min(12 * _HOUR, np.ptp(times) // 2)
    levels = np.zeros(strata.max() + 1) + np.inf
    for stratum in np.unique(strata[old]):
        own = values[old & (strata == stratum)]
        levels[stratum] = np.median(own) if len(own) >= FEWEST_ROWS else np.inf
    excess, part_of_day = values - levels[strata], times // (2 * _HOUR) % 12
    parts = [excess[old & (part_of_day == part) & np.isfinite(excess)] for part in range(12)]
    slowest = max((np.median(part) for part in parts if len(part) >= 8), default=np.inf)
    # A time of day at which this slice was too rare to measure may simply be a slow one.
    known = np.array([len(part) >= 8 for part in parts])
    known &= np.roll(known, 1) & np.roll(known, -1) & (np.ptp(times[old]) >= 24 * _HOUR)
    slow: Flags = excess > slowest + np.where(known[part_of_day], log(1.3), log(4))
    return slow


@dataclass(slots=True)
class Finding:
    """`evidence` has paid for the choice of signal and slice, `strength` has not. `onset` is a place in the history,
    and `age` counts the rows since.
    """

    signal: str
    sign: int
    group: Group
    evidence: float
    strength: float
    onset: int
    event: int
    age: int = 0


def series_of(history: History, signal: str, sign: int, group: Group) -> Series | None:
    places, values = history.measured(signal, history.members(group))
    return Series(history, signal, sign, places, values) if len(places) >= FEWEST_ROWS and np.ptp(values) else None


def examine(series: Series, scope: Group, threshold: float) -> Finding:
    """The strongest case for a change within `scope`, which are the series' rows."""
    share = series.history.log_share(series.signal, series.places)
    whole, unlabelled = np.ones(len(series), bool), not any(series.history.counts[1:])
    whole_share, text_share = (_EITHER, _EITHER) if unlabelled else (_WHOLE if scope.labels else _POOLED, _TEXT)
    cases = [(scope, whole, detectors.rise(series.bets), whole_share + share)]
    if debut := _debut(series):
        cases.append((scope, whole, debut, _DEBUT))
    for group, among, found, prior in [*_by_label(series, scope), *_by_text(series, scope, text_share)]:
        if found.evidence + prior + share > 0:
            # A slice that has always differed from its strata wins those bets too, but not against its own past.
            own = detectors.rise(series.wager(among)[1])
            evidence, found = min(found.evidence + prior, own.evidence + text_share), min(found, own)
            prior = evidence - found.evidence
        cases.append((group, among, found, prior + share))
    findings = []
    for group, among, found, prior in cases:
        worth = found.evidence
        if worth + prior >= threshold:
            worth = _discounted(series, among, found) if _matters(series, among, found) else 0
        onset = int(series.places[among][found.onset])
        age = len(series.history) - onset
        findings.append(Finding(series.signal, series.sign, group, worth + prior, worth, onset, found.event, age))
    best = max(findings, key=lambda each: each.evidence)
    best.strength = max(each.strength for each in findings)
    return best


def _debut(series: Series) -> Rise | None:
    """Whether a tool that was never called before is suddenly common, in at least three different questions."""
    column, calls = series.history.columns[series.signal], np.flatnonzero(series.events[:, 0])
    if series.sign < 0 or column not in series.history.new_tools():
        return None
    first = np.nanargmax(series.history.values[:, column])
    if len(np.unique(series.rows["terms"][calls], axis=0)) < 3 or series.places[calls[0]] != first:
        return None
    if (series.strata[: calls[0]] == series.strata[calls[0]]).sum() < _DEBUT_AFTER:
        return None  # "never" means little after a few like questions
    won = series.bets[0, -2:, calls[0] + 1 :].sum(axis=1)
    return Rise(float(np.logaddexp.reduce(won) - log(2)), int(calls[0]), 0)


def _by_label(series: Series, scope: Group) -> list[tuple[Group, Flags, Rise, float]]:
    cases = []
    for label in ("model", "version"):
        codes = series.rows[label]
        for code in np.unique(codes[-200:]).tolist():
            among = codes == code
            if code and among.sum() >= FEWEST_ROWS and not among[-200:].all():
                group = Group(scope.labels | {label: series.history.name(label, code)})
                cases.append((group, among, detectors.rise(series.bets[..., among]), _LABEL))
    return cases


def _by_text(series: Series, scope: Group, share: float) -> list[tuple[Group, Flags, Rise, float]]:
    """Groups of terms, and groups of strata, which cost less to name as the values have singled them out already."""
    cases = []
    # A small charge for each row keeps out terms whose rows merely do no harm.
    scores = series.bets[len(series.bets) // 2] - np.array([0.003, 0.01, 0.02, 0, 0, 0])[:, None]
    spans = {(max(len(series) - length, 0), odds) for length, odds in _SPANS.items()}
    for index in (series.index, TermIndex(series.strata[:, None].astype(np.uint16) + 1)):
        if len(index.ids) < 2:
            continue
        tried = [(cover(index, scores[odds], start), odds) for start, odds in sorted(spans)]
        first, odds = max(tried, key=lambda each: each[0].score)
        among = index.holding(first.terms)
        onset = int(np.flatnonzero(among)[detectors.rise(series.bets[..., among]).onset])
        terms, cost, _ = cover(index, scores[odds], onset)
        among = index.holding(terms)
        group = Group(scope.labels, tuple(index.ids[terms].tolist())) if index is series.index else scope
        # An onset is counted at the group's own rows, where the budget allows one at every row.
        prior = share - log(2) - cost - log(among.mean())
        cases.append((group, among, detectors.rise(series.bets[..., among]), prior))
    return cases


def _discounted(series: Series, among: Flags, found: Rise) -> float:
    """The evidence, less what the questions' words explain, and with one person's like traces counting for less."""
    rows, after = series.rows[among], np.arange(among.sum()) >= found.onset
    events, strata = series.events[among, found.event], series.strata[among]
    part = np.clip(unexplained(rows["terms"], events, strata, after) / _ALL_BUT_CHANCE, 0, 1)
    alike = detectors.dependence(series.values[among], strata, after, rows["asker"].astype(np.intp))
    return float(found.evidence * part**2 / alike)


def _matters(series: Series, among: Flags, found: Rise) -> bool:
    """Whether the change is large enough to act on, in the strata that could show it."""
    strata, after = series.strata[among], np.arange(among.sum()) >= found.onset
    won = np.bincount(strata, series.bets[found.event, 0][among] * after)
    moved = won[strata] > 0
    change = detectors.shift(series.values[among][moved], strata[moved], after[moved])
    shown = np.flatnonzero(among)[after & moved & series.events[among, found.event]]
    if change is None or not len(shown) or change.after - change.before < family(series.signal).least:
        return False
    if series.history.of_labels and (-change.before < 0.8 or not _had_the_label(series, shown)):
        return False
    return not _new_questions(series, shown)


def _had_the_label(series: Series, shown: Ints) -> bool:
    """Whether the earlier questions most like those that now lack the label did have it."""
    terms = series.rows["terms"][:, : series.history.width]
    rarity = np.log(len(terms) / np.maximum(np.bincount(terms.ravel()), 1))
    rarity[0], earlier = 0, terms[: max(shown[0], 1)]
    nearest = [(np.isin(earlier, terms[row]) * rarity[earlier]).sum(axis=1).argmax() for row in shown[-20:]]
    return bool(series.events[nearest, 0].mean() < 0.3)


def _new_questions(series: Series, shown: Ints) -> bool:
    """Whether the rows that show a change ask something new. Too few have come yet to be a stratum of their own."""
    terms = series.rows["terms"]
    keys = np.where(terms, terms + series.rows["intent"].astype(np.intp)[:, None] * TERM_IDS, 0)
    earlier = keys[: shown[0]]
    counts = np.bincount(earlier.ravel(), minlength=keys.max() + 1)
    counts[0] = 2
    # How often a question holds a word that no other did is also the chance that the next one has a new word.
    usual = (counts[earlier] == 1).any(axis=1).mean() if len(earlier) else 0
    return bool((counts[keys[shown]] == 0).any(axis=1).mean() > (1 + usual) / 2)
