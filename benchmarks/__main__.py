"""Runs benchmarks, then writes docs/performance.md from the saved results.

python -m benchmarks [NAME...]      all of them, or those named
python -m benchmarks --page         only the page
"""

import json
import os
import subprocess
import sys

from benchmarks.common import ROOT

# Each benchmark, with the tables that it saves and their headings.
BENCHMARKS = {
    "harness": {"harness": "Harness overhead", "start_up": "Start-up", "long_transcripts": "Long transcripts"},
    "model_loop": {"model_loop": "Model loop"},
    "workers": {"workers": "Workers"},
    "interfaces": {"interfaces": "Commands, Python and pytest"},
    "early_stop": {"early_stop": "Early stopping"},
    "sandbox": {"sandbox": "Sandboxes"},
    "worlds": {"worlds": "Large states and corpora"},
    "calibration": {"corrected_rate": "The corrected pass rate", "real_judge": "A small real model as a judge"},
    "grounded_numbers": {"grounded_numbers": "Errors of `grounded_numbers`"},
    "tracing": {"tracing": "Tracing"},
    "formats": {"formats": "Import and export"},
    "ingest": {"ingest": "Ingest"},
    "queries": {"queries": "Queries"},
    "endpoints": {"endpoints": "Endpoints on both stores"},
    "pages": {"pages": "Pages"},
    "drift": {"drift": "Drift"},
    "monitored_ingest": {"monitored_ingest": "Ingest with monitoring"},
}
INTRODUCTION = """# Performance

`python -m benchmarks` measures all of this and writes this page. A peer is timed in the same run as Assay, in an \
environment of its own. On a shared machine, times and ratios move by a quarter or more from run to run.
"""


def table(name: str, heading: str, benchmark: str) -> str:
    result = json.loads((ROOT / f"benchmarks/results/{name}.json").read_text(encoding="utf-8"))
    header = list({key: None for row in result["rows"] for key in row})
    rows = [header, ["---"] * len(header), *([str(row.get(key, "")) for key in header] for row in result["rows"])]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    source = f"`python -m benchmarks {benchmark}`, on {result['machine']}.\n"
    return "\n\n".join([f"## {heading}", result["method"], lines, source])


def main(names: list[str]) -> None:
    if unknown := set(names) - {*BENCHMARKS, "--page"}:
        sys.exit(f"no benchmark is named {', '.join(unknown)}; there are: {', '.join(BENCHMARKS)}")
    # Peers are installed with their byte code, so Assay must have its own.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([sys.executable, "-m", "compileall", "-q", ROOT / "src"], check=True)
    for name in [] if "--page" in names else names or BENCHMARKS:
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT, check=True)
    tables = [table(name, heading, each) for each, saved in BENCHMARKS.items() for name, heading in saved.items()]
    (ROOT / "docs/performance.md").write_text("\n".join([INTRODUCTION, *tables]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
