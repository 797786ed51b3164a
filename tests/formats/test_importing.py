import gzip
import json
import struct
import zipfile
import zlib

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from assay.core.errors import InputError
from assay.formats.importing import import_files
from assay.formats.reading import read_file
from assay.store.listing import list_traces
from assay.store.runs import find_run

CALL = {"id": "c", "type": "function", "function": {"name": "lookup", "arguments": '{"order": 7}'}}
CHAT = [
    {"role": "user", "content": "订单在哪?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "shipped"},
    {"role": "assistant", "content": "On its way."},
]
TAU = {"task_id": 1, "reward": 1.0, "traj": CHAT, "info": {"task": {"instruction": "Ask.", "actions": []}}, "trial": 0}
RUN = {
    "id": "r1",
    "name": "agent",
    "run_type": "chain",
    "inputs": {"question": "Where?"},
    "outputs": {"output": "Here"},
}
LANGSMITH = RUN | {
    "start_time": "2026-01-01T00:00:00",
    "child_runs": [{"id": "r2", "name": "lookup", "run_type": "tool", "inputs": {"order": 7}, "error": "timed out"}],
}
OBSERVATION = {"traceId": "my-trace", "type": "TOOL", "name": "lookup", "startTime": "2026-01-01T00:00:01Z"}
LANGFUSE = {
    "id": "my-trace",
    "input": "Where?",
    "output": "Here",
    "sessionId": "s1",
    "observations": [OBSERVATION | {"id": "a", "input": {"order": 7}}, OBSERVATION | {"id": "b", "level": "ERROR"}],
}


def inspect_log(*samples):
    spec = {"task": "t", "model": "m", "run_id": "r", "task_id": "i", "created": "2026-01-01T00:00:00+00:00"}
    return {
        "status": "success",
        "eval": spec | {"dataset": {}, "config": {}},
        "plan": {},
        "samples": [{"id": n, "epoch": 1, "input": "Q", "target": "A", **each} for n, each in enumerate(samples)],
    }


def lines(values):
    return "\n".join(map(json.dumps, values)).encode()


@pytest.fixture
def file(tmp_path):
    def write(content, name="log.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        CHAT,
        [CHAT],
        {"messages": CHAT},
        [{"conversation": CHAT}],
        lines(CHAT),
        lines(CHAT).replace(b"\n", b"\r\n\r\n"),
        gzip.compress(lines([{"messages": CHAT}])),
        json.dumps(CHAT, ensure_ascii=False).encode("utf-8-sig"),
        json.dumps(CHAT, ensure_ascii=False).encode("utf-16"),
    ],
    ids=range(9),
)
def test_chat_messages_as_people_save_them(file, content):
    [trace] = read_file(file(content)).every_trace()
    assert (trace.input, trace.output) == ("订单在哪?", "On its way.")
    assert [(call.name, call.arguments, call.result) for call in trace.tool_calls] == [
        ("lookup", {"order": 7}, "shipped")
    ]


def test_importing_twice_adds_nothing_but_equal_conversations_all_count(file, any_store):
    first = import_files(any_store, [file(lines([CHAT, CHAT])), file([TAU], "tau.json")])
    assert (first.traces, first.new_runs, first.new_spans) == (3, 1, first.spans)
    again = import_files(any_store, [file([CHAT, CHAT]), file(gzip.compress(lines([TAU])), "tau.jsonl.gz")])
    assert (again.run, again.spans, again.new_runs, again.new_spans) == (first.run, first.spans, 0, 0)
    assert list_traces(any_store).total == 3


def test_every_bad_file_is_named_and_nothing_is_stored(file, store, tmp_path):
    paths = [file([TAU]), file(CHAT, "good.json"), file(b'{"a": 1}\n{"a": ', "cut.jsonl"), tmp_path / "absent.json"]
    with pytest.raises(InputError, match=r"(?s)cut.jsonl:2:.*cut off.*absent.json: No such.*Nothing was imported"):
        import_files(store, paths)
    assert list_traces(store).total == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"hello", "log.json:1:1: invalid JSON"),
        ('[{"role": "user", "content": "café"}]'.encode("cp1252"), "UTF-8"),
        ([1, 2], "expected JSON objects"),
        ({"input": "Hi"}, "not recognised .*input"),
        (b"[" * 100_000, "nested"),
        (b'{"a":' * 300 + b"1" + b"}" * 300, "nested more than 200"),
        (gzip.compress(lines(CHAT))[:-10], "ended before"),
        (b"PK\x03\x04 and no more", "cut off or damaged"),
        ([TAU, TAU], "trial 0 of task `1` is there twice"),
        ([TAU, TAU | {"reward": "yes"}], r"\$\[1\].reward"),
        ([RUN | {"name": 5}], "LangSmith"),
        ([RUN | {"start_time": "9999-01-01"}], "time outside"),
        ({"resourceSpans": [{"scopeSpans": [{"spans": [{"name": "x", "traceId": "12"}]}]}]}, "request 1: .*trace id"),
        (inspect_log({}) | {"version": 4}, "version is 4"),
    ],
    ids=range(15),
)
def test_a_bad_file_gets_its_cause(file, content, message):
    with pytest.raises(InputError, match=message):
        read_file(file(content))


def test_expansion_is_limited(file):
    with pytest.raises(InputError, match="256 MB"):
        read_file(file(gzip.compress(b" " * 2**24) * 60))


def test_half_an_emoji_and_nan_are_stored(file, store):
    import_files(store, [file(b'{"messages": [{"role": "user", "content": "hi \\ud83d"}], "score": NaN}')])
    assert list_traces(store).traces[0].input == "hi ?"


def test_an_imported_run_becomes_the_latest(file, store):
    first = import_files(store, [file([TAU])]).run
    second = import_files(store, [file([TAU | {"reward": 0}])]).run
    assert first != second == find_run(store, "latest").id


def test_a_tau_bench_crash_is_an_error_and_not_a_failure(file):
    crashed = TAU | {"trial": 1, "reward": 0, "traj": [], "info": {"error": "RateLimitError"}}
    [bundle] = read_file(file([crashed, TAU])).runs
    assert [trial.result.verdict for trial in bundle.trials] == ["error", "pass"]
    assert bundle.tasks[0].definition["input"] == "Ask."


def test_inspect_scores(file):
    values = ["C", "P", "N", True, 0.25, "yes", 7, "excellent", float("nan"), {"right": 1, "short": 0}]
    samples = [*({"scores": {"s": {"value": value}}} for value in values), {"error": {"message": "429"}}]
    [bundle] = read_file(file(inspect_log(*samples))).runs
    assert [(trial.result.verdict, trial.result.score) for trial in bundle.trials] == [
        *[("pass", 1), ("fail", 0.5), ("fail", 0), ("pass", 1), ("fail", 0.25), ("pass", 1)],
        *[("unknown", None)] * 3,
        *[("pass", 1), ("error", None)],
    ]


def test_a_zstandard_inspect_archive_that_was_never_closed(tmp_path):
    log = inspect_log({"scores": {"s": {"value": "C"}}, "messages": CHAT})
    content = json.dumps(log.pop("samples")[0]).encode()
    with zipfile.ZipFile(path := tmp_path / "log.eval", "w") as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": log["eval"], "plan": {}}))
        archive.writestr("samples/0_epoch_1.json", zstandard.compress(content[:50]) + zstandard.compress(content[50:]))
        member = archive.filelist[-1]
        member.compress_type, member.file_size, member.CRC = 93, len(content), zlib.crc32(content)
    [bundle] = read_file(path).runs
    assert (bundle.run.status, bundle.trials[0].trace.output) == ("interrupted", "On its way.")
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", member.CRC), b"\0\0\0\0"))
    with pytest.raises(InputError, match="damaged"):
        read_file(path)


def test_nested_langsmith_runs(file):
    [trace] = read_file(file(LANGSMITH)).every_trace()
    assert (trace.input, trace.output) == ("Where?", "Here")
    assert [(call.name, call.arguments, call.error) for call in trace.tool_calls] == [
        ("lookup", {"order": 7}, "timed out")
    ]


def test_a_langfuse_trace_is_the_parent_of_its_top_observations(file):
    [trace] = read_file(file({"data": [LANGFUSE]})).every_trace()
    assert (trace.input, trace.output, trace.labels["conversation"]) == ("Where?", "Here", "s1")
    assert sorted(call.succeeded for call in trace.tool_calls) == [False, True]


def test_what_the_opentelemetry_sdk_prints(tmp_path):
    with (path := tmp_path / "console.txt").open("w") as out:
        provider = TracerProvider()
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out)))
        tracer = provider.get_tracer("app")
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup"}
        with (
            tracer.start_as_current_span("agent"),
            pytest.raises(KeyError),
            tracer.start_as_current_span("x", attributes=tool),
        ):
            raise KeyError("A1")
    [trace] = read_file(path).every_trace()
    assert [(span.name, span.parent_id) for span in trace.spans] == [("agent", None), ("lookup", trace.root.id)]
    assert "A1" in trace.tool_calls[0].error


def test_a_claude_code_api_failure_is_not_a_success(file):
    result = {"type": "result", "subtype": "success", "is_error": True, "result": "API Error: 529", "session_id": "s"}
    [trace] = read_file(file(lines([{"type": "system", "session_id": "s"}, result]))).every_trace()
    assert (trace.root.error, trace.output) == ("API Error: 529", "")


def test_a_cut_claude_code_stream_counts_each_reply_once(file):
    reply = {"id": "m", "role": "assistant", "content": [{"type": "text", "text": "Hi"}], "usage": {"input_tokens": 9}}
    [trace] = read_file(file(lines([{"type": "assistant", "session_id": "s", "message": reply}] * 2))).every_trace()
    assert (len(trace.model_calls), trace.usage.input_tokens) == (1, 9)


def test_a_codex_reconnect_notice_is_not_a_failure(file):
    events = [{"type": "turn.started"}, {"type": "error", "message": "Reconnecting 1/5"}, {"type": "turn.completed"}]
    assert read_file(file(lines(events))).every_trace()[0].root.error is None


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data())
def test_any_one_wrong_value_is_read_or_refused(tmp_path_factory, data):
    samples = [CHAT, TAU, LANGSMITH, LANGFUSE, inspect_log({"scores": {"s": {"value": "C"}}, "messages": CHAT})]
    document = json.loads(json.dumps(data.draw(st.sampled_from(samples))))
    holder, key = data.draw(st.sampled_from(list(places(document))))
    holder[key] = data.draw(st.sampled_from([None, "", "x", -1, 1e300, 2**70, True, [], [None], {}, {"a": []}]))
    (path := tmp_path_factory.getbasetemp() / "changed.json").write_text(json.dumps(document))
    try:
        traces = read_file(path).every_trace()
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert all(isinstance(message.content, str) for trace in traces for message in trace.messages)


def test_a_span_with_no_start_does_not_begin_in_1970(file):
    times = {"start_time": "2027-01-01T00:00:00Z", "end_time": "2027-01-01T00:00:02Z"}
    root = {"name": "agent", "trace_id": "a1", "span_id": "01", **times}
    spans = [root, root | {"name": "step", "span_id": "02", "parent_id": "01", "start_time": None}]
    assert [trace.seconds for trace in read_file(file(spans)).every_trace()] == [2]


def test_tau_bench_numbers_as_a_data_frame_writes_them(file):
    (run,) = read_file(file([{"task_id": 7.0, "trial": 1.0, "reward": "1.0", "info": {}, "traj": []}])).runs
    assert [(each.result.task_id, each.result.index, each.result.verdict) for each in run.trials] == [("7", 1, "pass")]
