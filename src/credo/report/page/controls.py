"""The report's sliders. Every value and sentence is worked out here; the page only looks up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from credo.core.words import chance, plural
from credo.planning.result import Plan
from credo.report.charts.plan import assurance_chart, axis_name
from credo.report.charts.stress import surface_chart
from credo.report.page.images import Drawn, Image
from credo.report.phrases import amount
from credo.report.text.stress import shown_scale
from credo.sensitivity.result import Stress


@dataclass(frozen=True)
class Slider:
    label: str
    values: list[float]
    texts: list[str]
    start: int


@dataclass(frozen=True)
class Control:
    """`cells` holds (left, top, sentence, tone) for each setting, the last slider fastest."""

    name: str
    image: Image
    sliders: list[Slider]
    cells: list[tuple[float, float, str, str]]

    @property
    def data(self) -> dict[str, Any]:
        sentences = list(dict.fromkeys(cell[2:] for cell in self.cells))
        index = {sentence: at for at, sentence in enumerate(sentences)}
        return {
            "sliders": [{"values": each.values, "texts": each.texts} for each in self.sliders],
            "cells": [[*cell[:2], index[cell[2:]]] for cell in self.cells],
            "sentences": sentences,
        }

    @property
    def start(self) -> tuple[float, float, str, str]:
        shape = [len(slider.values) for slider in self.sliders]
        return self.cells[np.ravel_multi_index([slider.start for slider in self.sliders], shape)]


def size_control(plan: Plan) -> Control:
    curve, drawn = plan.fine_curve, Drawn(assurance_chart(plan))
    sizes = [point.size for point in curve]
    places = zip(*drawn.places(sizes, [point.assurance for point in curve]), curve, strict=True)
    cells, who = [], "patients" if plan.boundaries else "units"
    for left, top, point in places:
        cost = [f"{point.total_units:,} {who} in all"] if point.total_units else []
        cost += [plural(point.days, "day")] if point.days else []
        takes = f" It takes {', or '.join(cost)}." if cost else ""
        cells.append(
            (left, top, f"The chance of success is {chance(point.assurance)}.{takes}", "plain")
        )
    slider = Slider(
        "n" if plan.protocol is None else axis_name(plan),
        list(sizes),
        [f"{n:,}" for n in sizes],
        sizes.index(plan.featured.size),
    )
    return Control("size", drawn.image, [slider], cells)


def bias_control(result: Stress) -> Control:
    model, drawn, scale = result._model, Drawn(surface_chart(result)), shown_scale(result)

    def slider(label: str, grid: list[float], own: float, sign: bool) -> Slider:
        step = grid[1] - grid[0]
        values = sorted([own, *(x for x in grid if abs(x - own) > step / 3)])
        return Slider(
            label, values, [amount(x, scale, 3 * step, sign) for x in values], values.index(own)
        )

    mean = slider("Expected bias (mean)", result.surface.bias_mean, float(model.bias.mean), True)
    sd = slider("Doubt about it (sd)", result.surface.bias_sd, model.bias_size, False)
    means, sds = (grid.ravel() for grid in np.meshgrid(mean.values, sd.values, indexing="ij"))
    cells = []
    _, _, chances, slacks = model.across(means, sds)
    for left, top, odds, slack in zip(*drawn.places(means, sds), chances, slacks, strict=True):
        verdict, tone = ("Passes the rule", "good") if slack > 0 else ("Fails the rule", "bad")
        if slack <= 0 and result.rule.passes(odds):
            verdict = "Fails the rule, as too small to be relevant"
        if result.obstacles:
            verdict, tone = "Blocked by a guardrail or by too few data", "bad"
        if result.checks:
            verdict, tone = "Invalid, as a check failed", "bad"
        cells.append(
            (
                left,
                top,
                f"{verdict}: the chance of success is {chance(odds, result.rule.threshold)}.",
                tone,
            )
        )
    return Control("bias", drawn.image, [mean, sd], cells)
