"""The monitor steps aside while senders are queueing. Low priority alone still costs them the write lock."""

import time

from assay.monitor.process import POLL_SECONDS

_LONGEST_SECONDS = 30


class Courtesy:
    def __init__(self) -> None:
        self._asked_at = -float("inf")
        self.caught_up()

    def ask(self) -> None:
        self._asked_at = time.monotonic()

    def caught_up(self) -> None:
        self._caught_up_at = time.monotonic()

    @property
    def steps_aside(self) -> bool:
        """Not once it has been behind for long, or lasting load would put off every alert."""
        now = time.monotonic()
        return now - self._asked_at < 1.5 * POLL_SECONDS and now - self._caught_up_at < _LONGEST_SECONDS
