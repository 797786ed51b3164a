"""Several runs ranked on the tasks that they share, with the ranks that the evidence cannot tell apart."""

from collections.abc import Sequence
from itertools import combinations
from math import fsum

from msgspec import Struct

from assay.core.errors import InputError
from assay.core.run import Run
from assay.harness.listing import agent_label
from assay.harness.pairing import Pair, load_tallies, rate_of, same_task
from assay.harness.tallies import Counts, Tally
from assay.stats.paired import ALPHA, holm, paired_p
from assay.stats.rates import Estimate, clustered_rate
from assay.store.database import Store


class Entry(Struct):
    """Its true rank is from `best_rank` to `worst_rank`. `efficient`: no other run is both as good and as cheap."""

    run: str
    name: str
    partial: bool
    trials: Counts
    pass_rate: Estimate
    cost: float | None
    latency: float | None
    tokens: float | None
    rank: int = 1
    best_rank: int = 1
    worst_rank: int = 1
    beats: list[str] = []
    efficient: bool | None = None


class Leaderboard(Struct):
    """`set_aside` counts tasks that changed, or that lack a scored trial in some run."""

    tasks: int
    set_aside: int
    entries: list[Entry]

    @property
    def conclusive(self) -> bool:
        return not any(each.partial or each.trials.too_many_unscored for each in self.entries)


def build_leaderboard(store: Store, runs: Sequence[Run]) -> Leaderboard:
    if len({run.id for run in runs}) < max(len(runs), 2):
        raise InputError("a leaderboard needs two runs or more, each named once")
    loaded = [load_tallies(store, run) for run in runs]
    shared = [
        id
        for id, first in loaded[0].items()
        if all(id in each and each[id].counts.scored and same_task(each[id].task, first.task) for each in loaded)
    ]
    if not shared:
        raise InputError("no unchanged task has a scored trial in every one of these runs")
    entries = [_entry(run, each, shared) for run, each in zip(runs, loaded, strict=True)]
    pairs = list(combinations(range(len(runs)), 2))
    p_values = holm([paired_p([Pair(loaded[i][id], loaded[j][id]).tries for id in shared]) for i, j in pairs])
    for pair, p_value in zip(pairs, p_values, strict=True):
        if p_value <= ALPHA:
            loser, winner = sorted((entries[index] for index in pair), key=lambda entry: entry.pass_rate.value)
            winner.beats.append(loser.run)
            loser.best_rank += 1
    for entry in entries:
        entry.rank = 1 + sum(other.pass_rate.value > entry.pass_rate.value + 1e-12 for other in entries)
        entry.worst_rank = len(entries) - len(entry.beats)
        entry.efficient = _efficient(entry, entries)
    every_task = {id for each in loaded for id in each}
    return Leaderboard(len(shared), len(every_task) - len(shared), sorted(entries, key=lambda entry: entry.rank))


def _entry(run: Run, tallies: dict[str, Tally], shared: list[str]) -> Entry:
    def mean(name: str) -> float | None:
        sums = [tallies[id].sums[name] for id in shared if name in tallies[id].sums]
        return fsum(total / count for total, count in sums) / len(sums) if sums else None

    counts = Counts()
    for tally in tallies.values():
        counts.add(tally.counts)
    rate = clustered_rate([rate_of(tallies[id].counts) for id in shared], [1.0] * len(shared))
    partial = counts.total < run.planned_trials
    return Entry(run.id, agent_label(run), partial, counts, rate, mean("cost"), mean("latency"), mean("n_total_tokens"))


def _efficient(entry: Entry, entries: list[Entry]) -> bool | None:
    if entry.cost is None:
        return None
    own = entry.pass_rate.value, entry.cost
    others = [(other.pass_rate.value, other.cost) for other in entries if other.cost is not None]
    return not any(rate >= own[0] and cost <= own[1] and (rate, cost) != own for rate, cost in others)
