"""Predict each metric from what was known before exposure, to take that variance out of it.

A metric's covariates and categories are combined by least squares within the arms (analysis of
covariance). The centred prediction becomes covariate{i}, the one column that later steps use.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import narwhals.stable.v2 as nw
import numpy as np

from credo.core.errors import CredoError
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.data.aggregate import Linear, linear_of
from credo.data.breakdowns import count_by
from credo.data.durations import duration_text
from credo.data.export import column_key
from credo.data.metrics import Metric
from credo.data.moments import Moments, Variable, moments_by, total
from credo.data.products import DEPENDENT, MOST_COLUMNS, Design, sums_of_products
from credo.data.queries import Frame, indicator
from credo.data.splits import Breakdown
from credo.data.strata import NO_LABEL
from credo.data.summaries import ROUNDING, ArmSummary, MetricSummary
from credo.data.tallies import Group
from credo.data.values import earlier, parts


@dataclass(frozen=True)
class Adjustment:
    frame: Frame
    ranks: dict[int, int] = field(default_factory=dict)  # the slopes fitted for each metric
    covariates: dict[str, dict[str, Moments]] = field(default_factory=dict)  # by name and arm
    categories: list[Breakdown] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Covariate:
    values: nw.Expr
    is_given: bool = False  # a column that the user named


def covariates_of(frame: Frame, index: int, metric: Metric) -> dict[str, _Covariate]:
    """By name. Being new is a covariate too, so that having no past is not read as a low one."""
    found = {name: _Covariate(nw.col(column_key(name)), True) for name in metric.options.covariate}
    if metric.options.before and f"new{index}" in frame.collect_schema():
        period = f"in the {duration_text(metric.options.before)} before exposure"
        found[f"having no events {period}"] = _Covariate(nw.col(f"new{index}"))
        for key, term in zip(map(earlier, parts(index, metric)), metric.terms, strict=True):
            found[f"{term} {period}"] = _Covariate(nw.col(key))
            if term.aggregate == "mean":
                found[f"having no {term} {period}"] = _Covariate(indicator(nw.col(key).is_null()))
    return found


def _by_arm(
    frame: Frame, covariates: Mapping[str, _Covariate], arms: Sequence[str]
) -> dict[str, dict[str, Moments]]:
    blocks = {at: [Variable(each.values)] for at, each in enumerate(covariates.values())}
    cells, found = moments_by(frame, ["group"], blocks) if blocks else {}, {}
    for at, (name, covariate) in enumerate(covariates.items()):
        by_arm = {arm: cells[(arm,)][at] for arm in arms if at in cells[(arm,)]}
        if len(by_arm) == len(arms):
            found[name] = by_arm
        elif covariate.is_given:
            raise CredoError(
                f"The covariate {name!r} is empty throughout one of the arms, so it cannot be "
                "adjusted for. Fill it in for every arm, or leave it out."
            )
    return found


def _standardised(values: nw.Expr, whole: Moments) -> nw.Expr:
    """An empty cell takes the overall mean, which cannot favour an arm."""
    sd = float(np.sqrt(whole.variance))
    scale = 1 / sd if sd > ROUNDING * abs(whole.mean) else 0.0
    return ((values - whole.mean) * scale).fill_null(0.0)


def fitted(design: Design, products: Array) -> tuple[Array, int]:
    """The weights of the columns in the centred prediction, and how many are independent."""
    one, arms = len(design.numbers), list(design.places("group").values())
    within = products - products[:, arms] / products[arms, arms] @ products[arms]
    is_slope = np.diag(within) > DEPENDENT * products[one, one]
    is_slope[[0, one, *arms]] = False
    weights, sizes = np.zeros(design.size), np.sqrt(np.diag(within)[is_slope])
    if not sizes.size:
        return weights, 0
    correlations = within[np.ix_(is_slope, is_slope)] / np.outer(sizes, sizes)
    slopes, _, rank, _ = np.linalg.lstsq(correlations, within[is_slope, 0] / sizes, rcond=DEPENDENT)
    weights[is_slope] = slopes / sizes
    weights[one] = -weights @ products[one] / products[one, one]
    return weights, int(rank)


def _refuse_overfit(metric: Metric, linear: Linear, rank: int, noun: Noun) -> None:
    units = sum(tally.n for tally in linear.tallies.values())
    if rank > 1 and 2 * rank + len(linear.tallies) > units:
        raise CredoError(
            f"Adjusting {metric.name!r} for its covariates and categories would take {rank:,} "
            f"regression coefficients, which credo cannot estimate from only {noun.count(units)}. "
            "Use fewer covariates, or merge a category's rare values."
        )


def _notes(
    metrics: Sequence[Metric], known: Mapping[str, Mapping[str, Moments]], units: int, noun: Noun
) -> list[str]:
    notes = []
    for name in dict.fromkeys(name for metric in metrics for name in metric.options.covariate):
        if name in known and (empty := units - total(known[name].values()).n):
            notes.append(
                f"The covariate {name!r} is empty for {noun.count(empty)}, so its overall mean "
                "was used in its place."
            )
    for before in sorted({each.options.before for each in metrics if each.options.before}):
        period = f"in the {duration_text(before)} before exposure"
        if by_arm := known.get(f"having no events {period}"):
            if (new := total(by_arm.values()).mean) == 1:
                raise CredoError(
                    f"No {noun.one} has any event in the log {period}, so `before` has no past "
                    "activity to adjust for. Export the log from an earlier date, or leave out "
                    "`before`."
                )
            notes.append(
                f"{new:.0%} of the {noun.many} had no events {period}. The adjustment for past "
                f"activity treats them as new {noun.many}."
            )
    return notes


def adjustment(
    frame: Frame, metrics: Sequence[Metric], groups: Mapping[str, Group], noun: Noun
) -> Adjustment:
    chosen = {i: metric for i, metric in enumerate(metrics) if metric.is_linear}
    own = {i: covariates_of(frame, i, metric) for i, metric in chosen.items()}
    chosen = {i: metric for i, metric in chosen.items() if own[i] or metric.options.category}
    if not chosen:
        return Adjustment(frame)
    arms, every = list(groups), {name: c for each in own.values() for name, c in each.items()}
    known = _by_arm(frame, every, arms)
    notes = _notes(metrics, known, sum(group.units for group in groups.values()), noun)
    keys = {name: column_key(name, "label") for m in chosen.values() for name in m.options.category}
    if keys:
        frame = frame.with_columns(nw.col(key).fill_null(NO_LABEL) for key in keys.values())
    categories = {n: count_by(frame, k, n, arms, MOST_COLUMNS, False) for n, k in keys.items()}
    linears, designs = {i: linear_of(i, metric, groups) for i, metric in chosen.items()}, {}
    for i, metric in chosen.items():
        numbers = [
            _standardised(c.values, total(known[n].values()))
            for n, c in own[i].items()
            if n in known
        ]
        levels = {keys[name]: list(categories[name].overall) for name in metric.options.category}
        designs[i] = Design([linears[i].residual(frame), *numbers], {"group": arms, **levels})
        if designs[i].size - len(arms) > 2 * MOST_COLUMNS:
            raise CredoError(
                f"The covariates and categories would need over {2 * MOST_COLUMNS:,} columns in "
                "the regression, one for each value of a category. Use fewer, or merge a "
                "category's rare values."
            )
    predictions, ranks = {}, {}
    for i, products in sums_of_products(frame, designs).items():
        weights, ranks[i] = fitted(designs[i], products)
        _refuse_overfit(chosen[i], linears[i], ranks[i], noun)
        is_flat = not weights.any()
        predictions[f"covariate{i}"] = (
            nw.col(f"y{i}") * 0 if is_flat else designs[i].combination(frame, weights)
        )
    return Adjustment(
        frame.with_columns(**predictions), ranks, known, [*categories.values()], notes
    )


def fitting_cost(summary: MetricSummary, rank: int) -> float:
    """How much larger the effect's variance is than that of the fitted residuals suggests.

    The fit takes `rank` degrees of freedom from the residuals, and its slopes have errors too.
    """
    free = sum(arm.units - 1 for arm in summary.arms.values())
    left = max(free - rank, 1)
    return max(free / left, 1.0) * (1 + rank / max(left - 1, 1))


def with_cost(summary: MetricSummary, cost: float) -> MetricSummary:
    if summary.variance_removed is None or cost == 1:
        return summary

    def widened(arm: ArmSummary) -> ArmSummary:
        bins = arm.bins and replace(
            arm.bins, means=arm.bins.means * np.sqrt(cost), variances=arm.bins.variances * cost
        )
        return replace(arm, variance=arm.variance * cost, bins=bins, free=arm.dof / np.sqrt(cost))

    arms = {label: widened(arm) for label, arm in summary.arms.items()}
    removed = max(1 - (1 - summary.variance_removed) * cost, 0.0)
    return replace(summary, arms=arms, variance_removed=removed)
