"""The production SDK in programs of its own, against a receiver that can be made to misbehave."""

import gzip
import os
import socket
import subprocess
import sys
import textwrap
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assay.core.trace import Trace
from tests.support.otlp import read_protobuf
from tests.support.project import assay_json, write


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = gzip.decompress(self.rfile.read(int(self.headers["content-length"])))
        self.server.tokens.add(self.headers["authorization"])
        status = self.server.answer(body)
        for trace in read_protobuf(body).traces if status == 200 else ():
            self.server.spans[trace.id] += trace.received
        self.send_response(status)
        self.send_header("location", "/sign-in")
        self.end_headers()

    def do_GET(self):
        self.server.followed = True
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans, server.tokens, server.answer = defaultdict(list), set(), lambda body: 200
        server.followed = False
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.traces = lambda: sorted(map(Trace, server.spans, server.spans.values()), key=lambda t: t.start_ns)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


AGENT = """
import assay

@assay.observe(kind="tool")
def lookup(order):
    return {"order": order}

@assay.observe
def support(message, session=None):
    lookup("A1")
    return "Shipped."
"""


def run(program, url, **env):
    source = AGENT + textwrap.dedent(program)
    environment = {**os.environ, "ASSAY_URL": url, **env}
    done = subprocess.run([sys.executable, "-c", source], env=environment, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def test_spans_labels_and_feedback_arrive_by_the_time_the_program_exits(receiver):
    program = """
        assay.connect(token="s3cret-ingest", agent="shop", version="1.2")

        @assay.observe
        def stream(question):
            assay.label(intent="status", **{"variant.tone": "warm"})
            yield support(question)
            yield " Bye."
            global kept
            kept = assay.current_trace_id()

        assay.label(user="u1")
        list(stream("Where is A1?"))
        assay.feedback("thumbs_down", trace=kept, comment="Too slow", score=0)
        support("Second")
        with assay.label(conversation="c1"):
            assay.label(user="u3")
            support("Third")
            support("Fourth")
        support("My key is tr0ub4dor-horse")
    """
    run(program, receiver.url, SHOP_API_KEY="tr0ub4dor-horse")
    first, *others = traces = receiver.traces()
    assert (first.input, first.output) == ("Where is A1?", "Shipped. Bye.")
    assert [(call.name, call.arguments, call.result) for call in first.tool_calls] == [
        ("lookup", {"order": "A1"}, {"order": "A1"})
    ]
    assert [span.name for span in first.ancestors(first.steps[0])] == ["support", "stream"]
    assert [(each.kind, each.comment, each.score) for each in first.feedback] == [("thumbs_down", "Too slow", 0)]
    assert first.labels == {"agent": "shop", "version": "1.2", "user": "u1", "intent": "status", "variant.tone": "warm"}
    assert [(each.labels.get("conversation"), each.labels.get("user")) for each in others] == [
        (None, None),
        ("c1", "u3"),
        ("c1", None),
        (None, None),
    ]
    assert (traces[-1].input, receiver.tokens) == ("My key is [masked]", {"Bearer s3cret-ingest"})


def test_it_runs_beside_the_apps_provider(receiver):
    program = """
        from opentelemetry import trace
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import SimpleSpanProcessor
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        trace.set_tracer_provider(provider := TracerProvider())
        provider.add_span_processor(SimpleSpanProcessor(own := InMemorySpanExporter()))
        assay.connect()
        assay.connect()
        with trace.get_tracer("app").start_as_current_span("POST /chat"):
            support("Where is A1?", session="s1")
        print(*(span.name for span in own.get_finished_spans()))
    """
    assert run(program, receiver.url).stdout == "lookup support POST /chat\n"
    [trace] = receiver.traces()
    assert (trace.root.name, trace.input, trace.output) == ("POST /chat", "Where is A1?", "Shipped.")
    assert len(receiver.spans[trace.id]) == 3


def test_spans_wait_out_an_outage_and_one_that_is_too_large_costs_no_other(receiver):
    statuses = iter([503, 503])
    receiver.answer = lambda body: next(statuses, 413 if len(body) > 50_000 else 200)
    program = """
        assay.connect()
        support("Hi")
        lookup("x" * 50_000)
        while not assay.flush():
            pass
    """
    run(program, receiver.url)
    assert [(trace.input, len(trace.spans)) for trace in receiver.traces()] == [("Hi", 2)]


@pytest.mark.parametrize("accepts", [False, True])
def test_a_server_that_is_down_or_hangs_neither_breaks_the_agent_nor_keeps_it_from_exiting(accepts):
    program = """
        import assay.tracing.sender

        assay.tracing.sender._REQUEST_SECONDS = 1000  # so that waiting for the server would time this test out
        assay.connect()
        print({support("Hi") for _ in range(600)})
    """
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if accepts:
            dead.listen()
        done = run(program, f"http://127.0.0.1:{dead.getsockname()[1]}")
    assert done.stdout == "{'Shipped.'}\n"
    assert "were not sent" in done.stderr and len(done.stderr.splitlines()) <= 2


def test_a_label_block_keeps_the_id_of_a_trace_that_has_ended_in_it(receiver):
    program = """
        assay.connect()
        with assay.label(user="u1"):
            assert assay.current_trace_id() is None
            assay.label(intent="status")
            support("First")
            kept = assay.current_trace_id()
            support("Second")
            assert assay.current_trace_id() is None
        assay.feedback("thumbs_down", trace=kept)
    """
    run(program, receiver.url)
    assert {trace.input: len(trace.feedback) for trace in receiver.traces()} == {"First": 1, "Second": 0}


def test_a_slow_first_answer_loses_no_later_spans_at_exit(receiver):
    receiver.answer = lambda body: time.sleep(0 if receiver.spans else 2.5) or 200
    run("assay.connect(); support('First'); assay.flush(0.1); support('Second')", receiver.url)
    assert [trace.input for trace in receiver.traces()] == ["First", "Second"]


def test_a_forked_worker_sends_its_own_spans(receiver):
    program = """
        import os

        assay.connect()
        support("Parent")
        if os.fork():
            os.wait()
        else:
            support("Child")
    """
    run(program, receiver.url)
    assert [(trace.input, len(receiver.spans[trace.id])) for trace in receiver.traces()] == [
        ("Parent", 2),
        ("Child", 2),
    ]


def test_trials_of_an_agent_that_connects_are_not_sent_as_production_traffic(receiver, tmp_path):
    agent = f"""{AGENT}
from opentelemetry import trace

assay.connect("{receiver.url}")

def reply(message):
    with trace.get_tracer("app").start_as_current_span("request"):
        return support(message)
"""
    suite = """
        agent: agent.py:reply
        tasks: [{id: a, input: Hi, graders: [{type: tool_calls, required: [{tool: lookup}]}]}]
    """
    assert assay_json("run", ".", cwd=write(tmp_path, {"agent.py": agent, "suite.yaml": suite}))["verdict"] == "pass"
    assert receiver.traces() == []


def test_a_redirect_gets_no_token_and_does_not_pass_for_delivery(receiver):
    receiver.answer = lambda body: 302
    done = run('assay.connect(token="s3cret-ingest"); support("Hi")', receiver.url)
    assert not receiver.followed
    assert "were dropped (HTTP Error 302" in done.stderr


def test_a_secret_leaves_in_neither_a_spans_name_nor_its_resource(receiver):
    key, bodies = "plum-4471-orchard-ladder", []
    receiver.answer = lambda body: bodies.append(body) or 200
    program = f'assay.connect(); assay.observe(name="GET /{key}")(lambda: 1)()'
    run(program, receiver.url, SHOP_API_KEY=key, OTEL_RESOURCE_ATTRIBUTES=f"command=serve-{key}")
    (trace,) = receiver.traces()
    assert (trace.root.name, trace.root.resource["command"]) == ("GET /[masked]", "serve-[masked]")
    assert key.encode() not in b"".join(bodies)
