"""Each trial's time limit, kept fair when an `async` agent makes blocking calls.

Such a call stalls every trial. The stall is charged only to the trial that causes it, and a signal lets that trial
be stopped even though it never yields. Without signals (on Windows, or off the main thread), plain time is counted.
"""

import asyncio
import signal
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from assay.core.timer import Timer, current_timer

_TICK = 0.025
_STALL = 0.1


class Clock:
    def __init__(self) -> None:
        self.timers: set[Timer] = set()
        self._last_tick = time.monotonic()
        self._can_signal = hasattr(signal, "SIGURG") and threading.current_thread() is threading.main_thread()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Clock"]:
        ticking, stopped = asyncio.create_task(self._tick()), threading.Event()
        if self._can_signal:
            previous = signal.signal(signal.SIGURG, self._charge_stall)
            threading.Thread(target=self._watch, args=(stopped,), daemon=True, name="assay-clock").start()
        try:
            yield self
        finally:
            ticking.cancel()
            stopped.set()
            if self._can_signal:
                signal.signal(signal.SIGURG, previous)

    def start(self, timer: Timer) -> None:
        timer.used = -self._since_tick()  # the next tick charges the whole of its interval
        self.timers.add(timer)

    def _since_tick(self) -> float:
        elapsed = time.monotonic() - self._last_tick
        return min(elapsed, _STALL) if self._can_signal else elapsed

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            elapsed, self._last_tick = self._since_tick(), time.monotonic()
            for timer in list(self.timers):
                timer.charge(elapsed)

    def _watch(self, stopped: threading.Event) -> None:
        while not stopped.wait(_TICK):
            if time.monotonic() - self._last_tick > _STALL:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGURG)

    def _charge_stall(self, *_: object) -> None:
        """A handler runs in the context of the code that it interrupts."""
        timer = current_timer.get()
        if timer is not None and timer in self.timers and (error := timer.charge(_TICK)):
            raise error
