"""Files as people and spreadsheets leave them give the right tasks and scores, or a message with the cause."""

import openpyxl
import pytest

from assay import InputError
from assay.config.tables import TableFile
from assay.review.from_table import Columns, calibrate_table
from assay.review.sheets import write_sheet
from assay.store.review import Item
from assay.store.traces import add_spans
from assay.suites.suite import load_suite
from tests.support.grading import verdict
from tests.support.project import write
from tests.support.traces import simple_trace


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "input,expected_output\na,#N/A\n", "t.csv:2: `expected_output` is the spreadsheet error #N/A"),
        ("t.csv", "input,actual_output\na,#REF!\n", "t.csv:2: `actual_output` is the spreadsheet error"),
        ("t.csv", "input;expected_output\na;1,234\n", "write a decimal point"),
        ("t.csv", "input,actual_output\n", "no tasks"),
        ("t.json", '```json\n{"input": "a"}\n```', "```json"),
        ("t.yaml", "```yaml\nname: a\n```", "remove the Markdown fence"),
        ("t.yaml", "tasks:\n\t- input: a", "remove the tab"),
        ("t.yaml", "name:\xa0a\ntrials: 2", "remove the no-break space"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load_suite(write(tmp_path, {name: text}) / name)


def test_an_error_in_a_workbook_is_not_an_empty_cell(tmp_path):
    book = openpyxl.Workbook()
    for row in (["input", "remark", "context"], ["a", "#N/A", "b"], ["c", "d", "#DIV/0!"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"t.xlsx:3: `context` is the spreadsheet error #DIV/0!"):
        load_suite(tmp_path / "t.xlsx")


@pytest.mark.parametrize("entry", ["more", "more/*.csv"])
def test_lock_files_and_hidden_files_are_not_tasks(tmp_path, entry):
    files = {"suite.yaml": f"tasks: {entry}", "more/t.csv": "input\na", "more/~$t.csv": "x", "more/._t.csv": "x"}
    assert [task.input for task in load_suite(write(tmp_path, files)).tasks] == ["a"]


@pytest.mark.parametrize(
    ("expected", "answer", "result"),
    [
        ("25%", "25%", "pass"),
        ("25%", "0.25", "pass"),
        (0.25, "25%", "pass"),
        ("0.5%", "50%", "fail"),
        ("1%", "100%", "fail"),
        ("0,125", "125", "unknown"),
    ],
)
async def test_percent_and_decimal_comma_cells_as_expected_values(expected, answer, result):
    assert await verdict({"type": "numeric"}, answer, expected_output=expected) == result


def test_a_marked_up_label_is_not_a_third_label_and_an_error_cell_is_none(tmp_path):
    def measured(label):
        write(tmp_path, {"t.csv": f"human,judge\npass,pass\nfail,fail\n{label},pass\n"})
        return calibrate_table(TableFile(tmp_path / "t.csv"), Columns(["human"], "judge")).figures

    assert (measured("#VALUE!").n, measured("#VALUE!").agreement) == (2, 1)
    with pytest.raises(InputError, match="misspelt"):
        measured("**pass** (mostly)")


async def test_pattern_properties_keep_their_meaning_under_the_time_limit():
    schema = {"properties": {"a": {}}, "patternProperties": {"^n_": {"type": "number"}}, "additionalProperties": False}
    answers = '{"a": "x", "n_1": 1}', '{"n_1": "x"}', '{"other": 1}'
    assert [await verdict({"type": "json_schema", "schema": schema}, each) for each in answers] == [
        "pass",
        "fail",
        "fail",
    ]


def test_a_review_sheets_cells_never_run_as_formulas(store, tmp_path):
    add_spans(store, [simple_trace("a", input="=1+1"), simple_trace("b", input="x;=1+1")])
    write_sheet(store, [Item("a", "manual"), Item("b", "manual")], tmp_path / "sheet.csv")
    text = (tmp_path / "sheet.csv").read_text(encoding="utf-8")
    assert ""","'=1+1",""" in text and ',"x;=1+1",' in text
