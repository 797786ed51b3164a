"""A run's report as one page that needs no server, no script and no network."""

import base64
import hashlib
from itertools import zip_longest

from markupsafe import Markup

from assay.core.run import TrialResult
from assay.core.values import digest
from assay.harness.report import Report
from assay.harness.transcript import Transcript
from assay.server.pages.paging import Page
from assay.server.pages.reading import Reading
from assay.server.pages.rendering import FOLDER, templates
from assay.server.pages.run_view import RunView
from assay.store import runs
from assay.store.database import Store
from assay.store.traces import pages

MOST_TRANSCRIPTS = 1000
MOST_CHARACTERS = 20_000_000
_FOLD = 20_000


def html_report(store: Store, report: Report) -> str:
    view = RunView(store, runs.find_run(store, report.run), report)
    style = (FOLDER / "static" / "app.css").read_text(encoding="utf-8")
    transcripts = _transcripts(view)
    template = templates("en").get_template("report_file.html")
    return template.render(
        view=view,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        transcripts=transcripts,
        to_trial=lambda result: f"#{_anchor(result)}" if result.trace_id in transcripts else None,
        whole=lambda everything, *_: Page.of(everything, len(everything) or 1),
    )


def _anchor(result: TrialResult) -> str:
    return f"t{digest(result.trace_id)[:12]}"


def _transcripts(view: RunView) -> dict[str, Markup]:
    """As many as fit: the failures, taking each cause in turn, and then the passes."""
    failures = [each for turn in zip_longest(*(cause.results for cause in view.causes)) for each in turn if each]
    passes = [result for row in view.grid for result in row.results if result.verdict == "pass"]
    template, room = templates("en").get_template("report_trial.html"), MOST_CHARACTERS
    drawn: dict[str, Markup] = {}
    for batch in pages([*failures, *passes][:MOST_TRANSCRIPTS], 20):
        for trial in runs.load_trials(view.store, view.run.id, [result.trace_id for result in batch]):
            transcript = Transcript(trial.trace, trial.grades, view.run, None, trial.result, trial.outcome)
            text = template.render(reading=Reading(transcript, fold=_FOLD, prefix=_anchor(trial.result), in_file=True))
            if len(text) <= room:
                drawn[trial.result.trace_id], room = Markup(text), room - len(text)
        if room < MOST_CHARACTERS / 100:
            break
    return drawn
