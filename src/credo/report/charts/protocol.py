"""The figures of a protocol, each with the design that borrows nothing beside it."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from credo.lifecycle.protocol import StatisticalSection
from credo.planning.review import Performance, PriorWorth
from credo.report import figures as style
from credo.report.charts.design import effect_axis
from credo.report.charts.trial import trial_charts
from credo.report.figures import Chart
from credo.report.outcomes import wording_of
from credo.report.phrases import PRIOR_TITLES
from credo.report.text.protocol import NUISANCE_NAMES, counted, observed_scale

Points = Callable[[Performance], list[tuple[float, float]]]


def _both_designs(axes: Axes, section: StatisticalSection, points: Points) -> None:
    axes.plot(*np.transpose(points(section.performance)), color=style.BLUE, label="this design")
    if simpler := section.without_borrowing:
        axes.plot(*np.transpose(points(simpler)), "--", color=style.ORANGE, label="no borrowing")
        style.legend(axes)


def _power(found: Performance) -> list[tuple[float, float]]:
    return [(each.difference, each.success) for each in found.characteristics.by_effect]


def _type_one_error(found: Performance) -> list[tuple[float, float]]:
    return [(p.value, p.false_positive_rate) for p in found.nuisances if p.name == "baseline"]


def _by_effect(section: StatisticalSection) -> Chart:
    scale = wording_of(section.protocol).scale

    def draw(axes: Axes) -> None:
        _both_designs(axes, section, _power)
        axes.axvline(0, color=style.INK, lw=1)
        style.tick_units(axes.xaxis, scale)
        axes.set_xlabel(effect_axis(scale))
        style.chance_axis(axes)

    title = "The chance of success at each true effect"
    return Chart("effect", title, "Power against the true effect.", draw)


def _by_drift(section: StatisticalSection) -> Chart:
    def draw(axes: Axes) -> None:
        _both_designs(axes, section, _type_one_error)
        style.tick_units(axes.xaxis, wording_of(section.protocol).value_scale)
        style.tick_units(axes.yaxis, "rate")
        axes.set(
            xlabel=NUISANCE_NAMES["baseline"].capitalize(), ylabel="Type I error", ylim=(0, None)
        )

    title = "The type I error, if the true value without the treatment is not as planned"
    return Chart("drift", title, "Type I error against the true value without the treatment.", draw)


def _borrowing(section: StatisticalSection, name: str, worth: PriorWorth) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(
            *np.transpose([(p.observed, p.borrowed) for p in worth.by_outcome]), color=style.BLUE
        )
        style.tick_units(axes.xaxis, observed_scale(section, name))
        axes.set_ylim(0, 1.1 * max(p.borrowed for p in worth.by_outcome) or 1)
        axes.set_xlabel("Observed at the last look")
        axes.set_ylabel(counted(wording_of(section.protocol), name).capitalize())

    title = f"{PRIOR_TITLES[name]}: its effective sample size"
    return Chart("borrowing", title, "What the prior lends, against the value observed.", draw, 3.0)


def charts(section: StatisticalSection) -> Iterator[Chart]:
    yield from trial_charts(section.protocol, section.forecast, section.boundaries)
    for name, worth in section.worth.items():
        if worth.by_outcome:
            yield _borrowing(section, name, worth)
    yield _by_effect(section)
    if section.performance.characteristics.by_drift:
        yield _by_drift(section)
