import base64
import itertools
import json

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from assay.core.errors import InputError
from assay.core.trace import Trace
from assay.store.entry import Draft, Entry
from tests.support.otlp import read_json, read_protobuf
from tests.support.project import shared_data

TRACE, SPAN = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174"
FIELDS = {str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}


def value(plain):
    if isinstance(plain, dict):
        return {"kvlistValue": {"values": pairs(plain)}}
    return {"arrayValue": {"values": [*map(value, plain)]}} if isinstance(plain, list) else {FIELDS[type(plain)]: plain}


def pairs(attributes):
    return [{"key": key, "value": value(each)} for key, each in attributes.items()]


def span(attributes=None, **fields):
    times = {"startTimeUnixNano": "1000", "endTimeUnixNano": 9000}
    return {"traceId": TRACE, "spanId": SPAN, "name": "chat", **times, "attributes": pairs(attributes or {}), **fields}


def spans(*items):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(items)}]}]}


def log(name, time, body, **fields):
    return {"traceId": TRACE, "spanId": SPAN, "eventName": name, "timeUnixNano": time, "body": value(body), **fields}


def logs(*items):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(items)}]}]}


def as_message(request):
    def to_base64(fields):
        ids = {key: base64.b64encode(bytes.fromhex(fields[key])).decode() for key in fields if key.endswith("Id")}
        return fields | ids

    kind = ExportLogsServiceRequest if "resourceLogs" in request else ExportTraceServiceRequest
    return ParseDict(json.loads(json.dumps(request), object_hook=to_base64), kind())


def through_protobuf(request):
    return read_protobuf(as_message(request).SerializeToString(), "logs" if "resourceLogs" in request else "traces")


def through_json(request):
    return read_json(json.dumps(request).encode())


both = pytest.mark.parametrize("read", [through_json, through_protobuf])


def test_json_and_protobuf_give_the_same_ids_and_values():
    attributes = {"text": "你好", "empty": "", "zero": 0, "no": False, "half": 0.5, "deep": {"list": [1, "a"]}}
    event = {"name": "exception", "attributes": pairs({"exception.type": "Timeout", "exception.message": "slow"})}
    request = spans(span(attributes, traceId=TRACE.upper(), status={"code": 2}, events=[event]))
    found = [through_json(request), through_protobuf(request), read_json(MessageToDict(as_message(request)))]
    for decoded in found:
        [trace] = decoded.traces
        assert (trace.id, trace.root.id, trace.root.error) == (TRACE, SPAN, "Timeout: slow")
        assert json.dumps(trace.root.attributes) == json.dumps(attributes)
        assert trace.spans == found[0].traces[0].spans


def test_the_specifications_example():
    [trace] = read_json(shared_data("traces-otlp-spec-example/trace.json").read_bytes()).traces
    assert (trace.id, trace.spans[0].id, trace.root, trace.seconds) == (TRACE, SPAN, None, 1)


@both
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"traceId": "abcd"}, "trace id"),
        ({"spanId": "0" * 16}, "span id"),
        ({"parentSpanId": "ab"}, "valid id"),
        ({"endTimeUnixNano": 2**63}, "out of range"),
    ],
)
def test_one_bad_span_costs_no_other(read, bad, cause):
    decoded = read(spans(span(**bad), span(spanId="1" * 16)))
    assert (decoded.rejected, len(decoded.traces[0].spans)) == (1, 1)
    assert cause in decoded.reason


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"resourceSpans": 3}', b'{"resource_spans": []}', b"\xff\xfe\xfd"])
def test_what_is_no_request_is_refused(body):
    with pytest.raises(InputError):
        read_json(body)
    with pytest.raises(InputError):
        read_protobuf(body)


def test_empty_requests_succeed_and_half_an_emoji_loses_nothing():
    assert read_json(b"{}").traces == read_protobuf(b"").traces == []
    assert through_json(spans(span({"text": "cut \ud83d"}))).traces[0].root.attributes == {"text": "cut ?"}


@both
def test_messages_in_logs_join_their_span_in_any_order_and_once(read):
    call = {"id": "1", "function": {"name": "lookup", "arguments": '{"order": "A1"}'}}
    requests = [
        spans(span({"gen_ai.operation.name": "chat"})),
        logs(
            log("gen_ai.system.message", 2000, {"content": "Be brief"}),
            log("gen_ai.user.message", 2000, {"content": "Hi"}),
        ),
        logs(log("gen_ai.choice", 99000, {"message": {"tool_calls": [call]}}), log("", 5, "an ordinary line")),
    ]
    for order in itertools.permutations([*requests, requests[1]]):
        trace = Trace(TRACE, [each for request in order for each in read(request).traces[0].received])
        assert [(each.role, each.content) for each in trace.messages[:2]] == [("system", "Be brief"), ("user", "Hi")]
        assert [(each.name, each.arguments) for each in trace.tool_calls] == [("lookup", {"order": "A1"})]
        assert (len(trace.messages), len(trace.spans), trace.end_ns) == (3, 1, 9000)


@both
def test_the_details_event_carries_a_whole_call(read):
    details = {
        "gen_ai.input.messages": [{"role": "user", "parts": [{"type": "text", "content": "Hi"}]}],
        "gen_ai.output.messages": [{"role": "assistant", "parts": [{"type": "text", "content": "Hello"}]}],
        "gen_ai.usage.input_tokens": 7,
    }
    record = log("gen_ai.client.inference.operation.details", 2000, "", attributes=pairs(details))
    decoded = read(logs(record, {**record, "spanId": ""}))
    trace = Trace(TRACE, decoded.traces[0].received + read(spans(span())).traces[0].received)
    assert (trace.input, trace.output, trace.usage.input_tokens, decoded.rejected) == ("Hi", "Hello", 7, 1)


@both
@pytest.mark.parametrize("question", ["Where is A1?", f"My key is sk-{'a1' * 12}"])
def test_what_the_server_derives_before_storing_is_what_a_reader_would(read, question):
    item = span({"input.value": question, "output.value": '{"total": 1.50}', "deep": {"list": [1, "你好"]}})
    item["attributes"] += [{"key": word, "value": {"doubleValue": word}} for word in ("NaN", "Infinity")]
    [trace] = read(spans(item)).traces
    entry = Draft.of(trace.id, trace.received).finish()
    assert entry == Entry.of(trace.id, entry.data)
    assert "a1a1" not in repr(entry) and question[:9] in entry.summary.input
