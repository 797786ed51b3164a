from pathlib import Path

import pytest
from sqlalchemy import select

from assay import Suite, regrade, report
from assay.core.errors import InputError
from assay.core.personal import mask_personal
from assay.store import search
from assay.store.aggregates import aggregate
from assay.store.copying import count_rows
from assay.store.database import insert_rows
from assay.store.erasure import erase, erase_run, prune
from assay.store.listing import PRODUCTION, TraceFilter, changed_since, list_traces
from assay.store.tables import whole_schema
from assay.store.tables.runs import trials
from assay.store.traces import add_spans, insert_trial_traces
from tests.support.full_store import SUITE, fill
from tests.support.project import assay, assay_json
from tests.support.server import Server, eventually
from tests.support.traces import HOUR, NOON, simple_trace


def production(store):
    return {each.id for each in list_traces(store, PRODUCTION).traces}


def test_deleting_a_user_leaves_nothing_of_theirs(any_store):
    fill(any_store)
    with any_store.write() as connection:
        for table in whole_schema().tables.values():
            if "trace_id" in table.c and table.name not in ("trace_parts", "trials", "grades"):
                samples = {str: "mine", bytes: b"zanzibar", int: 1, float: 1.0, bool: True}
                insert_rows(connection, table, [tuple(samples[c.type.python_type] for c in table.c)], skip_known=True)
    assert erase(any_store, user="u1", dry_run=True).traces == 2 and len(production(any_store)) == 3

    assert assay_json("store", "delete", "--user", "u1") == {"traces": 2, "in_runs": []}

    assert production(any_store) == {"theirs"}
    assert [bucket.traces for bucket in aggregate(any_store, PRODUCTION)] == [1]
    with any_store.read() as connection:
        left = repr([connection.execute(select(table)).all() for table in whole_schema().tables.values()])
        assert connection.execute(search.matching(connection, "zanzibar")).all() == []
    left += repr([path.read_bytes() for path in Path(any_store.name).glob("assay.db*")])
    assert "marmalade" in left
    assert not [word for word in ("zanzibar", "anzibar", "quokka", "'mine'", "'chat'") if word in left]


def test_deleting_a_conversation_or_a_trace_or_a_masked_user(store):
    fill(store)
    add_spans(store, [simple_trace("masked", user=mask_personal("lin@example.com"))])
    assert erase(store, user="lin@example.com").traces == 1
    assert erase(store, conversation="c1").traces == 2
    assert erase(store, trace="their").traces == 0
    with pytest.raises(InputError, match="exactly one"):
        erase(store, user="")
    assert production(store) == {"theirs"}


def test_the_feed_goes_on_after_its_newest_trace_is_deleted(store):
    add_spans(store, [simple_trace("first")])
    [seen] = changed_since(store, 0)
    erase(store, trace="first")
    add_spans(store, [simple_trace("second")])
    assert [each.id for each in changed_since(store, seen.seq)] == ["second"]


def test_a_users_trials_are_reported_and_left(store):
    with store.write() as connection:
        insert_trial_traces(connection, "run1", [simple_trace("t", user="u1")])
        insert_rows(connection, trials, [("run1", "task", 0, "t", "pass", b"", None)])
    erased = erase(store, user="u1")
    assert (erased.traces, erased.in_runs, list_traces(store).total) == (0, ["run1"], 1)


def test_deleting_a_run_keeps_what_its_regrade_needs(any_store):
    first = fill(any_store)
    second = regrade(first, Suite(**SUITE)).run
    assert erase_run(any_store, first).traces == 0
    assert report(second).trials.total == list_traces(any_store, TraceFilter(run="latest", search="say")).total == 2
    assert erase_run(any_store, second).traces == 2
    assert list_traces(any_store).total == 3
    with any_store.read() as connection:
        assert not {"runs", "run_tasks", "trials"} & set(count_rows(connection))


def test_pruning_spares_trials_labelled_traces_and_untimed_newcomers(any_store):
    fill(any_store)
    add_spans(any_store, [simple_trace("new", start=NOON + 2 * HOUR), simple_trace("untimed", start=0)])
    assert prune(any_store, 10**9).traces == 0
    erase(any_store, trace="untimed")
    assert prune(any_store, NOON + 2 * HOUR).traces == 1
    assert production(any_store) == {"mine", "theirs", "new"}
    assert prune(any_store, 10**30).traces == 1
    assert list_traces(any_store).total == 4


def test_retention_by_command_and_in_a_server(store):
    add_spans(store, [simple_trace("old", start=10**18), simple_trace("future", start=9 * 10**18)])
    assert assay("store", "prune", "--older-than", "30d", "--dry-run").stdout == "Would delete 1 trace.\n"
    assert assay("store", "prune", "--older-than", "30").returncode == 2
    with Server("--no-monitor", "--retain", "30d"):
        eventually(lambda: production(store) == {"future"})


@pytest.mark.parametrize("command", [("store", "delete", "--user", "u1"), ("monitor", "status"), ("backtest",)])
def test_a_mistyped_store_is_not_taken_for_an_empty_one(command, tmp_path, postgres):
    for location in (tmp_path / "typo", postgres.new_database()):
        done = assay(*command, "--store", location)
        assert done.returncode == 2 and "there is no store at" in done.stderr
    assert not (tmp_path / "typo").exists()
