"""Forwarding, to a receiver of the test's own."""

import base64
import gzip
import json
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from assay.core.errors import InfraError, InputError
from assay.core.grade import Grade
from assay.formats.destinations import find_destination
from assay.formats.forwarding import Forwarder, forward, forward_settled, forwarding
from assay.store.imported_grades import add_missing_grades
from assay.store.listing import EVERY_TRACE
from assay.store.traces import add_spans
from tests.support.otlp import read_protobuf
from tests.support.project import assay_json
from tests.support.traces import simple_trace

ID = "ab" * 16
Request = namedtuple("Request", "path headers body")


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body = read_protobuf(gzip.decompress(body)).traces if "traces" in self.path else json.loads(body)
        self.server.requests.append(Request(self.path, self.headers, body))
        status, headers, answer = self.server.answer(body)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(answer)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)
        self.server.arrived.set()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.answer, server.arrived = [], lambda body: (200, {}, b""), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        for name in "LANGFUSE_BASE_URL", "PHOENIX_COLLECTOR_ENDPOINT", "LANGSMITH_ENDPOINT", "BRAINTRUST_API_URL":
            monkeypatch.setenv(name, server.url + "/")
        for name in "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY", "LANGSMITH_API_KEY", "BRAINTRUST_API_KEY":
            monkeypatch.setenv(name, name.lower())
        monkeypatch.setenv("BRAINTRUST_PARENT", "project_name:shop")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def graded(store):
    add_spans(store, [simple_trace(ID, input="My key is sk-proj-a1B2c3D4e5F6g7H8i9J0k1L2m3N4")])
    add_missing_grades(store, {ID: [Grade("fail", 0.5, "rude", grader="tone"), Grade("unknown", grader="facts")]})
    return store


def test_langfuse_gets_scores_by_its_api(receiver, graded):
    forward(graded, EVERY_TRACE, "langfuse")
    spans, score = receiver.requests
    assert (spans.path, spans.headers["x-langfuse-ingestion-version"]) == ("/api/public/otel/v1/traces", "4")
    assert base64.b64decode(score.headers["Authorization"][6:]) == b"langfuse_public_key:langfuse_secret_key"
    assert score.path == "/api/public/scores"
    assert (score.body["traceId"], score.body["name"], score.body["value"]) == (ID, "tone", 0.5)


def test_phoenix_gets_annotations(receiver, graded):
    forward(graded, EVERY_TRACE, "phoenix")
    spans, annotations = receiver.requests
    assert spans.path == "/v1/traces"
    assert spans.body[0].model_calls[0].attributes["openinference.span.kind"] == "LLM"
    results = [
        (each["trace_id"], each["result"]["label"], each["result"]["score"]) for each in annotations.body["data"]
    ]
    assert results == [(ID, "fail", 0.5), (ID, "unknown", None)]


@pytest.mark.parametrize(
    ("name", "header", "attribute"),
    [
        ("langsmith", ("x-api-key", "langsmith_api_key"), ("langsmith.metadata.score.tone", 0.5)),
        ("braintrust", ("x-bt-parent", "project_name:shop"), ("braintrust.scores", '{"tone": 0.5}')),
    ],
)
def test_others_get_grades_on_the_root_span(receiver, graded, name, header, attribute):
    forward(graded, EVERY_TRACE, name)
    [request] = receiver.requests
    assert (request.path, request.headers[header[0]]) == ("/otel/v1/traces", header[1])
    assert request.body[0].root.attributes[attribute[0]] == attribute[1]


def test_the_command_sends_masked_traces_to_any_receiver(receiver, graded):
    done = assay_json("export", "--to", f"{receiver.url}/v1/traces", env={"ASSAY_FORWARD_HEADERS": "x-team=Blue Sky"})
    [request] = receiver.requests
    [trace] = request.body
    assert (done["traces"], request.path, request.headers["x-team"]) == (1, "/v1/traces", "Blue Sky")
    assert (trace.id, trace.usage.total_tokens, trace.tool_calls[0].arguments) == (ID, 110, {"order": 7})
    assert trace.input.startswith("My key is") and "a1B2c3" not in trace.input
    assert [event.attributes["gen_ai.evaluation.score.label"] for event in trace.root.events] == ["fail", "unknown"]


@pytest.mark.parametrize("headers", ["Authorization: Bearer c2VjcmV0==", "a=%0Ab", "token"])
def test_nothing_is_sent_without_the_headers_that_were_meant(receiver, graded, monkeypatch, headers):
    monkeypatch.setenv("ASSAY_FORWARD_HEADERS", headers)
    with pytest.raises(InputError, match="name=value"):
        forward(graded, EVERY_TRACE, receiver.url)
    assert receiver.requests == []


def test_a_busy_service_is_tried_again(receiver, graded):
    receiver.answer = lambda body: (503 if len(receiver.requests) == 1 else 200, {"Retry-After": 0}, b"")
    assert forward(graded, EVERY_TRACE, receiver.url).traces == 1
    assert len(receiver.requests) == 2


PARTLY = ExportTraceServiceResponse(partial_success={"rejected_spans": 2, "error_message": "too old"})


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        ((401, {}, b"bad key"), InputError, "401: bad key"),
        ((307, {"Location": "/elsewhere/traces"}, b""), InputError, "307"),
        ((500, {}, b""), InfraError, "500"),
        ((200, {}, b"\n<!doctype html>Sign in"), InputError, "a web page"),
        ((200, {}, PARTLY.SerializeToString()), InputError, "rejected 2 spans: too old"),
    ],
)
def test_a_refusal_is_reported(receiver, graded, answer, error, message):
    receiver.answer = lambda body: answer
    with pytest.raises(error, match=message):
        forward(graded, EVERY_TRACE, receiver.url)
    assert len(receiver.requests) == 1


def test_a_missing_key_is_named(receiver, monkeypatch):
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    with pytest.raises(InputError, match="LANGFUSE_SECRET_KEY"):
        find_destination("langfuse")


def test_following_the_store_survives_an_outage_and_one_refused_trace(receiver, any_store):
    def step(quiet=0):
        return forward_settled(any_store, Forwarder(find_destination(receiver.url)), quiet)

    add_spans(any_store, [simple_trace("0a" * 16)])
    assert step() == 0, "history is not sent"
    add_spans(any_store, [simple_trace("0b" * 16), simple_trace("0c" * 16, input="bad")])
    assert step(quiet=3600) == 0
    receiver.answer = lambda body: (500, {}, b"")
    with pytest.raises(InfraError):
        step()
    receiver.answer = lambda body: (400 if any(trace.input == "bad" for trace in body) else 200, {}, b"")
    assert (step(), step()) == (2, 0)
    assert ["0b" * 16] in [[trace.id for trace in request.body] for request in receiver.requests]


def test_in_the_background(receiver, store):
    with forwarding(store, find_destination(receiver.url), quiet_seconds=0):
        add_spans(store, [simple_trace(ID)])
        assert receiver.arrived.wait(60)
    assert [trace.id for request in receiver.requests for trace in request.body] == [ID]
