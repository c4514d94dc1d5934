"""Each segment's effect, partially pooled so that a lucky segment does not read as a finding."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from credo.analysis.ratios import ratio_fit
from credo.core import scales
from credo.core.distributions import interval_points
from credo.core.errors import CredoError
from credo.core.evidence import Evidence, Means
from credo.core.families import Flat, HalfNormal
from credo.core.heterogeneity import heterogeneity
from credo.core.hierarchy import NormalHierarchy
from credo.core.mixed_model import Hyperpriors, Layout, NormalReadings
from credo.core.rule import Rule
from credo.core.scales import Scale
from credo.core.small_samples import careful_ses
from credo.data.summaries import Experiment, MetricSummary

_FALSE_ALARMS = 0.05
_FEW_VALUES = 30  # in an arm, that differ from its commonest


@dataclass(frozen=True)
class Segment:
    """The effect in one segment. Every field but `n` is None if the segment has too few data.

    Attributes
    ----------
    n
        The segment's sample size, in the control and this treatment together.
    estimate
        The effect as measured in this segment alone.
    se
        The standard error of that estimate.
    mean
        The partially pooled effect, which is moved towards the other segments to allow for luck.
    lower
        The lower end of the interval for the pooled effect.
    upper
        The upper end of that interval.
    prob_win
        The probability that the treatment is better than the control in this segment.
    """

    n: int
    estimate: float | None = None
    se: float | None = None
    mean: float | None = None
    lower: float | None = None
    upper: float | None = None
    prob_win: float | None = None


@dataclass(frozen=True)
class Segments:
    """One treatment's effect on the deciding metric, in each segment of one column.

    Attributes
    ----------
    column
        The column that defines the segments.
    scale
        The scale of the effects.
    differ
        Whether the effect clearly differs between segments, allowing for the number of comparisons.
    p_value
        The p-value of the test that the effect is the same in every segment.
    tau
        The estimated standard deviation of the true effects between segments.
    effects
        The effect in each segment, by its label.
    """

    column: str
    scale: Scale
    differ: bool
    p_value: float | None
    tau: float | None
    effects: dict[str, Segment]


def _evidence(
    segment: MetricSummary, whole: MetricSummary, labels: tuple[str, str], scale: Scale
) -> Evidence | None:
    if any(label not in segment.arms or segment.arms[label].n < 2 for label in labels):
        return None
    control, treatment = (segment.arms[label] for label in labels)
    if whole.is_log_ratio:
        fit = ratio_fit(control, treatment)
        return Evidence(*fit.log_ratio[:2], "log_ratio") if fit else None
    ses = careful_ses(control, treatment, [control, treatment])
    if min(control.unusual, treatment.unusual) < _FEW_VALUES:
        # So few values may hide the segment's variance: borrow the whole experiment's.
        overall = np.array([whole.arms[k].variance / segment.arms[k].n for k in labels])
        ses = np.sqrt(overall) if overall.sum() > ses @ ses else ses
    try:
        if control.events is not None and treatment.events is not None and scale != "difference":
            pairs = (control.events, control.n), (treatment.events, treatment.n)
            return Evidence.from_counts(*pairs, scale)
        return Evidence.from_means(
            Means(control.estimate, ses[0], treatment.estimate, ses[1]), scale
        )
    except CredoError:  # no spread, or no effect on this scale
        return None


def _pooled(
    column: str,
    segments: Mapping[str, MetricSummary],
    whole: MetricSummary,
    treatment: str,
    scale: Scale,
    rule: Rule,
    level: float,
    columns: int,
) -> Segments:
    """The treatments and the `columns` of segments share the chance of a false alarm."""
    labels = next(iter(whole.arms)), treatment
    sizes = {k: sum(s.arms[a].units for a in labels if a in s.arms) for k, s in segments.items()}
    effects = {name: Segment(n) for name, n in sizes.items()}
    # A lift's standard error grows with its estimate, which would drag the pool down.
    arms = (arm for each in segments.values() for arm in each.arms.values())
    on_logs = scale == "relative" and all(arm.estimate >= 0 for arm in arms)
    fitted: Scale = "log_ratio" if on_logs else scale
    found = {k: e for k, s in segments.items() if (e := _evidence(s, whole, labels, fitted))}
    if not found:
        return Segments(column, scale, False, None, None, effects)
    estimates, ses = np.array([(each.estimate, each.se) for each in found.values()]).T
    # As wide as the best-measured segments' noise, or as the spread that the data show beyond it.
    classical = heterogeneity(estimates, ses)
    width = np.sqrt(ses.min() ** 2 + classical.tau2_dl)
    readings, priors = NormalReadings(estimates, ses), Hyperpriors(Flat(), HalfNormal(width))
    model = NormalHierarchy(readings, Layout.of(estimates.size), priors)
    shrunk = model.effects()
    _, lower, upper = shrunk.quantile(interval_points(level)[:, None])
    raw, *pooled = (
        scales.convert(x, fitted, scale) for x in (estimates, shrunk.mean, lower, upper)
    )
    raw_ses = ses * (1 + raw) if on_logs else ses
    figures = raw, raw_ses, *pooled, shrunk.prob_beyond(0.0, rule.sign)
    for name, numbers in zip(found, np.transpose(figures).tolist(), strict=True):
        effects[name] = Segment(sizes[name], *numbers)
    p_value = classical.p_value
    differ = p_value is not None and p_value < _FALSE_ALARMS / (len(whole.arms) - 1) / columns
    return Segments(column, scale, differ, p_value, float(model.tau.mean), effects)


def segments_by(
    experiment: Experiment, scale: Scale, rule: Rule, level: float
) -> dict[str, dict[str, Segments]]:
    """By column and treatment."""
    whole, columns = next(iter(experiment.metrics.values())), len(experiment.segments)
    return {
        counts.column: {
            label: _pooled(counts.column, summaries, whole, label, scale, rule, level, columns)
            for label in list(whole.arms)[1:]
        }
        for counts, summaries in experiment.segments
    }
