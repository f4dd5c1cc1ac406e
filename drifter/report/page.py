"""A document as one HTML page that needs no script, file or network."""

from collections.abc import Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

from drifter.base.text import printable
from drifter.report.document import Block, Chart, diff_tone, spans

LEFT, RIGHT, TOP, BOTTOM = 56, 620, 12, 150


class Plot(NamedTuple):
    lines: dict[str, list[tuple[float, float]]]
    levels: dict[str, float]
    low: float
    high: float
    shaded: list[float]
    step: float


def _plot(chart: Chart) -> Plot:
    values = [value for series in chart.series.values() for value in series if value is not None]
    low, high = min([0, *values]), max([*values, *chart.levels.values()], default=1) or 1

    def x(index: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * index / max(1, len(chart.labels) - 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - low) / ((high - low) or 1), 1)

    lines = {
        name: [(x(n), y(v)) for n, v in enumerate(series) if v is not None] for name, series in chart.series.items()
    }
    levels = {name: y(level) for name, level in chart.levels.items()}
    return Plot(lines, levels, low, high, [x(index) for index in chart.shaded], min(40, x(1) - x(0)))


def page(title: str, blocks: Sequence[Block]) -> str:
    environment = Environment(
        loader=PackageLoader("drifter.report", ""), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"spans": spans, "diff_tone": diff_tone, "plot": _plot, "printable": printable}
    frame = {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM}
    return environment.get_template("page.html").render(title=title, blocks=blocks, **frame)
