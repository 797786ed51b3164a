import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import select, text

from assay.core.errors import InfraError, InputError
from assay.store.database import Store, insert_rows
from assay.store.listing import list_traces
from assay.store.tables.runs import run_tasks
from assay.store.traces import add_spans
from tests.support.postgres import PASSWORD
from tests.support.traces import simple_trace

# Waits for a line once its imports are done, so that all start together.
WRITER = """
import sys
from assay.core.span import Span
from assay.core.trace import Trace
from assay.store.database import Store
from assay.store.traces import add_spans
print(flush=True), input()
with Store(sys.argv[1]) as store:
    add_spans(store, [Trace("shared", [Span(sys.argv[2], "step")])])
    assert "alembic" not in sys.modules
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_processes_can_create_one_store_at_once(kind, tmp_path, request):
    location = str(tmp_path / "new") if kind == "sqlite" else request.getfixturevalue("postgres").new_database()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, location, str(n)], **pipes) for n in range(3)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate()
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    with Store(location) as store:
        assert list_traces(store).spans == 3


def test_a_new_folder_is_private_and_ignored_by_git(store):
    add_spans(store, [simple_trace("t")])
    folder = Path(store.location)
    assert (folder / ".gitignore").read_text() == "*\n"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.glob("assay.db*"))} == {0}


def test_a_store_among_other_files_ignores_only_its_own(tmp_path):
    (tmp_path / "agent.py").touch()
    Store(tmp_path).close()
    assert (tmp_path / ".gitignore").read_text() == "/assay.db*\n/locks/\n"


def test_opening_and_reading_do_not_wait_for_a_writer_but_writing_does(any_store):
    with any_store.write(), Store(wait=0.05) as other:
        assert list_traces(other).total == 0
        with pytest.raises(InfraError, match="lock"):
            add_spans(other, [simple_trace("t")])


def test_a_failed_transaction_leaves_nothing(any_store):
    with pytest.raises(KeyError), any_store.write() as connection:
        insert_rows(connection, run_tasks, [("run", "task", 0, b"")])
        raise KeyError
    with any_store.read() as connection:
        assert connection.execute(select(run_tasks)).all() == []


def test_many_rows_go_in_at_once_and_nul_can_be_looked_up(any_store):
    rows = [("run", f"100%\0{n}", n, b"\0") for n in range(8000)]
    with any_store.write() as connection:
        insert_rows(connection, run_tasks, rows[:1])
        insert_rows(connection, run_tasks, rows, skip_known=True)
        assert connection.scalar(select(run_tasks.c.position).where(run_tasks.c.task_id == "100%\x007999")) == 7999


def test_a_lock_has_one_holder_and_ends_with_it(any_store):
    script = "from assay.store.database import Store\nwith Store().exclusive('a/b') as held: print(held); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", script], **pipes) as holder:
        assert holder.stdout.readline() == b"True\n"
        with any_store.exclusive("a/b") as same, any_store.exclusive("other") as other:
            assert (same, other) == (False, True)
        holder.kill()
    with any_store.backend.lock("a/b", wait=True) as held, any_store.exclusive("a/b") as again:
        assert (held, again) == (True, False)


def test_a_newer_store_is_refused_untouched(any_store):
    with any_store.write() as connection:
        connection.execute(text("UPDATE assay_version SET version_num = '9999'"))
    any_store.close()
    files = {path: path.read_bytes() for path in Path(any_store.name).glob("assay.db*")}
    with pytest.raises(InputError, match="newer Assay"):
        Store()
    assert files == {path: path.read_bytes() for path in Path(any_store.name).glob("assay.db*")}
    with any_store.read() as connection:
        assert connection.scalar(text("SELECT version_num FROM assay_version")) == "9999"


def test_what_is_not_a_store_is_refused(tmp_path):
    (tmp_path / "assay.db").write_text("a shopping list\n" * 100)
    (tmp_path / "theirs").mkdir()
    with closing(sqlite3.connect(tmp_path / "theirs" / "assay.db")) as connection:
        connection.execute("CREATE TABLE runs (distance)")
    for location, message in {
        tmp_path: "not a database",
        tmp_path / "assay.db": "is a file",
        tmp_path / "theirs": "has a table `runs`",
        "mysql://db/assay": "not a mysql:// URL",
        "postgresql://user:pass:word/assay": "should look like",
    }.items():
        with pytest.raises(InputError, match=message):
            Store(location)


def test_a_postgresql_failure_is_explained_without_the_password(postgres):
    for url, message in {
        postgres.url("missing"): "does not exist",
        postgres.url("postgres").replace(PASSWORD, f"{PASSWORD}-wrong"): "authentication failed",
        postgres.url("postgres").replace(PASSWORD, f"x@{PASSWORD}"): "%40",
    }.items():
        with pytest.raises(InputError, match=message) as caught:
            Store(url)
        assert PASSWORD not in str(caught.value)


def test_a_write_that_is_flushed_later_leaves_the_next_one_as_safe_as_ever(store):
    levels = []
    for number, flush in enumerate([False, True, False]):
        with store.write(flush) as connection:
            insert_rows(connection, run_tasks, [("run", f"t{number}", number, b"{}")])
            levels.append(connection.scalar(text("PRAGMA synchronous")))
    store.flush()
    with Store() as other, other.read() as connection:
        assert connection.scalars(select(run_tasks.c.position)).all() == [0, 1, 2]
    assert levels == [1, 2, 1]
