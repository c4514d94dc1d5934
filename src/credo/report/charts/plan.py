"""Charts of a plan."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from credo.core.errors import CredoError
from credo.core.words import chance, number
from credo.planning.result import Plan
from credo.report import figures as style
from credo.report.charts.accrual import accrual_chart
from credo.report.charts.design import design_charts
from credo.report.charts.trial import trial_charts
from credo.report.figures import Chart
from credo.report.text.plan import size_name, trial_of


def axis_name(plan: Plan) -> str:
    return size_name(plan, "units in each treatment arm").capitalize()


def assurance_chart(plan: Plan) -> Chart:
    curve, name = plan.fine_curve, "events" if plan.featured.events else "n"
    sizes = np.array([point.size for point in curve])

    def draw(axes: Axes) -> None:
        if (band := plan.power_band(sizes)) is not None:
            axes.plot(
                sizes, band[1], "--", color=style.ORANGE, lw=1.5, label="power at the prior's mean"
            )
            if np.ptp(band, axis=0).any():
                axes.plot(sizes, band[::2].T, color=style.ORANGE, lw=0.6)
                axes.fill_between(
                    sizes,
                    band[0],
                    band[2],
                    color=style.ORANGE,
                    alpha=0.07,
                    lw=0,
                    label="power, 1 sd each side",
                )
        heights, errors = np.array([(p.assurance, 2 * (p.mc_error or 0)) for p in curve]).T
        axes.plot(sizes, heights, color=style.BLUE, label="assurance")
        if plan.protocol is None:  # a user's own model, whose errors are large enough to see
            axes.errorbar(
                sizes,
                heights,
                errors,
                fmt="none",
                color=style.BLUE,
                lw=1,
                capsize=3,
                label="2 Monte Carlo errors",
            )
        axes.plot(
            [p.size for p in plan.curve],
            [p.assurance for p in plan.curve],
            "o",
            color=style.BLUE,
            ms=4,
        )
        if plan.limit is not None:
            axes.axhline(
                plan.limit, color=style.INK, ls=":", lw=1.2, label=f"limit, {chance(plan.limit)}"
            )
        if plan.prior_ess and sizes[0] <= plan.prior_ess <= sizes[-1]:
            worth = f"prior's worth, {name} = {number(plan.prior_ess)}"
            axes.axvline(plan.prior_ess, color=style.GREEN, ls="-.", lw=1.2, label=worth)
        if point := plan.at_sample_size:
            axes.plot(
                point.size,
                point.assurance,
                "D",
                color=style.INK,
                ms=7,
                label=f"target, {name} = {point.size:,}",
            )
        if plan.protocol is None:
            style.size_axis(axes, sizes[0] / 1.2, sizes[-1] * 1.2, "n")
        else:
            style.size_axis(axes, sizes[0], sizes[-1], axis_name(plan))
        style.chance_axis(axes)
        style.legend(axes)

    point = plan.featured
    size = f"n = {point.n:,}" if plan.protocol is None else f"{point.size:,} {size_name(plan)}"
    title = f"The chance of success is {chance(point.assurance)} at {size}"
    title += "" if plan.limit is None else f", and tends to {chance(plan.limit)}"
    return Chart(
        "assurance", title, "Assurance and classical power against sample size.", draw, 4.0
    )


def charts(plan: Plan) -> Iterator[Chart]:
    yield assurance_chart(plan)
    if plan.measured and plan.measured.accrual and "daily_units" not in plan.inputs:
        yield accrual_chart(plan.measured.accrual, plan.measured.daily_new_units, plan.featured)
    if protocol := trial_of(plan):
        yield from trial_charts(protocol, plan.featured, plan.boundaries)
    yield from design_charts(plan)


def overlay(plans: Mapping[str, Plan] | Sequence[Plan]) -> Chart:
    each = list(plans.values() if isinstance(plans, Mapping) else plans)
    if not each or not all(isinstance(plan, Plan) for plan in each):
        raise CredoError("Give the results of credo.plan, in a list or in a dict by name.")
    varying = [k for k in each[0].priors if len({str(plan.priors.get(k)) for plan in each}) > 1]
    names = (
        list(plans)
        if isinstance(plans, Mapping)
        else [
            ", ".join(f"{key} {plan.priors.get(key)}" for key in varying) or f"plan {at}"
            for at, plan in enumerate(each, 1)
        ]
    )

    def draw(axes: Axes) -> None:
        for name, plan, colour, dash in zip(names, each, cycle(style.SERIES), cycle(style.DASHES)):
            sizes, chances = np.array([(p.size, p.assurance) for p in plan.fine_curve]).T
            axes.plot(sizes, chances, dash, color=colour, label=style.label(str(name), 60))
            if plan.limit is not None:
                axes.axhline(plan.limit, color=colour, ls=":", lw=0.8)
        every = [point.size for plan in each for point in plan.fine_curve]
        style.size_axis(axes, min(every), max(every), axis_name(each[0]))
        style.chance_axis(axes)
        style.legend(axes, 1 if max(len(str(name)) for name in names) > 28 else 2)

    title = "The chance of success under each plan, with its limit dotted"
    return Chart("overlay", title, "Assurance against sample size for several plans.", draw, 4.2)
