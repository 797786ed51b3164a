"""Spans a second until they can be queried, bytes a span, memory and start-up, beside MLflow. Both use SQLite."""

import argparse
import sqlite3
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.common import peer_python, save
from benchmarks.servers import Batch, Served, bytes_in, generate, serving, serving_assay

DIALECTS = ("genai", "openinference")
CONNECTIONS = (1, 4)


@dataclass
class Figures:
    """`rates` are by dialect and connections, and `sizes` by dialect."""

    rates: dict[tuple[str, int], float] = field(default_factory=dict)
    sizes: dict[str, float] = field(default_factory=dict)
    peak_mb: float = 0
    settled_mb: float = 0
    ready_seconds: float = 0


def measure(
    served: Served, workloads: dict[str, list[Batch]], stored: Callable[[], int], size: Callable[[], int], **sending
) -> Figures:
    """Each dialect's first batch warms the server up, and the rest are shared between the numbers of connections."""
    figures, sent = Figures(ready_seconds=served.ready_seconds), 0
    for dialect, batches in workloads.items():
        sent += served.send(batches[:1], 1, **sending)
        size_before, sent_before = size(), sent
        share = (len(batches) - 1) // len(CONNECTIONS)
        for number, connections in enumerate(CONNECTIONS):
            start = time.perf_counter()
            sent += (count := served.send(batches[1 + number * share :][:share], connections, **sending))
            while stored() < sent:
                assert time.perf_counter() - start < 120, "acknowledged spans never became queryable"
                time.sleep(0.05)
            figures.rates[dialect, connections] = count / (time.perf_counter() - start)
        figures.sizes[dialect] = (size() - size_before) / (sent - sent_before)
    figures.peak_mb, figures.settled_mb = served.peak_mb(), served.own_mb()
    return figures


def ask(database: Path, statement: str) -> int:
    with closing(sqlite3.connect(database, timeout=60)) as connection:
        return connection.execute(statement).fetchone()[0]


def settled_bytes(database: Path) -> int:
    """With the write-ahead log emptied, since its size does not grow with the spans."""
    while ask(database, "PRAGMA wal_checkpoint(TRUNCATE)"):
        time.sleep(0.05)
    return bytes_in(database.parent)


def assay(folder: Path, workloads: dict[str, list[Batch]], *options: str) -> Figures:
    with serving_assay(folder, *options) as served:
        figures = measure(
            served, workloads, lambda: served.json("/api/traces")["spans"], lambda: settled_bytes(folder / "assay.db")
        )
        if "--no-monitor" not in options:
            while served.json("/api/monitor")["waiting"] > len(workloads):  # a workload may end within a trace
                time.sleep(0.5)
            figures.settled_mb = served.own_mb()
        return figures


def mlflow(folder: Path, workloads: dict[str, list[Batch]]) -> Figures:
    program = Path(peer_python("mlflow", "mlflow")).with_name("mlflow")
    database = folder / "mlflow.db"
    command = [program, "server", "--backend-store-uri", f"sqlite:///{database}", "--host", "127.0.0.1"]
    with serving(command, folder, "/health") as served:
        time.sleep(20)  # its other processes are still starting, and would slow it down
        return measure(
            served,
            workloads,
            lambda: ask(database, "SELECT count(*) FROM spans"),
            lambda: settled_bytes(database),
            headers={"x-mlflow-experiment-id": "0"},
        )


def rows(ours: Figures, bare: Figures, theirs: Figures) -> list[dict[str, str]]:
    def row(name: str, read: Callable[[Figures], float], digits: int = 0, more_is_better: bool = False) -> dict:
        ratio = read(ours) / read(theirs) if more_is_better else read(theirs) / read(ours)
        columns = {"Assay": ours, "Assay, `--no-monitor`": bare, "MLflow": theirs}
        return {"": name, **{k: f"{read(v):,.{digits}f}" for k, v in columns.items()}, "Assay's lead": f"{ratio:.1f}x"}

    return [
        *(
            row(f"spans a second, {key[0]}, {key[1]} at a time", lambda each, key=key: each.rates[key], 0, True)
            for key in ours.rates
        ),
        *(row(f"bytes a span, {name}", lambda each, name=name: each.sizes[name]) for name in DIALECTS),
        row("peak memory during ingest, summed over processes (MB)", lambda each: each.peak_mb),
        row("memory once the monitor has read it all, as PSS (MB)", lambda each: each.settled_mb),
        row("seconds until ready", lambda each: each.ready_seconds, 1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=100_000, help="of each dialect, for Assay")
    parser.add_argument("--peer-spans", type=int, default=20_000, help="of each dialect, for MLflow")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads = {each: list(generate(folder, options.spans, each, seed)) for seed, each in enumerate(DIALECTS)}
        ours = assay(folder / "assay", workloads)
        bare = assay(folder / "bare", workloads, "--no-monitor")
        theirs = mlflow(
            folder / "mlflow", {k: batches[: options.peer_spans // 512] for k, batches in workloads.items()}
        )
    method = (
        "`python -m benchmarks.ingest`: OTLP batches of 512 spans (10 spans a trace), one or four at a time, to each "
        f"server with its defaults, timed until all can be queried. Assay took {options.spans:,} spans of each "
        f"dialect, and MLflow the first {options.peer_spans:,}."
    )
    save("ingest", method, rows(ours, bare, theirs))


if __name__ == "__main__":
    main()
