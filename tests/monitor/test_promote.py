import codecs

import pytest

import assay
from assay.core.errors import InputError
from assay.core.notes import feedback_span
from assay.core.trace import Trace
from assay.monitor.coverage import coverage
from assay.monitor.inbox import inbox
from assay.monitor.promote import draft_task, promote
from assay.store.traces import add_spans
from assay.suites.suite import load_suite
from tests.support.monitoring import Live, served
from tests.support.project import write

TASK = "{id: old, input: hi, graders: [{type: exact, value: hi}]}"
AGENT = """
import assay

@assay.observe(kind="tool")
def lookup(email):
    raise ConnectionError("this is not production")

def reply(message):
    return lookup(message.split()[-1])["status"]
"""


def suite_in(folder, text=f"agent: agent.py:reply\ntasks: [{TASK}]"):
    return write(folder, {"suite.yaml": text, "agent.py": AGENT, "more.yaml": TASK}) / "suite.yaml"


def test_personal_data_is_masked_and_the_replay_still_fits(store, tmp_path):
    trace = served("Status for ann@example.com", "<=lost*", intent="退款")
    trace.spans[1].input, trace.spans[1].output = (
        {"email": "ann@example.com"},
        {"status": "<=lost*", "phone": "13812345678"},
    )
    trace = Trace(trace.id, [*trace.spans, feedback_span("thumbs_down")])
    done = promote(store, trace, suite := suite_in(tmp_path))
    text = (tmp_path / "promoted" / f"{done.task}.yaml").read_text()
    assert "ann@" not in text and "13812345678" not in text and trace.id in text
    assert assay.run(suite, tasks=[done.task]).verdict == "fail"
    write(tmp_path, {"agent.py": AGENT.replace("return lookup", 'return "It is " + lookup')})
    assert assay.run(suite, tasks=[done.task]).verdict == "pass"
    with pytest.raises(InputError, match="promoted already"):
        promote(store, trace, suite)


def test_a_suite_of_texts_gets_the_question_among_the_agents_arguments(store, tmp_path):
    trace = served({"user": "customer-0123456789", "question": "My order?"})
    assert draft_task(store, trace, suite=load_suite(suite_in(tmp_path))).task["input"] == "My order?"
    assert draft_task(store, trace).task["input"] == trace.root.input


FRAMEWORK_AGENT = """
import pathlib
import assay
from opentelemetry import trace

{decorator}
def lookup(order):
    with pathlib.Path(__file__).with_name("orders").open("a") as file:
        file.write(str(order))

def reply(message):
    attributes = {{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup"}}
    with trace.get_tracer("framework").start_as_current_span("lookup", attributes=attributes):
        lookup(1 if message == "hi" else 7)
    return message
"""


@pytest.mark.parametrize(("decorator", "held"), [("", True), ('@assay.observe(kind="tool")', False)])
def test_a_task_whose_tool_would_run_for_real_is_held_back(store, tmp_path, decorator, held):
    suite = suite_in(tmp_path)
    write(tmp_path, {"agent.py": FRAMEWORK_AGENT.format(decorator=decorator)})
    assay.run(suite, store=store.location)
    done = promote(store, served(), suite)
    assert ("would call lookup for real" in done.why[-1]) == held
    assert assay.run(suite, store=store.location).tasks == (1 if held else 2)
    assert (tmp_path / "orders").read_text() == "11"


@pytest.mark.parametrize(
    ("tools", "grader"),
    [
        (["lookup"], {"type": "tool_calls", "required": [{"tool": "check"}]}),
        (["lookup", "check", "delete"], {"type": "tool_calls", "forbidden": [{"tool": "delete"}]}),
        (["lookup", "lookup", "check"], {"type": "transcript", "max_toolcalls": 2}),
    ],
)
def test_graders_are_drafted_from_how_like_traces_differ(store, tools, grader):
    add_spans(store, [served(f"Refund order {n}", tools=["lookup", "check"]) for n in range(30)])
    add_spans(store, [served("Recommend a lamp", tools=["search", "delete"]) for _ in range(60)])
    assert draft_task(store, served("Refund order 99", tools=tools)).task["graders"] == [grader]


@pytest.mark.parametrize(
    "tasks",
    [
        f"tasks:\n  # first\n  - {TASK}\n",
        f"tasks:\n- {TASK}",
        f"tasks: [{TASK}]  # first\n",
        "tasks: more.yaml\n",
        f"task: {TASK}\n",
        "task:  # first\n  id: old\n  input: hi\n",
        "tasks:\n",
        "tasks: []\n",
        "",
    ],
)
@pytest.mark.parametrize("windows", [False, True])
def test_the_suite_takes_the_task_in_and_keeps_its_comments(store, tmp_path, tasks, windows):
    path = suite_in(tmp_path)
    text = f"# 客服\nagent: agent.py:reply\n{tasks}\ntrials: 2\n"
    path.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() if windows else text.encode())
    before = {task.id for task in load_suite(path).tasks}
    added = {promote(store, served(), tmp_path).task for _ in range(2)}
    assert {task.id for task in load_suite(path).tasks} == before | added
    after = path.read_bytes()
    assert (after.count(b"#"), after.count(b"promoted"), b"\r\n" in after) == (text.count("#"), 1, windows)


@pytest.mark.parametrize(
    ("trace", "options", "said"),
    [
        (served(None), {}, "has no input"),
        (served(), {"task_id": "../up"}, "cannot name a file"),
        (served(), {"task_id": "old"}, "already a task"),
    ],
)
def test_what_cannot_be_promoted_changes_nothing(store, tmp_path, trace, options, said):
    path = suite_in(tmp_path)
    with pytest.raises(InputError, match=said):
        promote(store, trace, path, **options)
    assert len(load_suite(path).tasks) == 1 and not list(tmp_path.glob("promoted/*"))


async def test_promoting_empties_the_inbox_and_closes_a_gap_in_coverage(any_store, tmp_path):
    refund = served("Money back", tools=["transfer_to_human"], intent="refund")
    unlabelled = [served(text) for text in ("Reset my password", "Reset password now", "Track the parcel")]
    await Live(any_store).send(refund, *unlabelled)
    path = suite_in(tmp_path, "tasks: [{input: Where is the parcel? Track it.}]")

    def gaps():
        return [(row.intent, row.share) for row in coverage(any_store, load_suite(path)).rows if not row.tasks]

    assert gaps() == [(None, 0.5), ("refund", 0.25)] and inbox(any_store).total == 1
    promote(any_store, refund, path)
    assert gaps() == [(None, 0.5)] and inbox(any_store).total == 0
