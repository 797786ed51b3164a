import asyncio
import threading

import pytest

from assay.core.errors import InfraError
from assay.core.outcome import Outcome
from assay.core.run import TrialRecord, TrialResult
from assay.harness.saving import Saver
from assay.store import runs
from assay.store.database import Store
from tests.support.traces import simple_trace


def trial(name):
    return TrialRecord(TrialResult(name, 0, name, "pass"), simple_trace(name), Outcome(), [])


class SlowDisk(Store):
    def __init__(self):
        super().__init__()
        self.ready = threading.Event()

    def flush(self):
        self.ready.wait()
        super().flush()


async def test_a_trial_is_committed_at_once_and_counted_only_when_it_is_on_disk(store):
    counted = []
    with SlowDisk() as slow:
        saver = Saver(slow, "run")
        for name in ("a", "b"):
            await saver.save(trial(name), lambda name=name: counted.append(name))
        assert ([each.task_id for each in runs.iter_results(store, "run")], counted) == (["a", "b"], [])
        slow.ready.set()
        await saver.drain()
    assert counted == ["a", "b"]


async def test_a_flush_that_fails_is_an_error_and_counts_nothing(store):
    counted, saver = [], Saver(store, "run")
    await asyncio.gather(saver.save(trial("a")), saver.drain())
    log = store.backend.folder / "assay.db-wal"
    log.rename(log.with_name("moved"))
    log.mkdir()
    await saver.save(trial("b"), lambda: counted.append("b"))
    with pytest.raises(InfraError, match="cannot be used"):
        await saver.drain()
    assert not counted
