"""From a run, through people's labels, to a calibrated judge and a corrected rate."""

import csv
import re

import pytest

import assay as api
from assay.config.tables import TableFile
from assay.config.yaml_files import dump_yaml
from assay.core.errors import InputError
from assay.review.calibration import Asking
from assay.review.figures import reviewer_agreement
from assay.review.from_store import calibrate_grader
from assay.review.label_import import Import
from assay.review.queue import enqueue, sample_run
from assay.review.reports import judge_reports
from assay.review.reviewing import disputed, next_item, reviews_seen_by, sides, submit
from assay.review.sheets import write_sheet
from assay.review.triage import triage, triage_counts
from assay.store.review import count_open, load_labels, open_items
from assay.store.runs import find_run, iter_results
from assay.store.traces import load_traces
from tests.support.judging import block, says
from tests.support.project import assay, assay_json, write

TONE = {"type": "llm_rubric", "rubric": "tone.md"}


def number_in(text):
    return int(re.search(r"case (\d+)", text)[1])


def person(text):
    """Passes half."""
    return "pass" if number_in(text) % 10 < 5 else "fail"


def lenient(request):
    """Passes six in ten."""
    return says("pass" if number_in(request.text) % 10 < 6 else "fail")


@pytest.fixture
def run_of(server, tmp_path):
    def run(store, tasks=40, graders=(TONE,), rubric="Is kind.", **settings):
        listed = [
            {"id": f"{n:03}", "input": f"case {n}", "recorded": {"output": f"=reply to case {n}"}} for n in range(tasks)
        ]
        suite = {"name": "support", "judge": server.model(retries=0), "graders": list(graders), "tasks": listed}
        write(tmp_path, {"suite.yaml": dump_yaml(suite | settings), "tone.md": rubric})
        return find_run(store, api.run(tmp_path / "suite.yaml").run)

    server.script = lenient
    return run


def label(store, items, reviewer="first", rule=person):
    for item in items:
        submit(store, item.id, reviewer, rule(load_traces(store, [item.trace_id])[item.trace_id].input))


def fill_in(path, rule):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", encoding="utf-16", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"label": rule(row)} for row in rows)
    return rows


def test_a_spreadsheet_of_labels_calibrates_the_judge_and_corrects_its_rate(store, run_of, server, tmp_path):
    run = run_of(store, tasks=200)
    assert "is uncalibrated" in judge_reports(store, run)[0].sentences[0]
    assert assay_json("labels", "sample", "--size", 120, cwd=tmp_path) == {"items": 120, "file": "labels.csv"}
    rows = fill_in(tmp_path / "labels.csv", lambda row: {"pass": "Yes", "fail": "no"}[person(row["input"])])
    assert rows[0]["output"].startswith("'=reply")
    assert "because" not in str(rows)
    assert "may hold labels" in assay("labels", "sample", cwd=tmp_path).stderr
    assert assay_json("labels", "import", "labels.csv", "--reviewer", "first", cwd=tmp_path)["sampled"] == 120

    found = assay_json("calibrate", "--grader", "tone")
    mistakes = sum(number_in(row["input"]) % 10 == 5 for row in rows)
    assert (found["n"], found["agreement"], len(server.requests)) == (120, (120 - mistakes) / 120, 200)
    [report] = judge_reports(store, run)
    assert (report.status, report.quality, report.pass_rate) == ("calibrated", "good", 0.6)
    assert report.corrected.rate.value == pytest.approx(0.5, abs=0.08)
    assert "Corrected by people's labels on 120 random trials of 200" in assay("report", "latest").stdout


def test_a_changed_judge_is_stale_until_it_is_measured_on_the_old_labels(any_store, run_of, server):
    store = any_store
    label(store, sample_run(store, run_of(store), 40))
    assert calibrate_grader(store, "tone").figures.agreement == 0.9
    assert judge_reports(store, run_of(store, graders=[TONE | {"weight": 2}]))[0].status == "calibrated"

    server.script = lambda request: says(person(request.text))
    edited = run_of(store, rubric="Is kind and right.")
    [report] = judge_reports(store, edited)
    assert (report.status, report.corrected) == ("stale", None)
    again = calibrate_grader(store, "tone")
    assert (again.figures.agreement, again.movement.changed, again.movement.same_judge) == (1, 4, False)
    assert judge_reports(store, edited)[0].status == "calibrated"


def test_a_later_calibration_bypasses_the_cache_and_shows_drift(store, run_of, server):
    run = run_of(store)
    label(store, sample_run(store, run, 40))
    assert calibrate_grader(store, "tone").movement is None
    steady = calibrate_grader(store, "tone").movement
    assert (steady.changed, steady.moved, len(server.requests)) == (0, False, 80)

    server.script = [says("pass")]
    assert calibrate_grader(store, "tone", asking=Asking(fresh=False)).movement is None
    assert calibrate_grader(store, "tone").movement.moved
    assert re.search("no better than chance.*It has moved", judge_reports(store, run)[0].sentences[0])


def test_a_few_labels_do_not_make_a_judge_calibrated(store, run_of):
    run = run_of(store, tasks=8)
    label(store, sample_run(store, run, 8))
    calibrate_grader(store, "tone")
    assert judge_reports(store, run)[0].status == "uncalibrated"


def test_hand_picked_labels_never_correct_the_rate(store, run_of):
    run = run_of(store)
    results = list(iter_results(store, run.id))
    enqueue(store, [each.trace_id for each in results], "alert", grader="tone")
    label(store, open_items(store))
    for each in results:
        triage(store, each.trace_id, "second", "agent_wrong")
    drawn = sample_run(store, run, 40)
    assert judge_reports(store, run)[0].corrected is None
    assert calibrate_grader(store, "tone").sampled == 0

    failed = {each.trace_id for each in results if each.verdict == "fail"}
    label(store, [item for item in drawn if item.trace_id in failed])
    assert judge_reports(store, run)[0].corrected is None
    label(store, drawn[:-3])
    whole = judge_reports(store, run)[0].corrected
    label(store, drawn[5:7], rule=lambda _: "unknown")
    skipping = judge_reports(store, run)[0].corrected
    assert skipping.skipped == whole.skipped + 2
    assert skipping.rate.high - skipping.rate.low > whole.rate.high - whole.rate.low


def test_each_reviewer_gets_the_item_blind_and_a_dispute_is_adjudicated(any_store, run_of):
    store = any_store
    item, other = sample_run(store, run_of(store, tasks=2), 2, reviews=2)
    submit(store, item.id, "first", "pass")
    assert (next_item(store, "first").id, next_item(store, "second").id) == (other.id, item.id)
    assert reviews_seen_by(store, item, "second") == []
    submit(store, item.id, "second", "fail")
    assert next_item(store, "third").id == other.id
    assert len(reviews_seen_by(store, item, "second")) == 2
    label(store, [other], "first")
    label(store, [other], "second")
    assert (count_open(store), reviewer_agreement(load_labels(store)).agreement) == ({}, 0.5)
    assert ([each.id for each in disputed(store)], calibrate_grader(store, "tone").figures.unsettled) == ([item.id], 1)

    submit(store, item.id, "third", "fail", adjudicating=True)
    assert (disputed(store), reviewer_agreement(load_labels(store)).agreement) == ([], 0.5)
    assert calibrate_grader(store, "tone").figures.n == 2


def test_a_rubrics_form_gives_figures_for_each_question(store, run_of, server):
    server.script = lambda request: says("2" if "Warm" in request.text else "pass")
    scale = {"name": "warmth", "criteria": "Warm", "scale": "1-5", "anchors": {"1": "Icy", "5": "Glowing"}}
    grader = {"type": "llm_rubric", "name": "chat", "rubric": scale, "assertions": ["Is true"]}
    items = sample_run(store, run_of(store, 3, [grader]), 3)
    with pytest.raises(InputError, match="write one of 1, 2"):
        submit(store, items[0].id, "first", answers={"warmth": "pass"})
    answered = [
        submit(store, item.id, "first", answers={"warmth": n, "Is true": "yes"})
        for item, n in zip(items, "245", strict=True)
    ]
    assert [each.value for each in answered] == ["fail", "pass", "pass"]
    by = calibrate_grader(store, "chat").by
    assert (by["warmth"].agreement, by["Is true"].agreement) == (1 / 3, 1)


def test_a_judge_inside_not_is_calibrated_on_its_own_verdict(store, run_of):
    run = run_of(store, graders=[{"type": "not", "grader": TONE}])
    label(store, sample_run(store, run, 40))
    assert calibrate_grader(store, "tone").figures.agreement == 0.9
    assert judge_reports(store, run)[0].corrected.rate.value == pytest.approx(0.5)


def test_a_pairwise_split_goes_to_a_blind_vote(store, run_of, server):
    server.script = [says("first")]
    run = run_of(store, graders=[{"type": "pairwise", "value": "No."}])
    assert count_open(store) == {"disagreement": 40}
    assert "40 split verdicts" in judge_reports(store, run)[0].sentences[-1]
    baseline_on_the_left = [sides(store, item)[0] == "No." for item in open_items(store)]
    assert set(baseline_on_the_left) == {True, False}
    for item, left in zip(open_items(store), baseline_on_the_left, strict=True):
        assert submit(store, item.id, "first", "left" if left else "right").value == "fail"
    figures = calibrate_grader(store, "pairwise").figures
    assert (figures.confusion["loss"]["split"], figures.orders.first_wins.value) == (40, 1)


def test_votes_against_one_baseline_do_not_correct_the_rate_against_another(store, run_of, server, tmp_path):
    server.script = [says("tie")]
    run = run_of(store, 12, [{"type": "pairwise", "value": "Old"}])
    label(store, sample_run(store, run, 12), rule=lambda _: "tie")
    assert judge_reports(store, run)[0].corrected.rate.value == 1
    write(tmp_path, {"suite.yaml": (tmp_path / "suite.yaml").read_text().replace("Old", "New")})
    assert api.regrade().judges[0].corrected is None


def test_pairwise_against_an_earlier_run(store, run_of, server):
    baseline = run_of(store, tasks=2, graders=[{"type": "contains", "value": "reply"}])
    server.script = lambda request: says("first" if "better" in block(request, "first") else "second")
    tasks = [{"id": f"{n:03}", "input": f"case {n}", "recorded": {"output": "better"}} for n in range(3)]
    tasks[1]["input"] = "reworded"
    suite = api.Suite(judge=server.model(), graders=[{"type": "pairwise", "baseline": baseline.id}], tasks=tasks)
    assert [each.verdict for each in iter_results(store, api.run(suite).run)] == ["pass", "unknown", "unknown"]


def test_repeated_trials_are_each_judged_once_and_the_judges_family_is_named(store, server):
    judge = server.model("openai/gpt-5-mini")
    server.script = lambda request: says("pass") if request.schema else "Hello"
    agent = {"type": "model", "model": server.model("openai/gpt-5")}
    tasks = [{"input": "Hi", "graders": [{"type": "llm_rubric", "assertions": "Greets"}]}]
    first, second = (api.run(api.Suite(agent=agent, judge=judge, trials=5, tasks=tasks)) for _ in range(2))
    assert sum(bool(request.schema) for request in server.requests) == 5
    assert first.cost["judges"] < first.cost["agent"] == second.cost["agent"]
    assert not second.cost["judges"]
    assert first.judges[0].same_family == ["openai/gpt-5-mini"]


def test_triage_labels_the_grader_that_it_is_about(store, run_of):
    run = run_of(store, 10, [TONE, {"type": "contains", "value": "reply"}])
    passed, failed = (next(each for each in iter_results(store, run.id) if each.verdict == v) for v in ("pass", "fail"))
    assert triage(store, passed.trace_id, "first", "grader_wrong")[1] is None
    assert triage(store, passed.trace_id, "first", "grader_wrong", "contains")[1].value == "fail"
    assert calibrate_grader(store, "contains").figures.agreement == 0
    implied = assay_json("labels", "triage", failed.trace_id[:12], "grader_wrong", "--reviewer", "first")["label"]
    assert (implied["grader"], implied["value"]) == ("tone", "pass")
    triage(store, failed.trace_id, "first", "task_unclear")
    assert load_labels(store, "tone") == []
    assert triage_counts(store, "support") == {"000": {"grader_wrong": 1}, "006": {"task_unclear": 1}}
    assert triage_counts(store, "support", {"000": "edited since"}) == {}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("task,label\n000,pass\n001,maybe", "own.csv:3: `maybe` is not a label"),
        ("task,label\n000,pass\n001,4", "own.csv:3: `4` is not a label"),
        ("task,label\n000,pass\n1,pass", "own.csv:3: the run has no task `1`"),
        ("task,label\n000,pass\n000,fail", "own.csv:3.*another label"),
        ("task,grader,label\n000,tone,pass\n001,tnoe,pass", "did you mean `tone`"),
        ("trace,label\nzzz,pass", "own.csv:2.*no trace"),
        ("item,label\nitem-0,pass", "own.csv:2.*no item"),
        ("task,label\n000,", "no labels"),
    ],
)
def test_one_wrong_row_stores_nothing(store, run_of, tmp_path, rows, message):
    run = run_of(store, tasks=2)
    write(tmp_path, {"own.csv": rows})
    with pytest.raises(InputError, match=message):
        Import(store, "first", run=run).read(TableFile(tmp_path / "own.csv"))
    assert load_labels(store) == []


def test_a_teams_own_table_has_a_column_for_each_reviewer(store, run_of, tmp_path):
    run_of(store, tasks=3)
    write(tmp_path, {"own.csv": "Task,first,second\n000,1,1\n001,0,1\n002,0,\n"})
    arguments = "labels", "import", tmp_path / "own.csv", "--run", "latest", "--label", "first", "--label", "second"
    assert assay_json(*arguments) == assay_json(*arguments)
    listed = assay_json("labels", "list")
    assert (len(listed["labels"]), listed["among_people"]["agreement"], listed["disputed"]) == (5, 0.5, 1)
    write_sheet(store, disputed(store), tmp_path / "disputed.csv")
    fill_in(tmp_path / "disputed.csv", lambda _: "pass")
    Import(store, "third", adjudicating=True).read(TableFile(tmp_path / "disputed.csv"))
    assert disputed(store) == []
