"""Charts of a pooled history."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import logit, ndtri

from credo.core.evidence import SCORE_95
from credo.core.result import Check
from credo.core.words import p_value_text
from credo.pooling.backtest import Backtest
from credo.pooling.priors import are_silent
from credo.pooling.result import Pooling, Study
from credo.report import style
from credo.report.charts.forest import effect_axis, forest_chart
from credo.report.charts.programme import impact_chart, threshold_chart
from credo.report.figures import Chart
from credo.report.phrases import amount, interval_name, span, spelled_out, with_unit
from credo.report.text.pool import backtest_finding
from credo.report.text.pool_effects import (
    effect_name,
    effect_scale,
    experiment_noun,
    row_noun,
    shown,
    step_scale,
)
from credo.report.text.programme import is_programme

_MOST_ROWS, _MOST_LINES, _FEWEST_FOR_BARS = 24, 500, 20
_BARS = "#c5ccd3"


def _telling(result: Pooling) -> list[Study]:
    """Without any study so noisy that it would squeeze the others into a line."""
    silent = are_silent(np.array([study.se for study in result.studies]))
    return list(compress(result.studies, ~silent))


def prior_chart(result: Pooling, mark: tuple[str, float] | None = None) -> Chart:
    """The next effect over the history, with an optional named value marked."""
    raw = shown(result, np.array([study.estimate for study in _telling(result)]))
    exact, name = result._population.next, effect_name(result)
    one = experiment_noun(result)[0]

    def draw(axes: Axes) -> None:
        inner = shown(result, exact.quantile(np.array([0.02, 0.98])))
        low, high = np.quantile(raw, [0.03, 0.97] if raw.size > 30 else [0, 1])
        ends = [low, high, *inner, *(mark[1:] if mark else ())]
        pad = 0.08 * np.ptp(ends)
        edges = np.linspace(min(ends) - pad, max(ends) + pad, 301)
        inside = np.clip(edges, 1e-12, 1 - 1e-12)
        masses = np.diff(exact.cdf(logit(inside) if result.one_arm else edges))
        beyond = int(np.sum((raw < edges[0]) | (raw > edges[-1])))
        past = "Past results, as measured" + (f" ({beyond:,} off the chart)" if beyond else "")
        if raw.size >= _FEWEST_FOR_BARS:
            weights = np.full(raw.size, 1 / raw.size / (edges[10] - edges[0]))
            axes.hist(raw, edges[::10].tolist(), weights=weights, color=_BARS, label=past)
        else:
            rug: Any = axes.get_xaxis_transform()
            heights = np.full(raw.size, 0.04)
            axes.plot(raw, heights, "|", color=style.INK, ms=12, transform=rug, label=past)
        axes.plot(
            edges[1:] - np.diff(edges) / 2,
            masses / np.diff(edges),
            color=style.BLUE,
            label=f"Forecast of the next true {name}",
        )
        if mark:
            axes.axvline(mark[1], color=style.ORANGE, ls="--", label=mark[0])
        axes.set_xlim(edges[0], edges[-1])
        effect_axis(axes, result)
        style.density_axis(axes)
        style.legend(axes, 2)

    likely = spelled_out(span(result.next.lower, result.next.upper, effect_scale(result)))
    title = f"The {interval_name(result.level)} for the true {name} in the next {one} is {likely}"
    alt = (
        f"The curve is highest at the likeliest values of the next {one}'s true {name}. The past "
        "results are drawn under it as they were measured, with their noise."
    )
    return Chart("prior", title, alt, draw, 3.2)


def _shrinkage(result: Pooling) -> Chart:
    raw = shown(result, np.array([study.estimate for study in _telling(result)]))
    shrunk = np.array([study.mean for study in _telling(result)])

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, ["Measured", "Likely true"])
        alpha = float(np.clip(15 / raw.size, 0.15, 0.9))
        # Evenly spaced in rank, so that a long history keeps both of its extremes.
        ranks = np.unique(np.linspace(0, raw.size - 1, _MOST_LINES).round().astype(int))
        axes.plot(
            np.array([raw, shrunk])[:, np.argsort(raw)[ranks]],
            places,
            "o-",
            color=style.BLUE,
            lw=1,
            ms=3,
            alpha=alpha,
        )
        effect_axis(axes, result)

    kept = np.std(shrunk) / np.std(raw) if np.std(raw) else 1.0
    title = f"The likely true values are spread {kept:.0%} as widely as the measured ones"
    alt = "A line from each measured value to its likely true value."
    if raw.size > _MOST_LINES:
        title += f" ({_MOST_LINES} of the {raw.size:,} are drawn)"
    return Chart("shrinkage", title, alt, draw, 2.6, False)


def _tau(result: Pooling) -> Chart:
    scale, many = step_scale(result), experiment_noun(result)[1]

    def draw(axes: Axes) -> None:
        tau, prior = result._population.tau, result.priors["tau_prior"]
        x = np.linspace(0, 1.2 * tau.quantile(0.995), 300)[1:]
        density = np.exp(tau.logpdf(x))
        axes.plot(x, density, color=style.BLUE, label="After seeing the history")
        axes.fill_between(x, density, color=style.BLUE, alpha=0.15, lw=0)
        axes.plot(
            x, np.exp(prior.logpdf(x)) / (1 - prior.cdf(0.0)), "--", color=style.GREY, label="Prior"
        )
        style.tick_units(axes.xaxis, scale)
        as_factor = " (as a factor)" if scale == "ratio" else ""
        axes.set_xlabel(with_unit(f"Spread between {many}{as_factor}", scale))
        style.density_axis(axes)
        style.legend(axes)

    spread = spelled_out(
        amount(result.tau.median, scale, result.tau.upper - result.tau.lower, sign=False)
    )
    if scale == "ratio":
        spread = f"a factor of {spread}"
    values = "odds" if result.one_arm else "effects"
    title = f"The true {values} typically differ from their average by {spread}"
    alt = f"The belief about the spread between {many}, before and after seeing the history."
    return Chart("tau", title, alt, draw, 3.0, False)


def _backtest(result: Pooling, test: Backtest) -> Chart:
    def wins(axes: Axes) -> None:
        likeliest_first = sorted(test.predictions, key=lambda each: -(each.prob_win or 0))
        chances, won = np.array([(p.prob_win, p.won) for p in likeliest_first], float).T
        count = np.arange(1, won.size + 1)
        expected, noise = (
            np.cumsum(chances),
            ndtri((1 + result.level) / 2) * np.sqrt(np.cumsum(chances * (1 - chances))),
        )
        axes.plot(count, expected, "--", color=style.BLUE, label="Expected")
        axes.fill_between(
            count,
            np.maximum(expected - noise, 0),
            expected + noise,
            color=style.BLUE,
            alpha=0.15,
            lw=0,
            label=interval_name(result.level),
        )
        axes.step(count, np.cumsum(won), where="post", color=style.ORANGE, label="Seen")
        many = row_noun(result)[1].capitalize()
        axes.set(
            xlabel=f"{many}, starting with the likeliest to win", ylabel="Running count of wins"
        )
        style.legend(axes)

    def intervals(axes: Axes) -> None:
        first = test.predictions[:_MOST_ROWS]
        places = style.row_axis(axes, [each.study for each in first])
        own, lower, upper = shown(
            result, np.array([(p.estimate, p.lower, p.upper) for p in first]).T
        )
        axes.hlines(
            places, lower, upper, style.BLUE, label=f"Predicted {interval_name(result.level)}"
        )
        axes.plot(own, places, "o", color=style.ORANGE, label="Measured")
        effect_axis(axes, result)
        style.legend(axes)

    title = backtest_finding(result, test)
    if is_programme(result):
        alt = "If the forecasts are sound, the steps of actual wins stay mostly inside the band."
        return Chart("backtest", title, alt, wins)
    if len(test.predictions) > _MOST_ROWS:
        title += f" (the first {_MOST_ROWS} of {len(test.predictions):,} are drawn)"
    alt = "Each line is predicted from the other rows, and should usually hold its measured dot."
    height = 1.8 + 0.22 * min(len(test.predictions), _MOST_ROWS)
    return Chart("backtest", title, alt, intervals, height)


def _funnel(result: Pooling, check: Check) -> Chart:
    estimates, ses = np.array([(study.estimate, study.se) for study in result.studies]).T
    centre, top = result.complete_pooling.estimate, 1.1 * min(ses.max(), 4 * np.quantile(ses, 0.75))
    fits = ses < top

    def draw(axes: Axes) -> None:
        edge = np.array([0, top])
        ends = centre - SCORE_95 * edge, centre + SCORE_95 * edge
        axes.fill_betweenx(
            edge, *ends, color=style.FAINT, label="Where 95% would fall if all had one true effect"
        )
        axes.axvline(centre, color=style.GREY, lw=1)
        beyond = f" ({(~fits).sum()} too noisy to show)" if not fits.all() else ""
        alpha = float(np.clip(60 / ses.size, 0.25, 0.9))
        axes.plot(
            estimates[fits],
            ses[fits],
            "o",
            color=style.BLUE,
            ms=5,
            alpha=alpha,
            mew=0,
            label=f"{row_noun(result)[1].capitalize()}{beyond}",
        )
        as_factor = ", as a factor" if effect_scale(result) == "ratio" else ""
        axes.set(ylim=(top, 0), ylabel=f"Standard error{as_factor}\n(larger studies are higher up)")
        style.tick_units(axes.yaxis, effect_scale(result))
        effect_axis(axes, result)
        style.legend(axes, 1)

    is_lopsided = check.status != "pass"
    if check.p_value is None:
        title = "The studies are too few, or too alike in size, to compare small with large"
    elif is_lopsided:
        title = (
            f"Small studies show different effects from large ones ({p_value_text(check.p_value)})"
        )
    else:
        title = "There is no clear sign that small studies show different effects from large ones"
    alt = (
        "In this funnel plot, the points should spread evenly to both sides as the studies get "
        "smaller. A lopsided spread suggests that some results went unreported."
    )
    return Chart("funnel", title, alt, draw, 3.6, is_lopsided)


def charts(result: Pooling) -> Iterator[Chart]:
    yield from (forest_chart(result), prior_chart(result), _shrinkage(result))
    if result.tau.sd:
        yield _tau(result)
    if result.backtest:
        yield _backtest(result, result.backtest)
    if check := result.checks.get("small_study"):
        yield _funnel(result, check)
    if result.impact and result.read_as == "programme":  # in a meta-analysis nothing is shipped
        if result.impact.winners:
            yield impact_chart(result, result.impact)
        yield threshold_chart(result)
