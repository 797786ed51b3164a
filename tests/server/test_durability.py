"""Whatever happens to the server or its database, a span that was acknowledged is there afterwards."""

import itertools
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import httpx
import pytest

from assay.store.database import Store
from assay.store.listing import TraceFilter, iter_summaries, list_traces
from tests.support.postgres import PASSWORD, Postgres
from tests.support.project import needs
from tests.support.server import Server, eventually, export_request, trace_id

EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
SPANS = 3


class Load:
    """Sends batches of new traces from several threads, and notes what became of each."""

    def __init__(self, senders=4, traces=10):
        self.acknowledged, self.refusals = [], []
        self._senders, self._traces, self._numbers = senders, traces, itertools.count(step=traces)

    def send(self, server):
        batch = range(first := next(self._numbers), first + self._traces)
        try:
            answer = server.export(export_request(batch, SPANS, f"load {os.urandom(500).hex()}"))
        except httpx.TransportError:
            return time.sleep(0.01)
        if answer.status_code == 200:
            return self.acknowledged.extend(batch)
        self.refusals.append(answer)
        return time.sleep(0.01)

    @contextmanager
    def on(self, *servers):
        stop = threading.Event()

        def keep_sending(server):
            while not stop.is_set():
                self.send(server)

        with ThreadPoolExecutor(4) as pool:
            senders = [pool.submit(keep_sending, server) for server in (servers * 4)[: self._senders]]
            try:
                yield
            finally:
                stop.set()
        for sender in senders:
            sender.result()

    def wait_for_more(self):
        before = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) > before + 100)

    def check(self, store):
        stored = {each.id: each.spans for page in iter_summaries(store) for each in page}
        assert self.acknowledged and {trace_id(number) for number in self.acknowledged} <= set(stored)
        assert set(stored.values()) == {SPANS}
        assert list_traces(store).total == list_traces(store, TraceFilter(search="load")).total == len(stored)
        assert {(each.status_code, each.headers.get("retry-after")) for each in self.refusals} <= {(503, "1")}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_stopping_a_server_under_load_while_another_shares_its_store(any_store, stop):
    load = Load()
    with Server("--no-monitor") as first, Server("--no-monitor") as second, load.on(first, second):
        for server in (first, second):
            load.wait_for_more()
            server.process.send_signal(stop)
            assert server.process.wait(60) == (0 if stop == signal.SIGTERM else -stop)
    load.check(any_store)


def test_killing_a_server_that_answers_a_lone_sender_before_it_indexes(any_store):
    load = Load(senders=1, traces=100)
    with Server("--no-monitor") as server, load.on(server):
        eventually(lambda: len(load.acknowledged) > 800)
        server.process.kill()
    load.check(any_store)


def test_a_locked_database_gives_503_and_bounds_what_waits(store):
    load = Load()
    large = export_request([10**6], text="x" * 20 * 2**20)
    with Server("--no-monitor", "--grpc-port", 0) as server, grpc.insecure_channel(server.grpc_address) as channel:
        with store.write(), ThreadPoolExecutor(6) as pool:
            over_grpc = channel.unary_unary(EXPORT).future(export_request([10**6]).SerializeToString())
            waiting = [pool.submit(server.export, large) for _ in range(6)]
            assert server.get("/api/traces")["total"] == 0
            load.refusals += [each.result() for each in waiting]
            assert over_grpc.code() == grpc.StatusCode.UNAVAILABLE
        assert any(b"all that it can" in each.content for each in load.refusals)
        assert "locked" in server.log()
        load.send(server)
    load.check(store)


@pytest.fixture
def small_disk(tmp_path):
    """A folder, and the prefix of a command for which it is a real file system of 6 MB."""
    script = 'mount -t tmpfs -o size=6m tmpfs "$0" && exec "$@"'
    (folder := tmp_path / "disk").mkdir()
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    needs(subprocess.run([*prefix, "true"], capture_output=True).returncode == 0, "cannot mount a small file system")
    return folder, prefix


@pytest.mark.parametrize(("senders", "traces"), [(4, 10), (1, 40)])
def test_a_full_disk_gives_503_until_there_is_room(small_disk, tmp_path, senders, traces):
    folder, prefix = small_disk
    load = Load(senders, traces)
    with Server("--no-monitor", "--store", folder, prefix=prefix) as server:
        disk = Path(f"/proc/{server.process.pid}/root{folder}")
        (disk / "ballast").write_bytes(bytes(3 * 2**20))
        with load.on(server):
            eventually(lambda: len(load.refusals) > 5)
        assert b"full" in load.refusals[0].content
        assert server.get("/api/traces")["total"] == len(load.acknowledged)
        (disk / "ballast").unlink()
        before = len(load.acknowledged)
        load.send(server)
        assert len(load.acknowledged) > before
        (tmp_path / "after").mkdir()
        server.process.send_signal(signal.SIGSTOP)
        for name in ("assay.db", "assay.db-wal"):
            (tmp_path / "after" / name).write_bytes((disk / name).read_bytes())
        server.process.kill()
    with Store(tmp_path / "after") as store:
        load.check(store)


def test_a_postgresql_crash_and_restart():
    load = Load()
    with Postgres() as postgres:
        url = postgres.new_database()
        with Server("--no-monitor", "--store", url) as server, load.on(server):
            load.wait_for_more()
            postgres.crash()
            eventually(lambda: len(load.refusals) > 5)
            assert server.http.get("/api/traces").status_code == 503
            postgres.start()
            load.wait_for_more()
            assert PASSWORD not in server.log() + "".join(each.text for each in load.refusals)
        with Store(url) as store:
            load.check(store)


def test_a_decoder_that_dies_is_replaced_and_none_outlives_the_server(store):
    def decoders():
        tasks = Path(f"/proc/{server.process.pid}/task").iterdir()
        return [int(child) for task in tasks for child in (task / "children").read_text().split()]

    def has_ended(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            return "zombie" in Path(f"/proc/{pid}/status").read_text()
        return True

    load = Load()
    with Server("--no-monitor") as server:
        with load.on(server):
            load.wait_for_more()
            os.kill(*decoders(), signal.SIGKILL)
            load.wait_for_more()
        [replacement] = decoders()
        server.process.kill()
        eventually(lambda: has_ended(replacement))
    load.check(store)
