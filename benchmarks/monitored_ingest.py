"""Whether the monitor slows ingest, and whether it keeps up with ten times MLflow's bare rate."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import ingest
from benchmarks.common import save
from benchmarks.servers import Batch, Served, generate, serving_assay

MONITOR = """
quiet: 1s
rules:
  - {type: transcript, max_toolcalls: 5}
  - {type: regex, name: ends_a_sentence, value: '\\.$'}
  - {type: not, name: no_apology, grader: {type: contains, value: sorry}}
  - {type: tool_calls, name: no_mail, forbidden: [{tool: send_email}]}
  - {type: tool_calls, name: looks_first, where: {agent: billing}, required: [{tool: get_order}]}
lines:
  - {metric: tool_errors, ceiling: {warning: 40%, stop: 60%}}
  - {metric: latency, percentile: 95, ceiling: {warning: 30}}
"""


def paced(served: Served, batches: list[Batch], rate: float, backlog: list[int]) -> Iterator[Batch]:
    """Notes the monitor's backlog every second."""
    start, sent = time.perf_counter(), 0
    for batch in batches:
        time.sleep(max(start + sent / rate - time.perf_counter(), 0))
        if time.perf_counter() - start > len(backlog):
            backlog.append(served.json("/api/monitor")["waiting"])
        sent += batch[0]
        yield batch


def sustained(folder: Path, monitor: Path, batches: list[Batch], rate: float) -> dict[str, str]:
    with serving_assay(folder, "--monitor", str(monitor)) as served:
        while not served.json("/api/monitor")["rules"]:
            time.sleep(0.2)
        backlog, start = [], time.perf_counter()
        sent = served.send(paced(served, batches, rate, backlog), max(ingest.CONNECTIONS))
        seconds = time.perf_counter() - start
        total = served.json("/api/traces")["total"]
        while (now := served.json("/api/monitor"))["traces"] < total:
            time.sleep(0.1)
        drained = time.perf_counter() - start - seconds
        alerts, memory = served.json("/api/alerts?closed=true")["alerts"], served.peak_mb()
    graded = sum(rule["counts"]["graded"] for rule in now["rules"])
    third = len(backlog) // 3
    thirds = [statistics.median(backlog[part * third :][:third]) for part in range(3)]
    return {
        "spans a second sustained, of those offered": f"{sent / seconds:,.0f} of {rate:,.0f}, for {seconds:.0f} s",
        "traces waiting, by thirds of that time": ", ".join(f"{each:,.0f}" for each in thirds),
        "seconds from the last span to the last grade": f"{drained:.1f}",
        "traces, grades and alerts": f"{total:,}, {graded:,} and {len(alerts)}",
        "peak memory, all processes (MB)": f"{memory:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=900_000)
    parser.add_argument("--peer-rate", type=float, help="spans a second to assume for MLflow; nothing is then saved")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (monitor := folder / "monitor.yaml").write_text(MONITOR)
        batches = list(generate(folder, options.spans, "genai"))
        burst = {"genai": batches[:157]}
        peer = options.peer_rate or max(ingest.mlflow(folder / "mlflow", {"genai": batches[:61]}).rates.values())
        bare = max(ingest.assay(folder / "bare", burst, "--no-monitor").rates.values())
        ours = max(ingest.assay(folder / "burst", burst, "--monitor", str(monitor)).rates.values())
        figures = {
            "spans a second at most, MLflow": f"{peer:,.0f}",
            "spans a second at most, Assay with `--no-monitor`": f"{bare:,.0f} ({bare / peer:.1f}x)",
            "spans a second at most, Assay with the monitor": f"{ours:,.0f} ({ours / peer:.1f}x)",
            **sustained(folder / "paced", monitor, batches, 10 * peer),
        }
    if options.peer_rate:
        return print(*(f"{name}: {value}" for name, value in figures.items()), sep="\n")
    method = (
        "`python -m benchmarks.monitored_ingest`: five code rules, two lines and drift detection, on traces of 10 "
        "spans. Assay is first sent all that it will take, and then ten times MLflow's best rate, by four senders. "
        "MLflow's is measured on 30,000 spans. A trace waits "
        "1 s for late spans, so about a second's traces are always waiting."
    )
    return save("monitored_ingest", method, [{"": name, "measured": value} for name, value in figures.items()])


if __name__ == "__main__":
    main()
