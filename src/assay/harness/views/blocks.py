"""The parts that a report is made of, and how its figures are written."""

import re
from typing import NamedTuple

from assay.core.masking import mask_text
from assay.core.metrics import AMOUNTS
from assay.stats.wording import percent


class Headline(NamedTuple):
    """`tone` is a verdict, which sets the colour."""

    label: str
    tone: str
    text: str


class Lines(NamedTuple):
    title: str
    lines: list[str]


class Item(NamedTuple):
    label: str
    tone: str
    aside: str
    detail: str


class Items(NamedTuple):
    title: str
    items: list[Item]
    footer: str = ""


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


Block = Headline | Lines | Items | Grid
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]")


def printable(text: str) -> str:
    """Without secrets, and without characters that drive a terminal or that XML cannot hold."""
    return _CONTROL.sub("\ufffd", mask_text(text).replace("\r\n", "\n"))


def figure(metric: str, value: float | None) -> str:
    if value is None or metric not in AMOUNTS:
        return percent(value)
    if "cost" in metric:
        digits = 2 if abs(value) >= 1 else 6 if 5e-7 < abs(value) < 1e-4 else 4
        return f"{'-' if value < 0 else ''}${abs(value):,.{digits}f}"
    if metric == "latency" or metric.startswith("time_"):
        return f"{value:,.2f} s" if abs(value) >= 1 else f"{value * 1000:,.1f} ms"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
