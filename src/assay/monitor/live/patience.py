"""How long spans have lately kept coming after their trace seemed complete, as when another service exports them."""

import time
from collections import OrderedDict, deque

_REMEMBERED, _FEWEST, _SAMPLE = 10_000, 10, 50
_LONGEST_NS, _FORGOTTEN_NS = 60 * 10**9, 3600 * 10**9


class Patience:
    def __init__(self) -> None:
        self._read: OrderedDict[str, tuple[int, int]] = OrderedDict()
        self._late: deque[tuple[int, int]] = deque(maxlen=_SAMPLE)

    def note(self, trace_id: str, spans: int, changed_ns: int) -> None:
        """For each trace that is taken for complete. Feedback is no span."""
        spans_then, then_ns = self._read.setdefault(trace_id, (spans, changed_ns))
        if spans > spans_then and changed_ns - then_ns < _LONGEST_NS:
            self._late.append((changed_ns - then_ns, changed_ns))
        if len(self._read) > _REMEMBERED:
            self._read.popitem(last=False)

    def seconds(self) -> float:
        """Long enough for nine in ten of them, or 0 if they are rare."""
        waits = sorted(wait for wait, at in self._late if time.time_ns() - at < _FORGOTTEN_NS)
        return 1.25 * waits[len(waits) * 9 // 10] / 1e9 if len(waits) >= _FEWEST else 0
