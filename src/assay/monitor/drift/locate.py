"""Given that a signal has changed: for which traces, since when, and what else moved with it."""

from dataclasses import dataclass

import numpy as np

from assay.monitor.drift.examine import FEWEST_ROWS, Finding, Series, series_of, stratified
from assay.monitor.drift.history import Group, History
from assay.monitor.signals import FAMILIES, family
from assay.stats import detectors
from assay.stats.detectors import Flags, Floats, Ints, Shift
from assay.stats.term_groups import cover

_SIZES = (0.04, 0.1, 0.25, 0.45, 0.8)
_NARROWER, _ELSEWHERE = 2.5, 0.5
_MOVED = 3.5


@dataclass(slots=True)
class Located:
    """`onset` is a place in the history. `typical` are the rows since then that show the change, best first."""

    series: Series
    group: Group
    onset: int
    typical: Ints
    normal: Ints


def locate(history: History, finding: Finding) -> Located:
    """Narrows from the whole agent to an intent, terms, and a version or model, while each step is borne out."""
    series = series_of(history, finding.signal, finding.sign, Group())
    assert series is not None
    events, onset, group = series.events[:, finding.event], finding.onset, finding.group
    for _ in range(2):
        after = series.places >= onset
        group = _narrowed(series, events, _usual(events, series.strata, after), after)
        among = series.members(group)
        onset = int(series.places[among][detectors.rise(series.bets[..., among]).onset])
    after = series.places >= onset
    usual = _usual(events, series.strata, after)
    shown = np.flatnonzero(among & after & events)[::-1]
    typical = shown[np.argsort(usual[shown].round(1), kind="stable")]
    like = np.isin(series.strata, series.strata[typical[:5]])
    normal = np.flatnonzero(among & like & ~after & ~events)[::-1]
    return Located(series, group, onset, series.places[typical], series.places[normal])


def _usual(events: Flags, strata: Ints, after: Flags) -> Floats:
    """Each row's chance of the event before the onset. In a stratum with no such past, it is the later rate."""
    hits, counts = (np.bincount(strata, weights) for weights in (events & ~after, ~after))
    overall = np.bincount(strata, events) / np.maximum(np.bincount(strata), 1)
    return ((hits + overall) / (counts + 1))[strata]


def _scores(excess: Floats, among: Flags) -> Floats:
    """For each size of rise, each row's evidence of being affected. Rows that were always high count against."""
    sizes = np.array(_SIZES)[:, None]
    scores: Floats = among * sizes * (excess - sizes / 2) / max(excess[among].var(), excess[among].mean() / 2, 0.02)
    return scores


def _narrowed(series: Series, events: Flags, usual: Floats, among: Flags) -> Group:
    start, labels, excess = int(among.argmax()), {}, events - usual
    # Unlike the scores, these say nothing of a row that could not have shown the change.
    bets = detectors.log_bets(events[:, None], np.maximum(usual, 0.1)[:, None])[0, :3]

    def elsewhere(held: Flags) -> float:
        return float((bets @ (among & ~held)).max())

    intents = series.rows["intent"]
    code = _leading(intents, _scores(excess, among), among)[0]
    if elsewhere(intents == code) <= _ELSEWHERE:
        labels["intent"], among = series.history.name("intent", code), among & (intents == code)
    scores, terms = _scores(excess, among), []
    found = max((cover(series.index, line, start) for line in scores), key=lambda each: each.score)
    held = among & series.index.holding(found.terms)
    # With no intent to name, the text is the only way to say which questions are meant.
    margin = 2 * _NARROWER if labels.get("intent") or not labels else _NARROWER / 2
    apart = held.any() and (among & ~held).sum() >= FEWEST_ROWS and (bool(labels) or elsewhere(held) < -_NARROWER)
    if apart and found.score > scores.sum(axis=1).max() + margin:
        terms, among = series.index.ids[found.terms].tolist(), held
    for label in ("version", "model"):
        code, lead = _leading(series.rows[label], _scores(excess, among), among)
        if code and lead > _NARROWER:
            labels[label], among = series.history.name(label, code), among & (series.rows[label] == code)
    # A new model or version has no past of its own, so it is compared with what ran before it.
    is_new = series.history.members(Group(labels))[series.places[:start]].sum() < FEWEST_ROWS
    return Group(labels, tuple(terms), int(series.rows["time_ns"][start]) if is_new else 0)


def _leading(codes: Ints, scores: Floats, among: Flags) -> tuple[int, float]:
    """The label whose rows hold most of the change, and by how much they explain it better than all rows do."""
    totals = np.array([np.bincount(codes, line) for line in scores]).max(axis=0)
    code = int(np.where(np.bincount(codes, among) > 0, totals, -np.inf).argmax())
    return code, float(totals[code] - scores.sum(axis=1).max())


def movement(history: History, signal: str, among: Flags, onset: int, raw: bool = False) -> Shift | None:
    """Among like questions. With `raw`, an amount is in its own unit and not a logarithm."""
    places, values = history.measured(signal, among)
    if not len(places):
        return None
    _, strata = stratified(history, places, values)
    if raw and (unit := family(signal).unit):
        values = np.expm1(values) * unit
    return detectors.shift(values, strata, places >= onset)


def moved_signals(located: Located) -> list[str]:
    """The signals that moved in the group at the onset. The first is the likeliest cause of the others."""
    history, found = located.series.history, located.series.signal
    among = history.members(located.group)
    # A rare event that came once or twice stands out by its z alone.
    sizes, fewest = {}, 2.5 / among[located.onset :].sum()
    for signal in history.columns:
        change = movement(history, signal, among, located.onset)
        kind = family(signal)
        if (
            change
            and signal != "latency"
            and abs(change.z) > _MOVED
            and abs(change.after - change.before) >= max(kind.least, 0 if kind.unit else fewest)
        ):
            sizes[signal] = abs(change.z) * (int(np.sign(change.z)) in kind.signs or history.of_labels)
    sizes[found] = max(sizes.get(found, 0), _MOVED)
    order = list(FAMILIES)

    def rank(signal: str) -> tuple[bool, int, float]:
        weak = signal != found and (history.of_labels or sizes[signal] < 0.5 * min(max(sizes.values()), 10))
        return weak, order.index(signal.partition(":")[0]), -sizes[signal]

    return sorted((signal for signal in sizes if sizes[signal]), key=rank)
