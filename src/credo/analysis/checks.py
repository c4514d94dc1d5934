"""Checks on the experiment itself, made before any verdict."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import chdtrc

from credo.core.errors import CredoError, listed, positive, several
from credo.core.heterogeneity import heterogeneity
from credo.core.mentions import mention
from credo.core.notation import parse_number
from credo.core.nouns import Noun
from credo.core.numerics import Array
from credo.core.result import Check
from credo.data.arms import find_label
from credo.data.dominance import DOMINANT, most_extreme, top_share
from credo.data.flow import KEPT
from credo.data.splits import FAIL_UNDER, Breakdown, shares_text, split_p_value
from credo.data.summaries import Crossed, Experiment, MetricSummary

if TYPE_CHECKING:
    from credo.data.moments import Moments

WARN_UNDER = 0.01


def planned_shares(split: object, labels: Sequence[str]) -> Array:
    """From weights in the arms' order, or by name as a dict or as label=weight."""
    items = [f"{k}={v}" for k, v in split.items()] if isinstance(split, Mapping) else several(split)
    if not items:
        return np.full(len(labels), 1 / len(labels))
    named = [str(item).rpartition("=") for item in items]
    order = [find_label(name, labels) if sign else None for name, sign, _ in named]
    weights = [positive("split", parse_number("split", weight)[0]) for _, _, weight in named]
    by_name = any(sign for _, sign, _ in named)
    if len(items) != len(labels) or (by_name and set(order) != set(labels)):
        raise CredoError(
            f"`split` gives {listed(items)}, but the arms in the data are {listed(labels)}. Give "
            "one share for each of those, in that order. If a planned arm is missing from the "
            "data, check the export."
        )
    if by_name:
        weights = [weights[order.index(label)] for label in labels]
    return np.array([weight / sum(weights) for weight in weights])


def _sample_ratio(units: Mapping[str, int], shares: Array, noun: Noun) -> Check:
    counts = np.array(list(units.values()), dtype=float)
    p_value = split_p_value(counts, shares)
    seen, planned = shares_text(list(units), counts), shares_text(list(units), shares)
    if p_value >= FAIL_UNDER:
        return Check("pass", f"The sizes of the arms fit the planned split ({planned}).", p_value)
    return Check(
        "fail",
        f"The split of {noun.many} between the arms ({seen}) does not match the planned split "
        f"({planned}). A gap this large is called a sample ratio mismatch. It usually means that "
        f"{noun.many} were lost or wrongly assigned, which can bias every comparison. Look for "
        "the fault in assignment or logging. If a different split was planned, give it with "
        "`split`.",
        p_value,
    )


def _sample_ratio_within(counts: Breakdown, shares: Array | None, what: str, noun: Noun) -> Check:
    """Without shares, each stratum is held to its own overall split."""
    p_value = counts.p_value(shares)
    where = "on every date" if what == "date" else f"in every {what}"
    if p_value >= FAIL_UNDER:
        return Check("pass", f"The split between the arms holds {where}.", p_value)
    label, units = counts.worst(shares)
    found = (
        f"The split of {noun.many} between the arms does not hold {where}. It is worst for "
        f"{label} ({shares_text(counts.arms, units)})."
    )
    if counts.p_value() < FAIL_UNDER:
        found += (
            f" The arms therefore have a different mix of {what}s, and that alone could make "
            "their results differ. If the split was meant to vary, add "
            f"{mention('strata', counts.column)} to compare like with like. If not, find out what "
            "went wrong there."
        )
        if not counts.is_time:
            found += (
                f" If {counts.column!r} was measured after exposure, the treatment may have "
                "changed it, so do not use it to define segments."
            )
    return Check("fail", found, p_value)


def _split_checks(experiment: Experiment, shares: Array, is_stated: bool) -> dict[str, Check]:
    strata, planned = experiment.by_stratum, None if experiment.by_stratum else shares
    noun = experiment.noun
    checks = {"sample_ratio": _sample_ratio(experiment.units, shares, noun)}
    if strata and not is_stated and (p_value := strata.p_value()) < FAIL_UNDER:
        message = (
            f"The split between the arms differs between the strata of {strata.column!r}. The "
            f"comparison allows for that, but credo cannot tell whether an arm lost {noun.many}. "
            "Check each stratum's split against the one that you planned."
        )
        checks["sample_ratio"] = Check("warn", message, p_value)
    if experiment.by_date:
        checks["sample_ratio_by_date"] = _sample_ratio_within(
            experiment.by_date, planned, "date", noun
        )
    found = [_sample_ratio_within(s.counts, planned, "segment", noun) for s in experiment.segments]
    if found:
        checks["sample_ratio_by_segment"] = min(found, key=lambda check: check.p_value or 0.0)
    return checks


def _strata_overlap(strata: Breakdown, noun: Noun) -> Check:
    counts = np.array(list(strata.overall.values()))
    if not (left_out := counts[~counts.all(axis=1)].sum()):
        return Check("pass", f"Every stratum has {noun.many} in every arm.")
    return Check(
        "warn",
        f"Strata that lack an arm were left out, with {left_out:,.0f} of the {counts.sum():,.0f} "
        f"{noun.many}, because the arms cannot be compared there. If one arm started late, you "
        "can use those strata by analysing the other arms without it.",
    )


def _units_in_two_arms(crossed: Crossed) -> Check:
    if not crossed.count:
        return Check("pass", crossed.message)
    return Check("warn" if crossed.are_few else "fail", crossed.message)


def _dominant_unit(metrics: Sequence[MetricSummary], noun: Noun) -> Check:
    shares = [(top_share(arm), m.name, k, arm) for m in metrics for k, arm in m.arms.items()]
    share, name, label, arm = max(shares, key=lambda entry: entry[0])
    if share <= DOMINANT:
        return Check("pass", f"No single {noun.one} dominates a metric.")
    value = most_extreme(arm)
    return Check(
        "warn",
        f"One {noun.one} accounts for {share:.0%} of the variance of {name!r} in {label!r}, where "
        f"the most extreme value is {value:,.6g}. One such value can create or hide an effect. "
        "Check that it is real, and see whether the result changes with `cap=0.99`.",
    )


def _equal_means(arms: "Mapping[str, Moments]") -> float:
    """The p-value."""
    sizes, means, variances = np.array([(a.n, a.mean, a.variance) for a in arms.values()]).T
    pooled = max(sizes @ variances / sizes.sum(), (1e-12 * np.abs(means).max()) ** 2, 1e-100)
    return heterogeneity(means, np.sqrt(pooled / sizes)).p_value or 0.0


def _covariate_balance(experiment: Experiment) -> Check:
    p_values = {name: _equal_means(arms) for name, arms in experiment.covariates.items()}
    p_values |= {counts.column: counts.p_value() for counts in experiment.categories}
    name = min(p_values, key=p_values.__getitem__)
    p_value = min(len(p_values) * p_values[name], 1.0)
    if p_value >= WARN_UNDER:
        return Check("pass", "The covariates are balanced between the arms.", p_value)
    return Check(
        "warn",
        f"The covariate {name!r} differs between the arms by more than random assignment "
        "explains. Check that it was measured before exposure. If it was measured later, the "
        "treatment may have changed it, and adjusting for it can hide the effect.",
        p_value,
    )


def _filter_balance(counts: Breakdown, noun: Noun) -> Check:
    if (p_value := counts.p_value()) >= WARN_UNDER:
        return Check("pass", "The filter keeps a similar share of every arm.", p_value)
    shares = counts.overall.get(KEPT, 0) / np.sum(list(counts.overall.values()), axis=0)
    kept = ", ".join(f"{arm} {share:.1%}" for arm, share in zip(counts.arms, shares, strict=True))
    return Check(
        "fail" if p_value < FAIL_UNDER else "warn",
        f"The filter {counts.column} keeps a different share of each arm's {noun.many} ({kept}). "
        f"If its column was measured after exposure, the treatment has affected which {noun.many} "
        "are compared, and that biases the result. Filter only on what was known before exposure.",
        p_value,
    )


def _dropped_balance(metrics: Sequence[MetricSummary], noun: Noun) -> Check:
    p_values = {}
    for metric in metrics:
        table = np.array([(metric.empty[k], arm.units) for k, arm in metric.arms.items()], float)
        expected = table.sum(axis=1, keepdims=True) * table.sum(axis=0) / table.sum()
        squares = ((table - expected) ** 2 / expected).sum()
        p_values[metric.name] = float(chdtrc(len(table) - 1, squares))
    name, p_value = min(p_values.items(), key=lambda item: item[1])
    if p_value >= WARN_UNDER:
        return Check("pass", "Every arm has a similar share of empty cells.", p_value)
    return Check(
        "warn",
        f"{name!r} is empty more often in some arms than in others, so the {noun.many} that have "
        "a value may not be comparable. Find out why the values are missing, or use "
        "`credo stress` to see how much bias the result can withstand.",
        p_value,
    )


def design_checks(
    experiment: Experiment, shares: Array, dropped: bool, is_stated: bool
) -> dict[str, Check]:
    """`is_stated` says that the user gave the shares, which then hold even over strata."""
    metrics, noun = list(experiment.metrics.values()), experiment.noun
    checks = _split_checks(experiment, shares, is_stated) if shares.size > 1 else {}
    are_pairwise = all(metric.is_log_ratio for metric in metrics) and shares.size > 2
    if experiment.by_stratum and not are_pairwise:
        checks["strata_overlap"] = _strata_overlap(experiment.by_stratum, noun)
    if experiment.crossed is not None:
        checks["units_in_two_arms"] = _units_in_two_arms(experiment.crossed)
    if experiment.by_filter and shares.size > 1:
        checks = {"filter_balance": _filter_balance(experiment.by_filter, noun), **checks}
    if any(arm.bins for metric in metrics for arm in metric.arms.values()):
        checks["dominant_unit"] = _dominant_unit(metrics, noun)
    if experiment.covariates or experiment.categories:
        checks["covariate_balance"] = _covariate_balance(experiment)
    gappy = [metric for metric in metrics if any(metric.empty.values())]
    if dropped and gappy and shares.size > 1:
        checks["missing_balance"] = _dropped_balance(gappy, noun)
    return checks | experiment.checks
