"""How long pages take to be usable in Chromium, with a million spans and two 20,000-trial runs stored.

It runs on SQLite, and then on PostgreSQL at a share of that size.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from assay.core.span import Message, Span, ToolRequest, Usage
from assay.core.trace import Trace
from assay.store.database import Store
from assay.store.traces import add_spans
from benchmarks.common import ASSAY, save, timed
from benchmarks.servers import Served, generate, serving
from tests.support.browser import chromium
from tests.support.postgres import Postgres

REPEATS = 3
MONITOR_SECONDS = 30
AGENT = """
async def one(message, trial):
    return "yes" if (int(message) + trial.index) % 5 else "no"

async def other(message, trial):
    return "yes" if (int(message) + trial.index) % 7 else "no"
"""
SUITE = "name: large\nkind: capability\ntrials: 10\ngraders: [{type: exact, value: 'yes'}]\ntasks: tasks.jsonl\n"
# From the start of the navigation until the frame after the page and its script have loaded.
USABLE = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
# Polled within the page, so that the driver's own round trips are not counted.
WHOLE = """async () => {
    while (document.querySelector("[data-lazy]")) {
        if (performance.now() > 30000) throw new Error("a late part did not load");
        await new Promise(requestAnimationFrame);
    }
    return performance.now();
}"""


def make_runs(folder: Path, store: str, trials: int) -> list[str]:
    tasks = (json.dumps({"id": f"task-{n}", "input": str(n), "intent": f"intent-{n % 8}"}) for n in range(trials // 10))
    for name, text in {"agent.py": AGENT, "suite.yaml": SUITE, "tasks.jsonl": "\n".join(tasks)}.items():
        (folder / name).write_text(text)
    commands = (
        [ASSAY, "run", ".", "--agent", f"agent.py:{name}", "--store", store, "--json"] for name in ("one", "other")
    )
    return [json.loads(timed(command, folder).output)["run"] for command in commands]


def long_trace(steps: int) -> Trace:
    spans = [Span("root", "agent", "agent", None, 1, 10**12, "Tidy the repository.", "Done.")]
    for n in range(steps // 2):
        request, at = ToolRequest("read_file", {"path": f"src/module_{n}.py"}, str(n)), (n + 1) * 10**8
        reply = Message(
            "assistant", "I will read the next file, to see what uses this function.", tool_calls=(request,)
        )
        spans.append(Span(f"m{n}", "chat", "model", "root", at, at + 10**7, reply=reply, usage=Usage(900, 40)))
        result = f"def function_{n}():\n    return {n}\n" * 30
        spans.append(Span(f"t{n}", "read_file", "tool", "root", at + 10**7, at + 10**8, request.arguments, result))
    return Trace("long", spans)


def addresses(served: Served, baseline: str, candidate: str) -> dict[str, str]:
    trace = served.json("/api/traces?source=production&limit=1&offset=100")["traces"][0]
    return {
        "home, with the server just started": "/",
        "runs": "/runs",
        "one run": f"/runs/{baseline}",
        "a task's two trials, aligned": f"/compare/task?baseline={baseline}&candidate={candidate}&task=task-5",
        "two runs compared": f"/compare?baseline={baseline}&candidate={candidate}",
        "leaderboard": "/leaderboard",
        "suite": "/suites/large",
        "task form": "/task?suite=large",
        "traces": "/traces",
        "traces, searched": "/traces?search=exception",
        "conversations": "/conversations",
        "a transcript": f"/traces/{trace['id']}",
        "a 2,000-step transcript": "/traces/long",
        "the same, searched": "/traces/long?q=function_999",
        **{name: f"/{name}" for name in ("signals", "alerts", "monitor", "inbox", "experiments", "review")},
    }


def timed_row(page, name: str, address: str) -> dict[str, str]:
    times, whole = [], []
    for _ in range(1 + REPEATS):
        assert page.goto(address).ok, address
        times.append(page.evaluate(USABLE))
        whole.append(page.evaluate(WHOLE))
    figures = {"first ms": times[0], "again ms": statistics.median(times[1:]), "with late parts, first ms": whole[0]}
    print(name, figures, flush=True)
    return {column: f"{value:,.0f}" for column, value in figures.items()}


def measure(folder: Path, store: str, spans: int, trials: int) -> tuple[str, dict[str, dict[str, str]]]:
    """What the store held, and each page's figures."""
    folder.mkdir()
    home, serve = folder / "assay", [ASSAY, "serve", "--store", store]
    with serving(serve, home, "/healthz") as served:
        sent = served.send(generate(folder, spans, "genai"), connections=4)
        deadline, runs = time.monotonic() + MONITOR_SECONDS, make_runs(home, store, trials)
        while (watched := served.json("/api/monitor"))["waiting"] and time.monotonic() < deadline:
            time.sleep(1)
    with Store(store) as opened:
        add_spans(opened, [long_trace(2000)])
    with serving([*serve, "--no-monitor", "--suite", "."], home, "/healthz") as served, chromium() as browser:
        page = browser.new_page(base_url=f"http://127.0.0.1:{served.port}")
        page.goto("/healthz")
        rows = {name: timed_row(page, name, address) for name, address in addresses(served, *runs).items()}
    held = f"{sent:,} spans ({watched['traces']:,} traces read by the monitor) and two runs of {trials:,} trials"
    return held, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--trials", type=int, default=20_000)
    parser.add_argument("--postgres-share", type=float, default=0.1, help="of those sizes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        held, rows = measure(Path(scratch, "sqlite"), f"{scratch}/store", options.spans, options.trials)
        sizes = (round(size * options.postgres_share) for size in (options.spans, options.trials))
        with Postgres() as postgres:
            also_held, also = measure(Path(scratch, "postgres"), postgres.new_database(), *sizes)
    method = (
        "`python -m benchmarks.pages`: in Chromium, until a page is drawn and takes keys. "
        f"`again` is the median of {REPEATS} more visits. Late parts are signal charts, verdicts and findings. "
        f"SQLite holds {held}. To keep the benchmark short, PostgreSQL holds {options.postgres_share:.0%} of that: "
        f"{also_held}."
    )
    last = "PostgreSQL: first / again / with late parts"
    save(
        "pages", method, [{"page": name} | row | {last: " / ".join(also[name].values())} for name, row in rows.items()]
    )


if __name__ == "__main__":
    main()
