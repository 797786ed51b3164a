"""Every endpoint of the JSON API, and the pace of ingest and of the monitor: at two sizes, on both stores."""

import json
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

from assay.core.span import Span
from assay.core.trace import Trace
from assay.store.database import Store
from assay.store.traces import add_spans
from benchmarks.common import save
from benchmarks.monitored_ingest import MONITOR
from benchmarks.pages import make_runs
from benchmarks.servers import Batch, Served, generate, serving_assay
from tests.support.postgres import Postgres

SIZES = ((20_000, 2000), (200_000, 20_000))  # spans, and trials in each of two runs
REPEATS = 5
# A line that trips, so that there is an alert to ask for.
MORE = "  - {metric: errors, ceiling: {warning: 0.1%}}\nsuite: suite.yaml\n"
BODIES = {
    "POST /v1/logs": {},
    "POST /api/traces/{trace_id}/feedback": {"kind": "thumbs_down"},
    "POST /api/alerts/{alert}/{action}": {},
    "PUT /api/status": {"status": "ok", "reason": "timing"},
    "POST /api/inbox/dismiss": {"traces": []},
}
VARIED = (
    "GET /api/traces?search=exception",
    "GET /api/traces?verdict=fail",
    "GET /api/signals/grader:no_mail?by=agent",
    "GET /api/signals/tool:run_sql",
)


def experiment_traces(count: int) -> list[Trace]:
    def trace(n: int) -> Trace:
        labels = {"variant": "ab"[n % 2], "user": f"user-{n}"}
        return Trace(f"ab-{n}", [Span("root", "agent", "agent", None, 1, 10**9 + n, "Hello", "Hi.", labels=labels)])

    return [trace(n) for n in range(count)]


def milliseconds(served: Served, request: str, body: object) -> float:
    with closing(served.connect()) as connection:
        start = time.perf_counter()
        connection.request(
            *request.split(), None if body is None else json.dumps(body), {"Content-Type": "application/json"}
        )
        response = connection.getresponse()
        answer = response.read()
    assert response.status < 300, (request, response.status, answer[:300])
    return (time.perf_counter() - start) * 1000


def time_endpoints(served: Served) -> dict[str, str]:
    newest = [each["id"] for each in served.json("/api/traces?source=production")["traces"]]
    names = {
        "trace_id": newest[0],
        "trace": newest[0],
        "run": "latest",
        "alert": served.json("/api/alerts?closed=true")["alerts"][0]["id"],
        "action": "acknowledge",
        "signal": "latency",
        "name": served.json("/api/experiments")["experiments"][0],
    }
    paths = served.json("/api/openapi.json")["paths"]
    documented = [f"{method.upper()} {path}" for path in paths for method in paths[path]]
    figures = {}
    for request in sorted({*documented, *VARIED} - {"POST /v1/traces"}, key=lambda each: each.split()[::-1]):
        body, filled = BODIES.get(request), request.format(**names)
        if request.startswith("DELETE"):
            times = [milliseconds(served, f"{filled}?{urlencode({'trace': newest[-1]})}", None)]
        else:
            times = [milliseconds(served, filled, body) for _ in range(1 if "action" in request else REPEATS)]
        figures[f"`{request}`"] = f"{statistics.median(times):,.0f}"
    return figures


def wait_for_monitor(served: Served) -> int:
    total = served.json("/api/traces?source=production")["total"]
    while served.json("/api/monitor")["traces"] < total:
        time.sleep(0.25)
    return total


def measure(folder: Path, store: str, batches: list[Batch], trials: int) -> dict[str, str]:
    folder.mkdir()
    make_runs(folder, store, trials)
    (monitor := folder / "monitor.yaml").write_text(MONITOR + MORE)
    with serving_assay(folder, "--store", store, "--no-monitor") as served:
        served.json("/api/traces")
        served.send(batches[:1], 1)
        start = time.perf_counter()
        sent = served.send(batches[1:], 4)
        served.json("/api/traces")
        figures = {"`POST /v1/traces`, spans a second": f"{sent / (time.perf_counter() - start):,.0f}"}
    with serving_assay(folder, "--store", store, "--monitor", str(monitor)) as served:
        start = time.perf_counter()
        read = wait_for_monitor(served)
        figures["the monitor, traces a second from its start"] = f"{read / (time.perf_counter() - start):,.0f}"
        with Store(store) as opened:
            add_spans(opened, experiment_traces(read // 10))
        wait_for_monitor(served)
        return figures | time_endpoints(served)


def main() -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        for spans, trials in SIZES:
            (folder := Path(name, str(spans))).mkdir()
            batches = list(generate(folder, spans, "genai"))
            for kind, store in (("SQLite", str(folder / "store")), ("PostgreSQL", postgres.new_database())):
                columns[f"{kind}, {spans:,} spans"] = measure(folder / kind, store, batches, trials)
    rows = [{"": key} | {name: each[key] for name, each in columns.items()} for key in next(iter(columns.values()))]
    method = (
        f"Milliseconds over HTTP, the median of {REPEATS} (a deletion and an alert's action, once). Each store also "
        "holds two runs, with a trial for every 10 spans. Four senders ingest, and then the monitor reads it all with "
        "five rules. PostgreSQL has its default settings, and shares the cores."
    )
    save("endpoints", method, rows)


if __name__ == "__main__":
    main()
