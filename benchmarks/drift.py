"""How soon the monitor names a drift, and how rarely it cries wolf, beside river's ADWIN."""

import argparse
import json
import math
import os
import pickle
import statistics
import tempfile
from array import array
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

from msgspec.structs import replace

from assay.monitor.alarms import Alarms
from assay.monitor.alert import Alert
from assay.monitor.settings import Settings
from assay.monitor.signals import Observation, measure, tool_signals
from benchmarks.common import peer_python, save, timed
from benchmarks.traffic import DATA, DRIFTS, HELD_OUT, Traffic, stable_observations

BEFORE, AFTER = 3000, 4000
FIRST_SEED = 6000
HEADLINE = next(iter(DRIFTS))
TOOLS = [*{tool: None for intent in DATA.intents.values() for tool in intent.plan}, "read_cache"]
PAIRS = ["run_sql → check_result", "check_result → run_sql", "run_sql → run_sql"]
observe = partial(measure, window=lambda model: 128_000)


def is_right(alert: Alert, kind: str, labelled: bool, intents: dict[str, str]) -> bool:
    """The signal that was changed, the slice in which it was, and examples that are mostly from there."""
    drift = DRIFTS[kind]
    if drift.everywhere:
        return alert.signal.startswith(drift.signals) and not alert.slice
    named = alert.slice == {"intent": DATA.target} if labelled else set(alert.slice) == {"text"}
    own = sum(intents[example] == DATA.target for example in alert.examples)
    return alert.signal.startswith(drift.signals) and named and own >= 0.8 * len(alert.examples)


def delay(seen: list[Observation], intents: list[str], kind: str, labelled: bool) -> tuple[float, bool, int]:
    """Affected traces until the first alert, whether it was right as first raised, and the alerts 600 traces on."""
    alarms, affected, found = Alarms(Settings()), 0, set()
    first, stop = (math.inf, False), math.inf
    by_id = {each.trace_id: intent for each, intent in zip(seen, intents, strict=True)}
    for number, each in enumerate(seen):
        affected += number >= BEFORE and (DRIFTS[kind].everywhere or intents[number] == DATA.target)
        for alert in alarms.observe(each if labelled else replace(each, intent="")):
            if not found:
                first, stop = (affected, affected > 0 and is_right(alert, kind, labelled, by_id)), number + 600
            found.add(alert.id)
        if number > stop:
            break
    return *first, len(found)


def made(kind: str, seed: int, **options) -> tuple[list[Observation], list[str]]:
    traces = Traffic(DATA, seed, **options).traces(BEFORE, AFTER, DRIFTS[kind])
    return tuple(map(list, zip(*((observe(trace), intent) for trace, intent in traces), strict=True)))


def for_adwin(seen: list[Observation], intents: list[str], kind: str) -> tuple[dict[str, array], list[int]]:
    """Its signals, and the count of affected traces at each trace since the onset."""
    return overall(seen), list(accumulate(DRIFTS[kind].everywhere or each == DATA.target for each in intents[BEFORE:]))


def delays(kind: str, seed: int, favoured: bool) -> dict:
    """Assay's with intent labels and without, and what ADWIN is to run on: the same traffic, and easier traffic."""
    seen, intents = made(kind, seed, chinese=seed % 2)
    return {
        "ours": [delay(seen, intents, kind, labelled) for labelled in (True, False)],
        "same": for_adwin(seen, intents, kind),
        "steady": for_adwin(*made(kind, seed, steady=True), kind) if favoured else None,
    }


def false_alerts(count: int, seed: int) -> int:
    alarms, traffic = Alarms(Settings()), Traffic(DATA, seed, labelled=seed % 2 == 0, chinese=seed % 4 > 1)
    return len({alert.id for each in stable_observations(traffic, count, observe) for alert in alarms.observe(each)})


def overall(observations) -> dict[str, array]:
    """Rates as 0 or 1, and amounts as logarithms, which suit ADWIN's bound better than their own scale."""
    rates = [*(f"tool:{tool}" for tool in TOOLS), *(f"sequence:{pair}" for pair in PAIRS)]
    amounts = ["steps", "tokens", "context_tokens", "cost", "latency"]
    series = {signal: array("f") for signal in [*rates, "tool_errors", *amounts]}
    each: Observation
    for each in observations:
        events = tool_signals(each.tools)
        for signal in rates:
            series[signal].append(signal in events)
        series["tool_errors"].append(each.values["tool_errors"])
        for signal in amounts:
            series[signal].append(math.log(each.values[signal]))
    return series


def adwin(runs: dict[str, list], count: int, steady: bool) -> dict:
    """Tuned on `count` stable traces. Gives its deltas, delays by kind, and false alarms on fresh shifting traffic."""
    series = {
        "stable": overall(stable_observations(Traffic(DATA, FIRST_SEED, steady=steady), count, observe)),
        "fresh": overall(stable_observations(Traffic(DATA, FIRST_SEED + 1), count // 2, observe)),
        "runs": [signals for each in runs.values() for signals, _ in each],
        "onset": BEFORE,
    }
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(pickle.dumps(series))
        answer = json.loads(
            timed([peer_python("river", "river"), Path(__file__).with_name("peers_adwin.py"), file.name]).output
        )
    firsts = iter(answer["firsts"])
    return answer | {
        kind: [math.inf if (first := next(firsts)) is None else counts[first - BEFORE] for _, counts in each]
        for kind, each in runs.items()
    }


def median(counts) -> str:
    found = statistics.median(counts)
    return f"{found:.0f}" if math.isfinite(found) else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="for each kind; three times as many for the first")
    parser.add_argument("--stable", type=int, default=2_000_000, help="traces in which to count false alerts")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    seeds = {kind: range(FIRST_SEED, FIRST_SEED + options.seeds * (3 if kind == HEADLINE else 1)) for kind in DRIFTS}
    tuned_on = options.stable // 4
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        started = {
            kind: [pool.submit(delays, kind, seed, seed < FIRST_SEED + options.seeds) for seed in seeds[kind]]
            for kind in DRIFTS
        }
        stable = [pool.submit(false_alerts, options.stable // 4, FIRST_SEED + part) for part in range(4)]
        runs = {kind: [run.result() for run in started[kind]] for kind in DRIFTS}
        peers = [
            pool.submit(
                adwin, {kind: [run[key] for run in runs[kind] if run[key]] for kind in DRIFTS}, tuned_on, steady
            )
            for key, steady in (("same", False), ("steady", True))
        ]
    same, favoured = (peer.result() for peer in peers)
    rows = []
    for kind in DRIFTS:
        ours = list(zip(*(run["ours"] for run in runs[kind]), strict=True))
        every = ours[0] + ours[1]
        rows.append(
            {
                "": kind + " (held out)" * (kind in HELD_OUT),
                "Assay": median([each[0] for each in ours[0]]),
                "Assay, no intent labels": median([each[0] for each in ours[1]]),
                "ADWIN": median(same[kind]),
                "ADWIN, favoured": median(favoured[kind]),
                "rightly named": " and ".join(f"{sum(each[1] for each in some)}/{len(some)}" for some in ours),
                "exactly one alert": f"{sum(each[2] == 1 for each in every)}/{len(every)}",
            }
        )
    counts = [part.result() for part in stable]
    halves = [f"{sum(counts[side::2])} in {options.stable // 2:,}" for side in (0, 1)]
    cells = [
        "false alerts in stable traces",
        *halves,
        *(f"{each['false_alarms']:,} in {tuned_on // 2:,}" for each in (same, favoured)),
        "",
        "",
    ]
    rows.append(dict(zip(rows[0], cells, strict=True)))
    deltas = [delta for delta in same["deltas"].values() if delta]
    hopeless = ", ".join(signal for signal, delta in same["deltas"].items() if not delta)
    method = (
        f"`python -m benchmarks.drift`: the median number of affected traces until the first alert, after {BEFORE:,} "
        f"stable ones; `missed` is none within {AFTER:,} more. The drifting intent has 10% of the traffic. Half the "
        "runs are in Chinese. Assay has its defaults, a shifting mix of intents, and days 2.5 times as slow as nights. "
        "ADWIN runs on each overall signal of the same traffic, each at the most sensitive `delta` that gave no alarm "
        f"in {tuned_on:,} stable traces of it: from {max(deltas):g} to {min(deltas):g}. "
        + (f"No `delta` down to 1e-300 does that for {hopeless}, which it therefore does not watch. " * bool(hopeless))
        + "Favoured, it is tuned and timed in the same way on traffic with a fixed mix and no nights. "
        "All false alerts are counted on fresh shifting traffic. Assay was never tuned on the kinds that are held out."
    )
    save("drift", method, rows)


if __name__ == "__main__":
    main()
