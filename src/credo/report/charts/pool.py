"""Charts of a pooled history."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit, ndtri

from credo.core.evidence import SCORE_95
from credo.core.numerics import Values
from credo.core.result import Check
from credo.core.words import p_value_text
from credo.pooling.backtest import Backtest
from credo.pooling.priors import are_silent
from credo.pooling.result import Pooling, Study
from credo.report import figures as style
from credo.report.charts.programme import impact_chart, threshold_chart
from credo.report.figures import Chart
from credo.report.phrases import SCALE_NAMES, amount, interval_name, span
from credo.report.text.pool import backtest_finding
from credo.report.text.programme import effect_scale

_MOST_ROWS = 24


def _shown(result: Pooling, values: Values) -> Values:
    return expit(values) if result.one_arm else values


def _telling(result: Pooling) -> list[Study]:
    """Without any study so noisy that it would squeeze the others into a line."""
    silent = are_silent(np.array([study.se for study in result.studies]))
    return list(compress(result.studies, ~silent))


def _effect_axis(axes: Axes, result: Pooling) -> None:
    style.tick_units(axes.xaxis, effect_scale(result))
    axes.set_xlabel("Rate" if result.one_arm else f"Effect ({SCALE_NAMES[effect_scale(result)]})")


def _forest(result: Pooling) -> Chart:
    ordered = sorted(_telling(result), key=lambda study: -study.estimate)
    ranks = np.unique(np.linspace(0, len(ordered) - 1, _MOST_ROWS).round().astype(int))
    studies = [ordered[rank] for rank in ranks]
    score = ndtri((1 + result.level) / 2)

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, [*(study.study for study in studies), "next experiment"])
        own, ses, median, lower, upper = np.array(
            [(s.estimate, s.se, s.median, s.lower, s.upper) for s in studies]
        ).T
        common = result.complete_pooling
        ends = _shown(result, common.estimate + score * common.se * np.array([-1, 1]))
        axes.axvspan(*ends, color=style.GREEN, alpha=0.2, lw=0, label="complete pooling")
        axes.axvline(_shown(result, common.estimate), color=style.GREEN, lw=0.8)
        first, last = (_shown(result, own + side * score * ses) for side in (-1, 1))
        axes.hlines(places[:-1] - 0.17, first, last, style.GREY, lw=1.2)
        axes.plot(
            _shown(result, own), places[:-1] - 0.17, "s", color=style.GREY, ms=4, label="no pooling"
        )
        axes.hlines(places[:-1] + 0.17, lower, upper, style.BLUE)
        axes.plot(median, places[:-1] + 0.17, "o", color=style.BLUE, ms=5, label="partial pooling")
        axes.hlines(places[-1], result.next.lower, result.next.upper, style.ORANGE, lw=2.5)
        axes.plot(result.next.median, places[-1], "D", color=style.ORANGE)
        if not result.one_arm:
            axes.axvline(0, color=style.INK, lw=1)
        _effect_axis(axes, result)
        style.legend(axes)

    title = (
        f"Expect {span(result.next.lower, result.next.upper, effect_scale(result))} next "
        f"({interval_name(result.level)})"
    )
    if len(studies) < len(result.studies):
        title += f"; {len(studies)} of {len(result.studies):,} experiments, from highest to lowest"
    alt = "A forest plot of each experiment with no, complete and partial pooling."
    return Chart("forest", title, alt, draw, 1.6 + 0.3 * len(studies))


def prior_chart(result: Pooling, mark: tuple[str, float] | None = None) -> Chart:
    """The next effect over the history, with an optional named value marked."""
    raw = _shown(result, np.array([study.estimate for study in _telling(result)]))
    exact = result._population.next

    def draw(axes: Axes) -> None:
        inner = _shown(result, exact.quantile(np.array([0.02, 0.98])))
        low, high = np.quantile(raw, [0.03, 0.97] if raw.size > 30 else [0, 1])
        ends = [low, high, *inner, *(mark[1:] if mark else ())]
        pad = 0.08 * np.ptp(ends)
        edges = np.linspace(min(ends) - pad, max(ends) + pad, 301)
        inside = np.clip(edges, 1e-12, 1 - 1e-12)
        masses = np.diff(exact.cdf(np.log(inside / (1 - inside)) if result.one_arm else edges))
        if raw.size >= 20:
            weights = np.full(raw.size, 1 / raw.size / (edges[10] - edges[0]))
            axes.hist(raw, edges[::10].tolist(), weights=weights, color=style.FAINT)
        axes.plot(
            edges[1:] - np.diff(edges) / 2,
            masses / np.diff(edges),
            color=style.BLUE,
            label="next true value",
        )
        beyond = int(np.sum((raw < edges[0]) | (raw > edges[-1])))
        name = "past estimates" + (f" ({beyond} off the chart)" if beyond else "")
        rug: Any = axes.get_xaxis_transform()
        axes.plot(
            raw, np.full(raw.size, 0.04), "|", color=style.INK, ms=12, transform=rug, label=name
        )
        if mark:
            axes.axvline(mark[1], color=style.ORANGE, ls="--", label=mark[0])
        axes.set_xlim(edges[0], edges[-1])
        _effect_axis(axes, result)
        style.density_axis(axes)
        style.legend(axes)

    shape = (
        "mostly small, with rare large ones"
        if result.tails == "heavy"
        else f"near {amount(result.next.median, effect_scale(result))}"
    )
    return Chart(
        "prior",
        f"True values are {shape}",
        "The prior for the next experiment, over past estimates.",
        draw,
        3.2,
    )


def _shrinkage(result: Pooling) -> Chart:
    raw = _shown(result, np.array([study.estimate for study in _telling(result)]))
    shrunk = np.array([study.mean for study in _telling(result)])

    def draw(axes: Axes) -> None:
        places = style.row_axis(axes, ["as measured", "shrunk"])
        alpha = float(np.clip(15 / raw.size, 0.15, 0.9))
        axes.plot(
            np.array([raw, shrunk])[:, :500],
            places,
            "o-",
            color=style.BLUE,
            lw=1,
            ms=3,
            alpha=alpha,
        )
        _effect_axis(axes, result)

    kept = np.std(shrunk) / np.std(raw) if np.std(raw) else 1.0
    title = f"Shrinking leaves {kept:.0%} of the estimates' spread"
    return Chart(
        "shrinkage", title, "Lines from each estimate to its shrunk value.", draw, 2.6, False
    )


def _tau(result: Pooling) -> Chart:
    def draw(axes: Axes) -> None:
        tau, prior = result._population.tau, result.priors["tau_prior"]
        x = np.linspace(0, 1.2 * tau.quantile(0.995), 300)[1:]
        density = np.exp(tau.logpdf(x))
        axes.plot(x, density, color=style.BLUE, label="posterior")
        axes.fill_between(x, density, color=style.BLUE, alpha=0.15, lw=0)
        axes.plot(
            x, np.exp(prior.logpdf(x)) / (1 - prior.cdf(0.0)), "--", color=style.GREY, label="prior"
        )
        style.tick_units(axes.xaxis, result.scale)
        axes.set_xlabel("tau, the spread of true effects")
        style.density_axis(axes)
        style.legend(axes)

    title = (
        f"True effects spread by {span(result.tau.lower, result.tau.upper, result.scale, False)}"
    )
    return Chart("tau", title, "The prior and the posterior of tau.", draw, 3.0, False)


def _backtest(result: Pooling, test: Backtest) -> Chart:
    def wins(axes: Axes) -> None:
        chances, won = np.array(sorted((p.prob_win, p.won) for p in test.predictions), float)[
            ::-1
        ].T
        count = np.arange(1, won.size + 1)
        expected, noise = (
            np.cumsum(chances),
            ndtri((1 + result.level) / 2) * np.sqrt(np.cumsum(chances * (1 - chances))),
        )
        axes.plot(count, expected, "--", color=style.BLUE, label="forecast")
        axes.fill_between(
            count,
            np.maximum(expected - noise, 0),
            expected + noise,
            color=style.BLUE,
            alpha=0.15,
            lw=0,
            label=interval_name(result.level),
        )
        axes.step(count, np.cumsum(won), where="post", color=style.ORANGE, label="happened")
        axes.set(xlabel="Experiments, likeliest winner first", ylabel="Wins so far")
        style.legend(axes)

    def intervals(axes: Axes) -> None:
        shown = test.predictions[:_MOST_ROWS]
        places = style.row_axis(axes, [each.study for each in shown])
        own, lower, upper = _shown(
            result, np.array([(p.estimate, p.lower, p.upper) for p in shown]).T
        )
        axes.hlines(places, lower, upper, style.BLUE, label="forecast")
        axes.plot(own, places, "o", color=style.ORANGE, label="happened")
        _effect_axis(axes, result)
        style.legend(axes)

    title, alt = (
        backtest_finding(test, result.level),
        "Each experiment's forecast against its outcome.",
    )
    return Chart("backtest", title, alt, intervals if test.wins is None else wins)


def _funnel(result: Pooling, check: Check) -> Chart:
    estimates, ses = np.array([(study.estimate, study.se) for study in result.studies]).T
    centre, top = result.complete_pooling.estimate, 1.1 * min(ses.max(), 4 * np.quantile(ses, 0.75))
    shown = ses < top

    def draw(axes: Axes) -> None:
        edge = np.array([0, top])
        ends = centre - SCORE_95 * edge, centre + SCORE_95 * edge
        axes.fill_betweenx(
            edge, *ends, color=style.FAINT, label="95% of studies, if all had one effect"
        )
        axes.axvline(centre, color=style.GREY, lw=1)
        beyond = f" ({(~shown).sum()} too noisy to show)" if not shown.all() else ""
        alpha = float(np.clip(60 / ses.size, 0.25, 0.9))
        axes.plot(
            estimates[shown],
            ses[shown],
            "o",
            color=style.BLUE,
            ms=5,
            alpha=alpha,
            mew=0,
            label=f"studies{beyond}",
        )
        axes.set(ylim=(top, 0), ylabel="Standard error")
        style.tick_units(axes.yaxis, effect_scale(result))
        _effect_axis(axes, result)
        style.legend(axes)

    is_lopsided = check.status != "pass"
    title = "Small studies differ" if is_lopsided else "No sign of small-study effects"
    title += "" if check.p_value is None else f" (Egger's test, {p_value_text(check.p_value)})"
    alt = "A funnel plot of each estimate against its standard error."
    return Chart("funnel", title, alt, draw, 3.6, is_lopsided)


def charts(result: Pooling) -> Iterator[Chart]:
    yield from (_forest(result), prior_chart(result), _shrinkage(result))
    if result.tau.sd:
        yield _tau(result)
    if result.backtest:
        yield _backtest(result, result.backtest)
    if check := result.checks.get("small_study"):
        yield _funnel(result, check)
    if result.impact and result.impact.experiments:
        yield impact_chart(result, result.impact)
    if result.thresholds:
        yield threshold_chart(result)
