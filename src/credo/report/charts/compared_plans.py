"""Several forecasts in one picture, with the effective sample size of each one's prior."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from credo.core.errors import CredoError
from credo.core.numerics import Array
from credo.core.progress import progress
from credo.planning.curve import Forecast
from credo.planning.result import Plan, charted_range
from credo.report import style
from credo.report.figures import Chart, figure
from credo.report.text.compared_priors import finding
from credo.report.text.plan_words import PlanWords, effective_size

_HEIGHT = 4.4
_DASHES = ["-", "--", "-.", (0, (1, 1)), (0, (6, 1)), (0, (3, 1, 1, 1, 1, 1))]
_MARKERS = "DosP^v"
_LABEL_STEP = 0.075  # of the axes' height, between the labels of successive marks
_LETTER_WIDTH = 0.0135  # of the axes' width, in those labels
_ANALYSIS_PRIORS = ("prior", "control_prior", "arm_prior")


@dataclass(frozen=True)
class _Curve:
    name: str
    sizes: Array
    chances: Array
    limit: float | None
    effective_size: float  # of its analysis prior


def _ends(sizes: list[int], marks: list[float]) -> tuple[float, float]:
    """With room below each mark, where the prior outweighs the data and the curves part most."""
    return charted_range(sizes, [*marks, *(mark / 4 for mark in marks)])


def _traced(forecast: Forecast, low: float, high: float) -> tuple[Array, Array]:
    sizes = forecast.sizes_between(low, high)
    return sizes, forecast.assurance(sizes) if sizes.size else sizes


def _mark(axes: Axes, curve: _Curve, name: str, colour: str, marker: str, row: int) -> None:
    """A line from the axis up to the curve, labelled at a height that no other label has."""
    low, high = axes.get_xlim()
    at = float(np.clip(curve.effective_size, low, high))
    text = f"{name}: {effective_size(curve.effective_size)}"
    height = 0.02 + _LABEL_STEP * row
    if low < at < high and curve.sizes.size:
        on_curve = float(np.interp(np.log(at), np.log(curve.sizes), curve.chances))
        axes.vlines(at, 0, max(on_curve, height + 0.04), colour, lw=1)
        axes.plot(at, on_curve, marker, color=colour, ms=7, mec="white", zorder=4)
    elif curve.effective_size:
        text += " (off the scale)"
    room = np.log(high / at) / np.log(high / low)  # to the right, where curves are seldom low
    side = 1 if room > _LETTER_WIDTH * len(text) else -1
    axes.annotate(
        text,
        (at, height),
        (4 * side, 0),
        textcoords="offset points",
        ha="left" if side > 0 else "right",
        va="bottom",
        size=8.5,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
    )


def _draw(axes: Axes, words: PlanWords, curves: list[_Curve], ends: tuple[float, float]) -> None:
    style.size_axis(axes, *ends, words.size_heading)
    style.chance_axis(axes, words.chance_axis)
    names, short = (style.labels([curve.name for curve in curves], width) for width in (60, 24))
    has_priors = any(curve.effective_size for curve in curves)
    styled = zip(curves, cycle(style.SERIES), cycle(_DASHES), cycle(_MARKERS))
    for row, (curve, colour, dash, marker) in enumerate(styled):
        axes.plot(curve.sizes, curve.chances, ls=dash, color=colour, label=names[curve.name])
        if has_priors:
            _mark(axes, curve, short[curve.name], colour, marker, row)
    for limit in {round(curve.limit, 4) for curve in curves if curve.limit is not None}:
        axes.axhline(limit, color=style.GREY, ls=":", lw=1)
    longest = max(map(len, names.values()))
    style.legend(axes, min(max(60 // (longest + 4), 1), 3))
    key = "The grey dotted line is the ceiling."
    if has_priors:
        key = f"Labels give each prior's effective sample size. {key}"
    if legend := axes.get_legend():
        legend.set_title(key)
        legend.get_title().set_fontsize(8.5)


def _alt(words: PlanWords, compared: str) -> str:
    return (
        f"The {words.chance} against the sample size, with a curve for each {compared}. Each "
        "prior's effective sample size is marked on its curve."
    )


def priors_chart(words: PlanWords) -> Chart:
    compared = words.plan.compared_priors
    sizes = [*words.plan.sizes, *(x.size_for_target for x in compared if x.size_for_target)]
    ends = _ends(sizes, [each.effective_sample_size for each in compared])

    def draw(axes: Axes) -> None:  # the curves are traced only if the chart is drawn
        curves = [
            _Curve(x.name, *_traced(x._forecast, *ends), x.limit, x.effective_sample_size)
            for x in compared
        ]
        _draw(axes, words, curves, ends)

    return Chart("priors", finding(words), _alt(words, "analysis prior"), draw, _HEIGHT)


def _names(plans: list[Plan]) -> list[str]:
    """By the priors in which the plans differ, or else by number."""
    options = dict.fromkeys(option for plan in plans for option in plan.priors)
    varying = [k for k in options if len({str(plan.priors.get(k)) for plan in plans}) > 1]
    names = [
        ", ".join(f"{k} {plan.priors[k]}" for k in varying if k in plan.priors) for plan in plans
    ]
    if all(names) and len(set(names)) == len(names):
        return names
    return [f"plan {at}" for at in range(1, len(plans) + 1)]


def _effective_size(plan: Plan) -> float:
    """Of the prior on the effect, or else of the one that the plan has on an arm."""
    sizes = [plan.worth[option].size for option in _ANALYSIS_PRIORS if option in plan.worth]
    return plan.prior_ess or next(filter(None, sizes), 0.0)


def _curve_of(name: str, plan: Plan, ends: tuple[float, float]) -> _Curve:
    if plan._forecast is None:  # a simulation, which has only the sizes that it ran
        sizes, chances = np.array([(point.size, point.assurance) for point in plan.curve]).T
    else:
        sizes, chances = _traced(plan._forecast, *ends)
    return _Curve(name, sizes, chances, plan.limit, _effective_size(plan))


@progress("Drawing the chart")
def compare_plans(plans: Mapping[str, Plan] | Sequence[Plan]) -> Figure:
    """Draw several plans on one chart, as the chance of a win against the sample size.

    To compare only the analysis priors of one design, the option `compare_priors` of `plan` is
    simpler, and also gives a table.

    Parameters
    ----------
    plans
        The results of `plan`, in a dict whose keys are the names to show, or in a list. Plans in a
        list are named after the priors in which they differ, or else they are numbered.

    Returns
    -------
    matplotlib.figure.Figure
        It has a curve for each plan and a dotted line at each ceiling. The effective sample size of
        each plan's analysis prior is marked on its curve.

    Examples
    --------
    >>> hopeful = credo.plan(sd=1, effect="normal(0.3, 0.1)")
    >>> wary = credo.plan(sd=1, effect="normal(0.1, 0.2)")
    >>> figure = credo.compare_plans({"hopeful": hopeful, "wary": wary})
    >>> figure.axes[0].get_legend_handles_labels()[1]
    ['hopeful', 'wary']
    """
    given = plans.values() if isinstance(plans, Mapping) else plans
    each = list(given) if isinstance(given, Iterable) else []
    if not each or not all(isinstance(plan, Plan) for plan in each):
        raise CredoError(
            "compare_plans draws the results of credo.plan. Give them in a list, or in a dict "
            "whose keys are their names."
        )
    names = list(map(str, plans)) if isinstance(plans, Mapping) else _names(each)
    ends = _ends([n for plan in each for n in plan.sizes], list(map(_effective_size, each)))
    curves = [_curve_of(name, plan, ends) for name, plan in zip(names, each, strict=True)]
    words = PlanWords(each[0])
    title = f"The chance that the {words.test} declares {words.win}, under each plan"
    draw = partial(_draw, words=words, curves=curves, ends=ends)
    return figure([Chart("overlay", title, _alt(words, "plan"), draw, _HEIGHT)])
