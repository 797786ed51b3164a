"""What the pages allow and refuse, over HTTP."""

import html
import re
from importlib import import_module
from pkgutil import iter_modules
from string import Formatter

import httpx
import pytest

from assay.harness.report import build_report
from assay.review.queue import enqueue, sample_run
from assay.review.reviewing import item_id
from assay.server.pages import report_file
from assay.server.pages import routes as pages
from assay.server.pages.rendering import FOLDER, phrases
from assay.store import runs
from assay.store.database import Store
from assay.store.review import load_labels
from assay.store.tokens import create_token
from tests.support.project import assay_json, shared_data
from tests.support.server import Server
from tests.support.showcase import SECRET_INPUT, SECRET_TASK, fill


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    made = fill(tmp_path_factory.mktemp("shop"))
    with Store(made.store) as store, Server("--store", made.store, "--no-monitor", "--suite", made.suite) as server:
        made.opened, made.url = store, server.url
        made.tokens = {role: create_token(store, role, role) for role in ("ingest", "review", "admin")}
        yield made


@pytest.fixture
def sign_in(site):
    clients = []

    def sign_in(role):
        clients.append(client := httpx.Client(base_url=site.url, trust_env=False, timeout=60, follow_redirects=True))
        client.answer = client.post("/signin", data={"token": site.tokens.get(role, role), "next": "/runs"})
        return client

    yield sign_in
    for client in clients:
        client.close()


def trace_of(site, task):
    return next(runs.iter_results(site.opened, site.bad, task)).trace_id


def test_signing_in_and_out(site, sign_in):
    assert [sign_in(role).answer.status_code for role in ("guess", "ingest")] == [401, 403]
    client = sign_in("review")
    assert client.answer.url.path == "/runs"
    assert "HttpOnly" in client.answer.history[0].headers["set-cookie"]
    assert (
        client.post(
            "/signin", data={"token": site.tokens["review"], "next": "//localhost:1"}, follow_redirects=False
        ).headers["location"]
        == "/"
    )
    client.post("/signout")
    assert client.get("/runs?suite=shop").url.params["next"] == "/runs?suite=shop"


def test_every_route_but_sign_in_needs_a_token_and_refuses_other_sites(site, sign_in):
    stranger, admin = sign_in("guess"), sign_in("admin")
    routers = [import_module(f"{pages.__name__}.{each.name}").router for each in iter_modules(pages.__path__)]
    routes = [route for router in routers for route in router.routes if not route.path.startswith("/sign")]
    assert len(routes) > 35
    for route in routes:
        (method,), path = route.methods, re.sub(r"{.*?}", "x", route.path)
        assert stranger.request(method, path).url.path == "/signin", route.path
        assert admin.request(method, path, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


def test_a_reviewer_writes_only_drafts_and_lifts_no_stop(site, sign_in):
    reviewer, admin = sign_in("review"), sign_in("admin")
    task = {"id": "new", "input": "Hello there", "save": "1"}
    refused = reviewer.post("/task?suite=shop", data=task)
    assert (refused.status_code, "only save drafts" in refused.text, "Hello there" in refused.text) == (400, True, True)
    assert reviewer.post("/task?suite=shop", data=task | {"draft": "on"}).status_code == 200
    version = re.search(r'name="version" value="(\w+)"', admin.get("/task?suite=shop&id=new").text)[1]
    accept = task | {"draft": "on", "save": "accept", "version": version}
    assert [each.post("/task?suite=shop&id=new", data=accept).status_code for each in (reviewer, admin)] == [400, 200]
    assert "has changed since you opened it" in admin.post("/task?suite=shop&id=new", data=accept).text

    (stop,) = (each["id"] for each in admin.get("/api/alerts").json()["alerts"] if each["kind"] == "stop")
    for path, form in (
        (f"/alerts/{stop}/resolve", {}),
        ("/monitor/status", {"status": "suspended", "reason": "drill"}),
    ):
        assert [each.post(path, data=form).status_code for each in (reviewer, admin)] == [403, 200]
    assert admin.get("/api/status").json()["status"] == "suspended"


def test_a_held_out_trial_has_no_page(site, sign_in):
    client, hidden = sign_in("admin"), trace_of(site, SECRET_TASK)
    for path in ("traces", "steps", "spans", "raw", "attachments", "promote"):
        assert client.get(f"/{path}/{hidden}?number=1&index=0&id=x").status_code == 403
    enqueue(site.opened, [hidden], "manual")
    for path in (
        f"/task?suite=shop&id={SECRET_TASK}",
        f"/compare/task?baseline={site.good}&candidate={site.bad}&task={SECRET_TASK}",
        f"/runs/{site.bad}?task={SECRET_TASK}",
        "/traces?search=nobody&source=all",
        f"/review/items/{item_id((hidden, '', ''), 'manual')}",
    ):
        assert SECRET_INPUT not in client.get(path).text
    assert "Held out · 1 task" in client.get(f"/runs/{site.bad}").text
    assert hidden not in client.get(f"/traces/{trace_of(site, 'order-0')}").text


def test_a_rubric_is_answered_blind_and_cannot_change_once_others_are_seen(site, sign_in):
    first, second = sign_in("review"), sign_in("admin")
    items = sample_run(site.opened, runs.find_run(site.opened, site.bad), 100, "tone", 2)
    item = next(each for each in items if each.trace_id == trace_of(site, "order-0"))
    path, one, other = f"/review/items/{item.id}", *(f"answer:{each.name}" for each in item.questions)
    page = first.get(path).text
    assert ("Is brief" in page, "It is polite" in page, 'class="flag' in page) == (True, False, False)
    flags = ['class="flag' in first.get(f"/steps/{item.trace_id}?number=3&blind={each}").text for each in (0, 1)]
    assert flags == [True, False]
    assert first.post(path, data={"adjudicate": "1", "given": "pass"}).status_code == 409
    for client, answer in ((first, "pass"), (first, "fail"), (second, "pass")):
        assert client.post(path, data={one: "pass", other: answer}).status_code == 200
    assert first.post(path, data={"given": "pass"}).status_code == 409
    labels = load_labels(site.opened, "tone", item.trace_id)
    assert {each.reviewer: each.value for each in labels} == {"review": "fail", "admin": "pass"}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/nowhere", 404),
        ("/runs/nothing", 404),
        ("/traces/%00", 404),
        ("/traces?since=yesterday", 400),
        ("/traces?page=99999999999999999999", 200),
        ("/runs/latest?page=²&verdict=", 200),
        ("/signals/nothing", 400),
        ("/signals/steps?by=&since=2001-01-01&until=2002-01-01", 200),
        ("/review/next?source=other", 400),
        ("/experiments?name=nothing", 400),
        ("/static/%2e%2e/site.py", 404),
    ],
)
def test_a_wrong_address_gives_a_page_that_says_so(sign_in, path, status):
    answer = sign_in("review").get(path)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")


def test_no_path_is_taken_from_a_request_or_a_run(site, tmp_path):
    with Server("--store", site.store, "--no-monitor") as server:
        server.http.headers["Authorization"] = f"Bearer {site.tokens['admin']}"
        for suite in ("shop", site.suite):
            assert server.http.get("/task", params={"suite": str(suite)}).status_code == 404
        assert "read only" in server.http.get("/suites/shop").text
        assert server.http.get("/api/nothing").json() == {"error": "Not Found"}


def test_the_report_file_says_what_it_leaves_out(site, monkeypatch):
    monkeypatch.setattr(report_file, "MOST_TRANSCRIPTS", 3)
    text = report_file.html_report(site.opened, build_report(site.opened, runs.find_run(site.opened, site.bad)))
    assert "This file holds 3 of 22 transcripts" in text
    assert re.findall(r'<a class="cell (\w+)"', text) == ["fail", "fail", "error"]


def test_an_empty_store_and_real_data_have_every_page():
    with Server("--no-monitor") as server:
        home = server.http.get("/").text
        assert f'assay.connect("{server.url}")' in home
        for path in re.findall(r'<a href="(/.*?)"', home):
            assert server.http.get(path).status_code == 200
        run = assay_json("import", shared_data("tau-bench") / "gpt-4o-airline.json.gz")["run"]
        assay_json("import", *shared_data("traces-langfuse").glob("*.json"))
        page = server.http.get(f"/runs/{run}").text
        assert [page.count(f'<a class="cell {each}"') for each in ("pass", "fail")] == [84, 116]
        links = re.findall(r'href="(/traces/.*?)"', page)[:5] + re.findall(
            r'href="(/traces/.*?)"', server.http.get("/traces").text
        )
        assert len(links) == 18
        for link in links:
            spans = re.findall(r'href="(/spans/.*?)"', server.http.get(link).text)
            assert {server.http.get(html.unescape(each)).status_code for each in spans[:4]} == {200}


def test_all_text_has_its_chinese():
    source = "".join(path.read_text(encoding="utf-8") for path in FOLDER.rglob("*.html"))
    used = {found[1] for found in re.findall(r"""\b(?:_|badge)\((["'])((?:(?!\1).)+)\1[,)]""", source)} | phrases(
        "en"
    ).keys()
    used |= {f"# {noun}" for noun in re.findall(r'count\([^"]*?, "([^"]+)"\)', source)}
    columns = re.findall(r"table\(.*?\[(.+)\]", source)
    used |= {name for each in columns for name in re.findall(r'"#?([^"]*)"', each)} - {"", "p", "p95"}
    assert len(used) > 400
    assert used - phrases("zh").keys() == set()
    for english, chinese in phrases("zh").items():
        assert (
            len({frozenset(part[1] for part in Formatter().parse(each) if part[1]) for each in (english, chinese)}) == 1
        )
