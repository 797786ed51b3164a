"""A table as Excel saves it gives the clean result, or says what to do."""

import json

import pytest

from assay.store.review import load_labels
from tests.support.project import assay, assay_json, write

ROWS = [
    ("退款", "已退款", "通过", "通过"),
    ("007", "没有订单", "不通过", "通过"),
    ("发票", "已开票", "不通过", "不通过"),
]


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ","), ("utf-16", "\t"), ("gb18030", ",")])
def test_tasks_labels_and_calibration(store, tmp_path, encoding, separator):
    def save(name, header, rows):
        (tmp_path / name).write_bytes("".join(separator.join(row) + "\r\n" for row in [header, *rows]).encode(encoding))

    def run_suite(**source):
        suite = {"agent": "agent.py:agent", "graders": ["exact"], "tasks": [{"file": "tasks.csv", **source}]}
        write(tmp_path, {"suite.yaml": json.dumps(suite), "agent.py": "def agent(message): return '已退款'"})
        return "run", tmp_path

    save("tasks.csv", ("ID", "Input", "Expected Output"), [(id, id, answer) for id, answer, *_ in ROWS])
    save("labels.csv", ("task", "人工", "模型"), [(id, *labels) for id, _, *labels in ROWS])
    label = "labels", "import", tmp_path / "labels.csv", "--run", "latest", "--label", "人工", "--reviewer", "张"
    calibrate = "calibrate", tmp_path / "labels.csv", "--human", "人工", "--judge", "模型"
    source = {"encoding": encoding} if encoding == "gb18030" else {}
    option = ("--encoding", encoding) if source else ()

    report = assay_json(*run_suite(**source), code=1)
    assert {task["id"]: task["pass"] for task in report["by_task"]} == {"退款": 1, "007": 0, "发票": 0}
    assay_json(*label, *option)
    assert sorted(each.value for each in load_labels(store)) == ["fail", "fail", "pass"]
    figures = json.loads(assay(*calibrate, *option, "--json").stdout)
    assert (figures["n"], figures["agreement"]) == (3, pytest.approx(2 / 3))
    for command in (run_suite(), label, calibrate) if source else ():
        refused = assay(*command)
        assert refused.returncode == 2 and "encoding is not UTF-8" in refused.stderr
