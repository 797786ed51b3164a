import asyncio
import time
from email.utils import formatdate

import pytest

from assay.core.errors import InfraError, ProviderUnavailable
from assay.core.timer import Timer, current_timer
from assay.models import backoff
from assay.models.base import ContextTooLong, RequestRejected, build_model
from tests.support.model_server import Fail, ModelServer, Say
from tests.support.models import APIS, HELLO, closed_clients  # noqa: F401

pytestmark = pytest.mark.usefixtures("closed_clients")


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(backoff, "_FIRST_WAIT", 0.005)
    monkeypatch.setattr(backoff, "_FIRST_WAIT_WHEN_LIMITED", 0.005)


@pytest.mark.parametrize("api", APIS)
async def test_what_may_pass_is_retried(api):
    with ModelServer([Fail(500), Fail(529), Say("half of this", dropped=True), Fail(429), "whole"]) as server:
        reply = await build_model(server.model(**api)).complete(HELLO)
    assert (reply.message.content, len(server.requests)) == ("whole", 5)


async def test_retry_after_holds_back_every_caller_and_is_reported():
    current_timer.set(timer := Timer(60, pytest.fail))
    with ModelServer([Fail(429, headers={"retry-after": "0.4"}), "ok"]) as server:
        first = asyncio.create_task(build_model(server.model()).complete(HELLO))
        while not timer.used:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        await asyncio.gather(first, build_model(server.model()).complete(HELLO))
    refused, *later = server.requests
    assert len(later) == 2 and all(request.time - refused.time >= 0.4 for request in later)
    assert timer.used <= -0.4


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("retry_after", ["86400", formatdate(time.time() + 86400, usegmt=True)], ids=["secs", "date"])
async def test_a_spent_daily_quota_stops_all_calls_at_once(api, retry_after):
    script = [Fail(429, headers={"retry-after-ms": "20"}), Fail(429, headers={"retry-after": retry_after}), "ok"]
    with ModelServer(script) as server:
        for _ in range(2):
            with pytest.raises(ProviderUnavailable, match="asks for a wait of 8"):
                await build_model(server.model(**api)).complete(HELLO)
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("failure", "error", "attempts"),
    [
        (Fail(503), InfraError, 3),
        (Fail(503, headers={"retry-after": "soon"}), InfraError, 3),
        (Fail(429), ProviderUnavailable, 3),
        (Fail(429, code="insufficient_quota"), ProviderUnavailable, 1),
        (Fail(400, "Your credit balance is too low"), ProviderUnavailable, 1),
        (Fail(401), ProviderUnavailable, 1),
        (Fail(404, "no such model"), ProviderUnavailable, 1),
        (Fail(307, headers={"location": "/v1/responses"}), ProviderUnavailable, 1),
        (Fail(200), InfraError, 3),
        (Fail(400, "prompt is too long: 9 tokens > 8 maximum"), ContextTooLong, 1),
        (Fail(400, code="context_length_exceeded"), ContextTooLong, 1),
        (Fail(400, "unknown parameter"), RequestRejected, 1),
    ],
)
async def test_each_failure_has_its_error(failure, error, attempts):
    with ModelServer([failure]) as server, pytest.raises(error, match=failure.message) as raised:
        await build_model(server.model(retries=2)).complete(HELLO)
    assert (raised.type, len(server.requests)) == (error, attempts)


async def test_a_rate_limit_uses_no_retry_while_other_calls_get_through():
    state, refusals = backoff.Backoff("m"), []

    async def other():
        return None

    async def unlucky():
        await state.run(other, 0, 1)
        if len(refusals) < 10:
            refusals.append(1)
            raise backoff.Transient("slow down", 429)
        return "through"

    assert await state.run(unlucky, 1, 60) == "through"


async def test_silence_is_an_outage():
    with ModelServer([Say("late", delay=30)]) as server, pytest.raises(InfraError, match="no answer from"):
        await build_model(server.model(retries=0, timeout=0.1)).complete(HELLO)


async def test_a_closed_connection_is_tried_once_more_and_many_lost_calls_stop_the_run():
    with ModelServer([Say(dropped=True), "ok", Say(dropped=True)]) as server:
        model, errors = build_model(server.model(retries=0, stream=False)), []
        assert (await model.complete(HELLO)).message.content == "ok"
        for _ in range(20):
            with pytest.raises(InfraError, match="no answer from") as raised:
                await model.complete(HELLO)
            errors.append(raised.type)
    assert errors == [InfraError] * 19 + [ProviderUnavailable]


async def test_a_pause_passes_between_processes(monkeypatch):
    monkeypatch.setattr(backoff, "_paused_until", {})
    told = []
    backoff.on_pause.set(lambda *pause: told.append(pause))
    with ModelServer([Fail(500), Fail(429, headers={"retry-after": "0.05"}), "ok"]) as server:
        await build_model(server.model()).complete(HELLO)
        backoff.pause("openai/other", 86400)
        with pytest.raises(ProviderUnavailable):
            await build_model(server.model("openai/other")).complete(HELLO)
    assert (told, len(server.requests)) == ([("openai/scripted", 0.05)], 3)
