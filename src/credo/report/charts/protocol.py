"""The figures of a protocol, each with the design that borrows nothing beside it."""

from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from credo.core.words import capitalised, chance
from credo.lifecycle.protocol import StatisticalSection
from credo.planning.review import Performance, PriorWorth
from credo.report import style
from credo.report.charts.design import power_finding
from credo.report.charts.trial import trial_charts
from credo.report.figures import Chart
from credo.report.phrases import axis_label
from credo.report.text.protocol_priors import PRIOR_NAMES, counted, measure_of, words_of

Points = Callable[[Performance], list[tuple[float, float]]]


def _both_designs(axes: Axes, section: StatisticalSection, points: Points) -> None:
    axes.plot(*np.transpose(points(section.performance)), color=style.BLUE, label="This design")
    if simpler := section.without_borrowing:
        axes.plot(*np.transpose(points(simpler)), "--", color=style.ORANGE, label="No borrowing")


def _power(found: Performance) -> list[tuple[float, float]]:
    return [(each.difference, each.success) for each in found.characteristics.by_effect]


def _type_one_error(found: Performance) -> list[tuple[float, float]]:
    """On the finer grid, which only a design with a prior on the control has."""
    if drift := found.characteristics.by_drift:
        return [(each.baseline, each.false_positive_rate) for each in drift]
    return [(p.value, p.false_positive_rate) for p in found.nuisances if p.name == "baseline"]


def _by_effect(section: StatisticalSection) -> Chart:
    words = words_of(section)

    def draw(axes: Axes) -> None:
        _both_designs(axes, section, _power)
        axes.axvline(0, color=style.INK, ls=":", lw=1.2, label="No effect")
        style.tick_units(axes.xaxis, words.scale)
        axes.set_xlabel(axis_label(f"true {words.effect_name}", words.scale))
        style.chance_axis(axes, "Power (chance of declaring success)")
        style.legend(axes)

    title = power_finding("Power", words, *np.transpose(_power(section.performance)))
    return Chart("effect", title, f"Power against the true {words.effect_name}.", draw)


def _by_drift(section: StatisticalSection) -> Chart:
    words, planned = words_of(section), section.protocol.outcome.baseline_mean
    assert planned is not None  # a prior on the control needs a baseline

    def draw(axes: Axes) -> None:
        _both_designs(axes, section, _type_one_error)
        axes.axvline(planned, color=style.INK, ls=":", lw=1.2, label="As planned")
        style.tick_units(axes.xaxis, words.value_scale)
        style.tick_units(axes.yaxis, "rate")
        axes.set(xlabel=capitalised(words.baseline_name), ylabel="Type I error", ylim=(0, None))
        axes.grid(axis="y")
        style.legend(axes)

    value, error = max(_type_one_error(section.performance), key=lambda point: point[1])
    title = (
        f"The type I error reaches {chance(error)} if the {words.baseline_name} is "
        f"{words.value(value)}"
    )
    return Chart("drift", title, f"The type I error against the {words.baseline_name}.", draw)


def _borrowing(section: StatisticalSection, name: str, worth: PriorWorth) -> Chart:
    observed, borrowed = np.transpose([(p.observed, p.borrowed) for p in worth.by_outcome])
    (measure, scale), what = measure_of(section, name), counted(words_of(section), name)

    def draw(axes: Axes) -> None:
        axes.plot(observed, borrowed, color=style.BLUE)
        style.tick_units(axes.xaxis, scale)
        axes.set_ylim(0, 1.1 * borrowed.max() or 1)
        axes.set_xlabel(axis_label(f"observed {measure} at the final analysis", scale))
        axes.set_ylabel(f"{capitalised(what)} borrowed")
        axes.grid(axis="y")

    title = f"Up to {borrowed.max():,.0f} {what} are borrowed from the {PRIOR_NAMES[name]}"
    alt = f"The number of {what} borrowed from the prior, against the observed {measure}."
    return Chart("borrowing", title, alt, draw, 3.0)


def charts(section: StatisticalSection) -> Iterator[Chart]:
    yield from trial_charts(section.protocol, section.forecast, section.boundaries, section.noun)
    for name, worth in section.worth.items():
        if worth.by_outcome:
            yield _borrowing(section, name, worth)
    yield _by_effect(section)
    if section.performance.characteristics.by_drift:
        yield _by_drift(section)
