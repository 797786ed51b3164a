"""Each refusal comes from a child process with little memory and little processor time."""

import gzip
import os
import subprocess
import sys
import zipfile

import openpyxl
import pytest

from tests.support.project import ROOT

MB = 2**20
CHILD = """
import asyncio, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from pathlib import Path
from assay import InputError
path = Path(sys.argv[1])
try:
    {}
except InputError as error:
    print(error)
"""
YAML = "from assay.config.yaml_files import read_yaml; read_yaml(path)"
TABLE = "from assay.config.tables import read_table; read_table(path)"
IMPORT = "from assay.formats.reading import read_file; read_file(path)"
RUBRIC = "from assay.graders.judges.rubric import find_rubric; find_rubric(path)"
OTLP = "from assay.tracing.otlp import *; list(each_trace(json_groups(path.read_bytes()), Rejected()))"
REQUEST = (
    "from assay.server.decoder import Export, _decode; "
    "list(_decode(Export(path.read_bytes(), 'traces', True, 'gzip'), None))"
)
GRADE = (
    "from assay.config.yaml_files import read_yaml; from tests.support.grading import graded; "
    """print(asyncio.run(graded(read_yaml(path).data, '{"%s!": 1}' % ("a" * 60))))"""
)


def text(content):
    return lambda path: path.write_text(content)


def sparse(size):
    return lambda path: (path.touch(), os.truncate(path, size))


def packed(path):
    path.write_bytes(gzip.compress(bytes(16 * MB)) * 80)


def archive(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as files, files.open("a", "w") as member:
        for _ in range(257):
            member.write(bytes(MB))


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["CA1048576"] = "input", "x"
    book.save(path)


def aliases(first, copies, levels):
    lines = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * copies)}]" for n in range(levels))
    return text("\n".join([f"a0: &a0 {first}", *lines]))


NESTED = '{"arrayValue": {"values": [' * 40 + "]}}" * 40
CASES = {
    "large.csv": (sparse(3000 * MB), TABLE, "limit of 256 MB"),
    "large.yaml": (sparse(65 * MB), YAML, "limit of 64 MB"),
    "large.md": (sparse(2 * MB), RUBRIC, "limit of 1 MB"),
    "large.json": (sparse(3000 * MB), IMPORT, "limit of 2048 MB"),
    "packed.csv.gz": (packed, TABLE, "limit of 256 MB"),
    "packed.json.gz": (packed, IMPORT, "limit of 256 MB"),
    "packed.request": (packed, REQUEST, "at most 64 MiB"),
    "packed.xlsx": (archive, TABLE, "limit of 256 MB"),
    "packed.eval": (archive, IMPORT, "limit of 256 MB"),
    "stray.xlsx": (stray_cell, TABLE, "column CA and row 1048576"),
    "deep.json": (text("[" * MB), TABLE, "more than 200 levels"),
    "deep.yaml": (text("[" * MB), YAML, "nest"),
    "deep-aliases.yaml": (aliases("x", 1, 2000), YAML, "limit of 100"),
    "many-aliases.yaml": (aliases("x", 10, 12), YAML, "limit of 5,000,000"),
    "long-aliases.yaml": (aliases("x" * MB, 10, 5), YAML, "limit of 5,000,000"),
    "deep.otlp": (
        text('{"resourceSpans": [{"resource": {"attributes": [{"key": "a", "value": ' + NESTED + "}]}}]}"),
        OTLP,
        "more than 32 deep",
    ),
    "regex.yaml": (text("{type: regex, value: '(a|aa)+$'}"), GRADE, "ran for over 2 s"),
    "schema.yaml": (
        text("{type: json_schema, schema: {additionalProperties: false, patternProperties: {'(a|aa)+$': {}}}}"),
        GRADE,
        "ran for over 2 s",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, name):
    make, read, message = CASES[name]
    make(tmp_path / name)
    command = [sys.executable, "-c", CHILD.format(read), tmp_path / name]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert message in done.stdout, done.stderr
