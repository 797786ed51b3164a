"""river's ADWIN on each overall signal. Runs in river's own environment: `python peers_adwin.py SERIES.pickle`."""

import json
import pickle
import sys
from pathlib import Path

from river.drift import ADWIN

DELTAS = [10.0**-power for power in (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 30, 45, 70, 100, 150, 220, 300)]


def alarms(values, delta):
    detector = ADWIN(delta=delta)
    for position, value in enumerate(values):
        detector.update(value)
        if detector.drift_detected:
            yield position


def main() -> None:
    """Each signal gets the most sensitive delta that is silent on `stable`. One that has none is left out."""
    series = pickle.loads(Path(sys.argv[1]).read_bytes())
    deltas = {
        signal: next((delta for delta in DELTAS if next(alarms(values, delta), None) is None), None)
        for signal, values in series["stable"].items()
    }

    def every_alarm(run):
        return [at for signal, values in run.items() if deltas[signal] for at in alarms(values, deltas[signal])]

    firsts = [min((at for at in every_alarm(run) if at >= series["onset"]), default=None) for run in series["runs"]]
    print(json.dumps({"deltas": deltas, "firsts": firsts, "false_alarms": len(every_alarm(series["fresh"]))}))


if __name__ == "__main__":
    main()
