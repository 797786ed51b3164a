"""Calibration from tables, against public data with known figures."""

import json

import pytest

from assay.config.tables import TableFile
from assay.core.errors import InputError
from assay.review.from_table import Columns, calibrate_table
from tests.support.judging import block, says
from tests.support.project import assay, assay_json, shared_data, write


@pytest.fixture
def figures(tmp_path):
    def of(text, human=("human",), judge="judge", **columns):
        write(tmp_path, {"t.csv": text})
        return calibrate_table(TableFile(tmp_path / "t.csv"), Columns(human, judge, **columns)).figures

    return of


def test_devai_gives_the_known_figures():
    arguments = "calibrate", shared_data("devai-judgments") / "pairs.csv", "--human", "human", "--judge", "agent_judge"
    found = assay_json(*arguments, "--by", "developer_agent")
    assert (found["n"], round(found["agreement"], 4), round(found["kappa"], 4)) == (1098, 0.8962, 0.7777)
    assert found["confusion"] == {"fail": {"fail": 633, "pass": 64}, "pass": {"fail": 50, "pass": 351}}
    assert found["error_rates"]["fail"]["value"] == 64 / 697
    assert [round(each["kappa"], 4) for each in found["by"].values()] == [0.7751, 0.7301, 0.7995]
    assert len(found["disagreements"]) == 114
    assert "89.6% (87.7% to 91.3%)" in assay(*arguments).stdout


def test_llmbar_matches_in_all_333_runs():
    folder = shared_data("llmbar")
    columns = Columns(["gold"], "winner_original_order", "winner_swapped_order", by=["subset", "judge", "strategy"])
    found = calibrate_table(TableFile(folder / "verdicts.csv.gz"), columns).by
    published = json.loads((folder / "published_statistics.json").read_text())
    assert len(found) == len(published) == 333
    for name, theirs in published.items():
        expected = [float(theirs[key].split()[-1].rstrip("%")) / 100 for key in ("correct_average", "equal")]
        assert [found[name].orders.accuracy, found[name].orders.agreement] == pytest.approx(expected), name
    assert found["Natural/GPT-4/Vanilla"].quality == "good"
    assert found["Neighbor/ChatGPT/Vanilla"].quality == "chance"


def test_several_people_give_the_textbook_alpha(figures):
    tables = json.loads((shared_data("agreement-reference") / "tables.json").read_text())
    rows = zip(*tables["krippendorff_4x12"]["coders_by_units"], strict=True)
    text = "a,b,c,d\n" + "\n".join(",".join(str(cell or "") for cell in row) for row in rows)
    assert figures(text, "abcd", None).among_people.krippendorff_alpha == pytest.approx(0.815388)


def test_labels_are_read_as_people_type_them(figures):
    found = figures("Human;Judge\nYes;PASS\n通过;1.0\nFALSE;0\n no ;true\n1;error\n;fail\n")
    assert (found.n, found.agreement, found.unanswered, found.unsettled) == (4, 0.75, 1, 1)


def test_a_scale_is_not_mistaken_for_pass_and_fail(figures):
    found = figures("human,judge\n1,2\n2,2\n5,4\n4,4\n1,1\n")
    assert list(found.confusion) == ["1", "2", "4", "5"]
    assert found.weighted_kappa.value > 0.8 > found.kappa
    assert figures("human,judge\n1,0.9\n0,0.2\n1,0.4\n0,0\n", threshold=0.5).agreement == 0.75
    with pytest.raises(InputError, match="3: `about 0,9` in `judge` is not a score"):
        figures("human;judge\n1;0,9\n1;about 0,9\n", threshold=0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("human,judge\npass,pass\nfial,fail\n", "t.csv:3: `fial`.*misspelt"),
        ("human,judge\npass,0.9\nfail,0.1\n", "t.csv:2.*--threshold"),
        ("human,judge\n1,5\n0,1\n", "t.csv:2.*--threshold"),
        ("human,judge\nmet,pass\nunmet,fail\n", "same terms"),
        ("human,judge\n,pass\n", "no labels"),
        ("human,judge\npass,\n", "no row has both"),
        ("person,judge\npass,pass\n", "no column `human`"),
        ("human,judge\n" + "\n".join(f"a{n},a{n}" for n in range(40)), "different labels"),
    ],
)
def test_a_table_that_would_mislead_is_refused(figures, text, message):
    with pytest.raises(InputError, match=message):
        figures(text)


def test_a_judge_that_always_passes_is_found_out_despite_high_agreement(figures):
    found = figures("human,judge\n" + "pass,pass\n" * 90 + "fail,pass\n" * 10)
    assert (found.agreement, found.kappa, found.quality, found.error_rates["fail"].value) == (0.9, 0, "chance", 1)
    assert figures("human,judge\n" + "pass,pass\n" * 50).quality == "unclear"


def test_length_bias_is_what_the_judge_adds_to_peoples_own_taste(figures):
    both_like_long = "human,judge,words\npass,pass,n/a\n" + "pass,pass,1.900\nfail,fail,10\n" * 30
    assert figures(both_like_long, lengths=["words"]).length_bias.value == 0
    assert figures(both_like_long + "fail,pass,800\npass,fail,20\n" * 15, lengths=["words"]).length_bias.low > 0.3


def test_position_and_length_bias_in_pairs(figures):
    header = "human,judge,swapped,a,b\n"
    positional = figures(header + "A,A,B,x,xxx\nB,A,B,x,xxx\n" * 15, swapped="swapped", lengths=["a", "b"])
    assert (positional.orders.first_wins.value, positional.orders.accuracy, positional.quality) == (1, 0.5, "chance")
    wordy = figures(header + "A,B,B,x,xxx\nB,B,B,x,xxx\n" * 15, swapped="swapped", lengths=["a", "b"])
    assert (wordy.orders.agreement, wordy.length_bias.value, positional.length_bias.value) == (1, 0.5, 0)


def test_one_command_measures_a_rubric_with_a_model(server, tmp_path):
    rows = [f"q{n},answer {n} is {'right' if n % 2 else 'off'},the facts,{n % 2}" for n in range(30)]
    write(tmp_path, {"t.csv": "\n".join(["input,output,context,label", *rows])})
    server.script = lambda request: {
        "verdicts": [{"item": "claim", **says("pass" if "right" in block(request, "output") else "fail")}]
    }
    options = "--human", "label", "--rubric", "faithfulness", "--model", "openai/x", "--base-url", server.url
    found = assay_json("calibrate", tmp_path / "t.csv", *options, "--limit", 24, "--repeats", 2)
    assert (found["n"], found["kappa"], found["quality"], len(server.requests)) == (24, 1, "good", 48)
    assert found["self_agreement"]["value"] == 1


def test_llmbar_pairs_go_through_both_orders(server):
    path = shared_data("llmbar") / "Natural" / "dataset.json"
    better = {row[f"output_{row['label']}"] for row in json.loads(path.read_text())}
    server.script = lambda request: says("first" if block(request, "first") in better else "second")
    options = "--human", "label", "--model", "openai/x", "--base-url", server.url, "--limit", 30
    found = assay_json("calibrate", path, *options)
    assert (found["n"], found["orders"]["accuracy"], len(server.requests)) == (30, 1, 60)

    server.script = [says("first")]
    again = assay_json("calibrate", path, *options)
    assert (again["quality"], again["orders"]["first_wins"]["value"], again["movement"]["moved"]) == ("chance", 1, True)
