"""What the server benchmarks share: the workload, a sender, and a server process that is watched from outside."""

import http.client
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from benchmarks.common import ASSAY, NO_TELEMETRY, ROOT, peer_python

GENERATOR = ROOT.parent / "shared" / "bench" / "gen.py"
Batch = tuple[int, bytes]


def generate(folder: Path, spans: int, dialect: str, seed: int = 1) -> Iterator[Batch]:
    """Seeded OTLP requests with their span counts. They come through a pipe, since a million spans are 1.7 GB."""
    if not GENERATOR.exists():
        sys.exit(f"this benchmark needs the workload generator at {GENERATOR}")
    python = peer_python("workload", "orjson", "opentelemetry-proto")
    os.mkfifo(pipe := folder / f"{dialect}.otlp")
    command = [python, GENERATOR, pipe, "--spans", str(spans), "--dialect", dialect, "--seed", str(seed)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL), pipe.open("rb") as frames:
        while header := frames.read(8):
            size, count = struct.unpack("<II", header)
            yield count, frames.read(size)


class Served:
    def __init__(self, port: int, group: int) -> None:
        self.port, self.group = port, group
        self.ready_seconds = 0.0

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def get(self, path: str) -> bytes:
        with closing(self.connect()) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            body = response.read()
        if response.status != 200:
            raise ConnectionError(f"{path} answered {response.status}: {body[:300]!r}")
        return body

    def json(self, path: str) -> dict:
        return json.loads(self.get(path))

    def send(self, batches: Iterable[Batch], connections: int, headers: dict[str, str] | None = None) -> int:
        """Returns the spans acknowledged, which must be all."""
        remaining, lock = iter(batches), threading.Lock()

        def take() -> Batch | None:
            with lock:
                return next(remaining, None)

        def sender(_: int) -> int:
            sent = 0
            with closing(self.connect()) as connection:
                for count, body in iter(take, None):
                    connection.request("POST", "/v1/traces", body, {**_PROTOBUF, **(headers or {})})
                    response = connection.getresponse()
                    answer = response.read()
                    assert response.status == 200, (response.status, answer[:300])
                    sent += count
            return sent

        with ThreadPoolExecutor(connections) as pool:
            return sum(pool.map(sender, range(connections)))

    def peak_mb(self) -> float:
        """The peak resident memory of each of the server's processes, summed. Shared libraries count in each."""
        return self._summed_mb("status", "VmHWM:")

    def own_mb(self) -> float:
        """What the processes hold now, with each shared page divided among those that use it."""
        return self._summed_mb("smaps_rollup", "Pss:")

    def _summed_mb(self, file: str, field: str) -> float:
        total = 0
        for figures in Path("/proc").glob(f"[0-9]*/{file}"):
            with suppress(OSError, IndexError):
                if os.getpgid(int(figures.parent.name)) == self.group:
                    total += int(figures.read_text().split(field)[1].split()[0])
        return total / 1024


_PROTOBUF = {"Content-Type": "application/x-protobuf"}


@contextmanager
def serving(command: list, folder: Path, health: str) -> Iterator[Served]:
    """Adds `--port` to the command, and waits until `health` answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.mkdir(exist_ok=True)
    with (log := folder.with_suffix(".log")).open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=folder,
            env=os.environ | NO_TELEMETRY,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    served = Served(port, process.pid)
    try:
        while not served.ready_seconds:
            try:
                served.get(health)
                served.ready_seconds = time.perf_counter() - start
            except OSError:
                if process.poll() is not None:
                    sys.exit(f"{command} stopped:\n{log.read_text()[-2000:]}")
                time.sleep(0.02)
        yield served
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(20)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def serving_assay(folder: Path, *options: str):
    return serving([ASSAY, "serve", "--store", ".", *options], folder, "/healthz")


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
