"""What a second worker gives an agent that needs the CPU. Run: python -m benchmarks.workers"""

import json
import tempfile
from pathlib import Path

from benchmarks.common import ASSAY, save, timed
from tests.support.cluster import dask_cluster

TRIALS = 500
AGENT = "def agent(message):\n    return sum(number * number for number in range(2_500_000)) > 0\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "suite")
        folder.mkdir()
        task = {"input": "go", "graders": [{"type": "exact", "value": "true"}]}
        (folder / "agent.py").write_text(AGENT)
        (folder / "suite.yaml").write_text(json.dumps({"agent": "agent.py:agent", "trials": TRIALS, "tasks": [task]}))

        def seconds(*options: str) -> float:
            return timed([ASSAY, "run", "--store", f"{scratch}/store", *options], folder).seconds

        times = {"one process": seconds(), "`--workers 2`": seconds("--workers", "2")}
        with dask_cluster(Path(scratch, "cluster"), workers=2, threads=2) as (address, _):
            times["`--cluster`, two Dask workers"] = seconds("--cluster", address)
    rows = [
        {"": name, "time": f"{each:.1f} s", "speed-up": f"{times['one process'] / each:.2f}x"}
        for name, each in times.items()
    ]
    save("workers", f"Whole process: {TRIALS} trials of an agent that computes in pure Python.", rows)


if __name__ == "__main__":
    main()
