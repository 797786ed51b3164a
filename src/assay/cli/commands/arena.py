from typing import Annotated

import typer

from assay.cli.calibration import cost_in_words
from assay.cli.drawing import print_rows, show
from assay.cli.judging import BaseUrlOption, ConcurrencyOption, chosen_model, chosen_rubric
from assay.cli.output import JsonOption, StoreOption, print_json, say
from assay.core.errors import InputError
from assay.formats.run_file import resolve_run
from assay.graders.judges.pairwise import Pairwise
from assay.review.arena import Arena, judge_runs, matches, queue_votes, rate_runs
from assay.review.queue import MAX_REVIEWS
from assay.store.database import Store


def command(
    runs: Annotated[list[str], typer.Argument(help="Two or more runs of the same tasks.")],
    model: Annotated[str | None, typer.Option("--model", "--judge", help="Ask this judge (provider/name).")] = None,
    base_url: BaseUrlOption = None,
    rubric: Annotated[str | None, typer.Option(help="What makes one better. [default: helpfulness]")] = None,
    trials: Annotated[int, typer.Option(min=1, help="How many of each task's trials are compared.")] = 1,
    queue: Annotated[int | None, typer.Option(min=1, help="Draw this many pairs for people to vote on.")] = None,
    reviews: Annotated[int, typer.Option(min=1, max=MAX_REVIEWS, help="With --queue: votes for each pair.")] = 1,
    people: Annotated[bool, typer.Option("--people", help="Count only people's votes on drawn pairs.")] = False,
    concurrency: ConcurrencyOption = 8,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Without --model, the stored votes are used."""
    if sum(map(bool, (model, queue, people))) > 1:
        raise InputError("give at most one of --model, --queue and --people")
    judge = Pairwise(rubric=chosen_rubric(rubric))
    with Store(store) as opened:
        chosen = [resolve_run(opened, run) for run in runs]
        played = matches(opened, chosen, trials)
        if queue:
            added = queue_votes(opened, played, judge, queue, reviews)
            text = f"Queued {added} new pairs. `assay labels export` writes them to a sheet."
            return show(json, {"queued": added}, text)
        if model:
            arena = judge_runs(opened, played, judge, chosen_model(model, base_url), concurrency)
        else:
            arena = rate_runs(opened, played, judge.label, people)
    return _show(arena, {run.id: run.tested.get("model") or run.tested.get("agent", "") for run in chosen}, json)


def _show(arena: Arena, tested: dict[str, str], json: bool) -> None:
    if json:
        return print_json(arena)
    rows = (
        [
            f"{each.name} {tested.get(each.name, '')}".strip(),
            f"{each.rating.value:.0f}",
            f"{each.rating.low:.0f} to {each.rating.high:.0f}",
            *(each.wins, each.ties, each.losses),
        ]
        for each in arena.standings
    )
    print_rows(["", "rating", "95% interval", "wins", "ties", "losses"], rows)
    counts = {
        "were decided by people": arena.by_people,
        "changed winner with the order, count as ties and wait for review": arena.splits,
        "more have no verdict": arena.unanswered,
    }
    say(
        "\n"
        + "; ".join([f"{arena.votes} pairs", *(f"{count} {what}" for what, count in counts.items() if count)])
        + "."
    )
    if arena.same_family:
        say(f"The judge is of the same model family as {', '.join(arena.same_family)}, and may favour that.")
    return say(cost_in_words(arena.usage)) if arena.usage else None
