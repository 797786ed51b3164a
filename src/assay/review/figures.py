"""How well a judge's verdicts agree with people's labels, wherever the two came from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean, median
from typing import Literal

from msgspec import Struct

from assay.review.reviewing import by_subject
from assay.review.words import number
from assay.stats.agreement import cohen_kappa, fleiss_kappa, krippendorff_alpha, mean_gap, share, signed_mean
from assay.stats.rates import Estimate
from assay.store.review import Label

Quality = Literal["good", "weak", "chance", "unclear"]
GOOD_KAPPA = 0.6
MIN_LABELS = 20
SPLIT = "split"


@dataclass(slots=True)
class Case:
    """One labelled item. None is no answer.

    For a comparison, `judge` and `swapped` are the winner in each order, and `length` is how much longer the first is.
    `repeats` are further verdicts on it. `key` is how a later calibration knows it, even if its row has moved.
    """

    id: str
    truth: str | None
    judge: str | None
    people: Mapping[str, str] = field(default_factory=dict)
    swapped: str | None = None
    length: float | None = None
    reason: str = ""
    repeats: Sequence[str | None] = ()
    key: str = ""


class Pairs(Struct, frozen=True):
    """The labels that name the two sides of a comparison. `both_orders` says that cases have `swapped`."""

    first: str
    second: str
    both_orders: bool


class AmongPeople(Struct):
    """Over the `items` that have two labels or more. On a numeric scale, alpha is ordinal."""

    reviewers: int
    items: int
    agreement: float
    fleiss_kappa: float | None
    krippendorff_alpha: float | None


class Orders(Struct):
    """`accuracy` is the mean over both orders, where no verdict is wrong. `agreement` is the same result in both.

    `first_wins` is the position bias: of the `flips`, where the winner changed, the share won by the side shown first.
    """

    accuracy: float
    agreement: float
    flips: int
    first_wins: Estimate | None


class Disagreement(Struct, omit_defaults=True):
    id: str
    human: str
    judge: str
    reason: str = ""


class Figures(Struct, kw_only=True):
    """`n` items have both a label and a verdict. `unanswered` have no verdict, and `unsettled` no agreed label.

    `confusion` is by human label, then by verdict. `error_rates` are by human label: under `fail` stand false passes.
    `length_bias` is how much more the judge favours long answers than people do.
    """

    n: int
    agreement: float | None
    kappa: float | None
    agreement_interval: Estimate | None
    kappa_interval: Estimate | None
    weighted_kappa: Estimate | None
    quality: Quality
    unanswered: int
    unsettled: int
    confusion: dict[str, dict[str, int]]
    error_rates: dict[str, Estimate]
    orders: Orders | None
    length_bias: Estimate | None
    self_agreement: Estimate | None
    among_people: AmongPeople | None
    disagreements: list[Disagreement]


def majority(votes: Iterable[str]) -> str | None:
    """The most common, unless another is as common."""
    top = Counter(votes).most_common(2)
    return top[0][0] if top and (len(top) == 1 or top[0][1] > top[1][1]) else None


def verdict(case: Case, pairs: Pairs | None) -> str | None:
    """A winner that changes with the order is a verdict of its own, which no label matches."""
    if not (pairs and pairs.both_orders) or case.judge == case.swapped:
        return case.judge
    return None if None in (case.judge, case.swapped) else SPLIT


def measure(cases: Sequence[Case], pairs: Pairs | None = None) -> Figures:
    labelled = [case for case in cases if case.truth is not None]
    both = [(case, case.truth, said) for case in labelled if case.truth and (said := verdict(case, pairs))]
    counts = Counter((truth, said) for _, truth, said in both)
    names = sorted({name for cell in counts for name in cell}, key=lambda name: (number(name) or 0, name))
    table = [[counts[truth, said] for said in names] for truth in names]
    scale = None if pairs else _positions(names)
    kappa = cohen_kappa(table) if both else None
    agreement = share([truth == said for _, truth, said in both])
    wrong = {name: share([said != name for _, truth, said in both if truth == name]) for name in names}
    weighted = cohen_kappa(table, list(scale.values())) if scale and len(scale) > 2 else None
    return Figures(
        n=len(both),
        agreement=agreement.value if agreement else None,
        kappa=kappa.value if kappa else None,
        agreement_interval=agreement,
        kappa_interval=kappa,
        weighted_kappa=weighted,
        quality=_quality(weighted or kappa, len(both), len(labelled), len({truth for truth, _ in counts})),
        unanswered=len(labelled) - len(both),
        unsettled=len(cases) - len(labelled),
        confusion={
            truth: dict(zip(names, row, strict=True)) for truth, row in zip(names, table, strict=True) if any(row)
        },
        error_rates={name: rate for name, rate in wrong.items() if rate},
        orders=_orders(labelled, pairs) if pairs and pairs.both_orders and labelled else None,
        length_bias=_longer_side_bias(labelled, pairs) if pairs else _long_answer_bias(labelled, scale),
        self_agreement=share([set(case.repeats) == {verdict(case, pairs)} for case in cases if case.repeats]),
        among_people=among_people([case.people for case in cases]),
        disagreements=[Disagreement(case.id, truth, said, case.reason) for case, truth, said in both if truth != said],
    )


def _quality(kappa: Estimate | None, answered: int, labelled: int, kinds_of_label: int) -> Quality:
    if kappa is None or answered < MIN_LABELS or kinds_of_label < 2:
        return "unclear"
    if kappa.low <= 0:
        return "chance" if kappa.high < GOOD_KAPPA else "unclear"
    return "good" if kappa.value >= GOOD_KAPPA and answered >= 0.8 * labelled else "weak"


def _positions(names: Sequence[str]) -> dict[str, float] | None:
    """Where labels are ordered, each one's place from 0 to 1."""
    known = {name: {"pass": 1.0, "fail": 0.0}.get(name, number(name)) for name in names}
    places = {name: place for name, place in known.items() if place is not None}
    if len(places) < len(names) or len(set(places.values())) < 2:
        return None
    low, high = min(places.values()), max(places.values())
    return {name: (place - low) / (high - low) for name, place in places.items()}


def _orders(cases: Sequence[Case], pairs: Pairs) -> Orders:
    flips = [case.judge == pairs.first for case in cases if {case.judge, case.swapped} == {pairs.first, pairs.second}]
    return Orders(
        fmean(said == case.truth for case in cases for said in (case.judge, case.swapped)),
        fmean(case.judge == case.swapped for case in cases),
        len(flips),
        share(flips),
    )


def _long_answer_bias(cases: Sequence[Case], scale: Mapping[str, float] | None) -> Estimate | None:
    """The judge's leniency on the longer half of the answers, less that on the shorter half."""
    leniency = [
        (case.length, scale[case.judge] - scale[case.truth])
        for case in cases
        if scale and case.length is not None and case.judge and case.truth
    ]
    if not leniency:
        return None
    middle = median(length for length, _ in leniency)
    middle -= middle == max(length for length, _ in leniency)
    longer = [value for length, value in leniency if length > middle]
    shorter = [value for length, value in leniency if length <= middle]
    return mean_gap(longer, shorter) if longer and shorter else None


def _longer_side_bias(cases: Sequence[Case], pairs: Pairs) -> Estimate | None:
    """How often the judge picks the longer side, less how often people do."""
    for_first = {pairs.first: 1.0, pairs.second: 0.0}
    excess = []
    for case in cases:
        said = [for_first.get(each, 0.5) for each in (case.judge, case.swapped) if each]
        if case.length and said and case.truth:
            excess.append((fmean(said) - for_first.get(case.truth, 0.5)) * (1 if case.length > 0 else -1))
    return signed_mean(excess) if excess else None


def reviewer_agreement(labels: Iterable[Label]) -> AmongPeople | None:
    """Over blind reviews only."""
    blind = by_subject(label for label in labels if label.origin == "review" and label.value != "unknown")
    return among_people([{label.reviewer: label.value for label in each} for each in blind.values()])


def among_people(items: Sequence[Mapping[str, str]]) -> AmongPeople | None:
    """Each item maps reviewers to their labels."""
    shared = [item for item in items if len(item) > 1]
    if not shared:
        return None
    units = [list(item.values()) for item in shared]
    scale = _positions(list({label for unit in units for label in unit}))
    placed = [[scale[label] for label in unit] for unit in units] if scale else None
    return AmongPeople(
        len({reviewer for item in shared for reviewer in item}),
        len(units),
        fmean(fmean(one == other for one, other in combinations(unit, 2)) for unit in units),
        fleiss_kappa(units),
        krippendorff_alpha(placed, "ordinal") if placed else krippendorff_alpha(units),
    )
