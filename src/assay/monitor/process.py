"""Runs the live monitor beside a server, in a process of its own: grading then takes no time from ingest."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

POLL_SECONDS = 0.1
_LASTING_POLLS = 5  # a queue that clears by itself within this is no burst
_RESTART_SECONDS, _STOP_SECONDS = 2, 10


@contextmanager
def running(store_location: str, monitor_file: Path | None, swamped: Callable[[], bool]) -> Iterator[None]:
    """Raises `InputError` for a bad file. If the process dies, as a user's grader can make it, another is started.

    A byte on its input tells it that the server is `swamped`.
    """
    if monitor_file:
        from assay.monitor.loading import load_settings

        load_settings(monitor_file)
    command = [sys.executable, "-P", "-m", "assay.monitor.live.service", *([str(monitor_file)] if monitor_file else [])]
    environment = os.environ | {"ASSAY_STORE": store_location, "OPENBLAS_NUM_THREADS": "1"}
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment, bufsize=0)
            assert process.stdin
            os.set_blocking(process.stdin.fileno(), False)
            polls = 0
            while not stop.wait(POLL_SECONDS) and process.poll() is None:
                polls = polls + 1 if swamped() else 0
                if polls >= _LASTING_POLLS:
                    with suppress(OSError):
                        process.stdin.write(b".")
            if not stop.is_set():
                logging.getLogger("assay").error("the monitor ended with code %s, and is restarted", process.returncode)
            try:
                process.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            stop.wait(_RESTART_SECONDS)

    supervisor = threading.Thread(target=supervise, daemon=True, name="assay-monitor")
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
