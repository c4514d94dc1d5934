"""Charts of a monitored test: its effect over time with the boundaries, and its chance of a win."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from credo.core.words import chance
from credo.monitoring.result import Monitoring
from credo.report import figures as style
from credo.report.charts import analyze
from credo.report.figures import Chart
from credo.report.phrases import interval_name
from credo.report.tracks import track_of

_FINDINGS = {
    "ship": "{arm} crossed the boundary for success on {date}",
    "reject": "The test was rejected on {date}",
    "futile": "A win had become unlikely by {date}",
    "undecided": "The test reached its horizon on {date} without a win",
    "invalid": "A check failed on {date}, so these numbers cannot be trusted",
    "continue": "The test goes on: there is no decision by {date}",
}


def _day_axis(axes: Axes, result: Monitoring) -> None:
    first, last = result.days[0], result.days[-1]
    axes.set_xlim(first.day - 0.5, last.day + 0.5)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlabel(f"Day of the test (day {last.day} is {last.date})")


def _over_time(result: Monitoring) -> Chart:
    track, days = track_of(result), np.array([day.day for day in result.days])
    decided = [day.date for day in result.days].index(str(result.date))
    boundaries = {
        "ship": (track.ship, style.GREEN, "--"),
        "give up": (track.futile, style.AMBER, "-."),
        "harm": (track.harm, style.ORANGE, ":"),
    }

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=style.INK, lw=0.8)
        band, (low, high) = interval_name(result.level), track.view or (0.0, 1.0)
        ends = np.clip([track.lower, track.upper], 2 * low - high, 2 * high - low)
        axes.fill_between(days, ends[0], ends[1], color=style.SKY, alpha=0.25, lw=0, label=band)
        for name, (values, colour, dashes) in boundaries.items():
            if (count := int(np.isfinite(values).sum())) > 0:
                axes.plot(days, values, dashes, color=colour, marker="_" * (count < 2), label=name)
        axes.plot(
            days, track.estimate, color=style.BLUE, marker="." * (days.size < 40), label="estimate"
        )
        if result.verdict.date:
            axes.plot(
                days[decided], track.estimate[decided], "D", color=style.INK, label="decision"
            )
        axes.set_ylim(low, high)
        style.tick_units(axes.yaxis, track.scale)
        axes.set_ylabel(style.label(track.name[0].upper() + track.name[1:], 40))
        _day_axis(axes, result)
        style.legend(axes)

    arm = style.label(result.best_treatment)
    title = _FINDINGS[result.verdict.decision].format(arm=arm, date=result.date)
    alt = "The leading treatment's estimate on each day, with its interval and the boundaries."
    return Chart("days", title, alt, draw, 4.2)


def _chances(result: Monitoring) -> Chart:
    known = [day for day in result.days if day.chance_of_success is not None]

    def draw(axes: Axes) -> None:
        chances = [day.chance_of_success or 0.0 for day in known]
        axes.plot([day.day for day in known], chances, color=style.BLUE, marker=".")
        if result.predictive_futility:
            axes.axhline(result.predictive_futility, color=style.AMBER, ls="-.")
        style.chance_axis(axes, "Chance of ending in a win")
        _day_axis(axes, result)

    title = (
        f"By {known[-1].date}, the chance of a win was {chance(known[-1].chance_of_success or 0.0)}"
    )
    alt = "The chance that the test ends in a win, as it stood on each day."
    return Chart("chance", title, alt, draw, 3.0, result.verdict.decision in ("continue", "futile"))


def charts(result: Monitoring) -> Iterator[Chart]:
    if not result.days:
        yield Chart(
            "days",
            "There is no complete day to draw yet",
            "An empty chart.",
            Axes.set_axis_off,
            0.5,
        )
        return
    yield _over_time(result)
    if any(day.chance_of_success is not None for day in result.days):
        yield _chances(result)
    for chart in analyze.charts(result):
        yield replace(chart, main=chart.main and chart.name in ("scorecard", "segments", "split"))
