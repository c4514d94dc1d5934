"""The `pool` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import expit

from credo.core import scales
from credo.core.beliefs import Belief
from credo.core.distributions import PANEL_SCORES, NormalMixture, Summary, interval_points, normals
from credo.core.errors import CredoError, fraction, one_of, positive, several
from credo.core.hierarchy import heterogeneity
from credo.core.mentions import worded
from credo.core.numerics import panels, trailing
from credo.core.result import sources_in, stated
from credo.core.rule import Direction, Rule, rule_from
from credo.core.scales import Scale
from credo.core.storage import PathLike
from credo.data.history import History, read_history
from credo.data.reading import Dialect
from credo.pooling import backtest as backtesting
from credo.pooling import models
from credo.pooling.moderators import read_moderators
from credo.pooling.result import Estimate, Pooling, Study


def pool(
    *history: object,
    scale: Scale | None = None,
    tails: Literal["auto", "normal", "heavy"] = "auto",
    save_prior: PathLike | None = None,
    robust: float = 0.0,
    backtest: bool = False,
    moderator: str | Sequence[str] | None = None,
    at: float | str | Sequence[float | str] | Mapping[str, float | str] | None = None,
    next_se: float | None = None,
    exclude: str | Sequence[str] | None = None,
    mean_prior: Belief | None = None,
    tau_prior: Belief | None = None,
    slope_prior: Belief | None = None,
    control_logit_prior: Belief | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> Pooling:
    """Learn from past experiments what to expect of the next one.

    Parameters
    ----------
    history
        A table with a row an experiment (study, estimate, se; or counts; or means), or several of
        analyze's results.
    scale
        The scale of the estimates, or to put counts (log_odds) and means (difference) on.
    tails
        The shape of true effects; auto takes the one that predicts left-out experiments better.
    save_prior
        Write the next experiment's effect to this file, as a prior for the other commands.
    robust
        The weight, such as 0.2, of a vague part in that prior, in case the past misleads.
    backtest
        Predict each experiment from the others, and compare with what happened.
    moderator
        Columns that explain differences between experiments (meta-regression).
    at
        The next experiment's value of each moderator.
    next_se
        The next experiment's standard error, to predict its estimate: the history's median.
    exclude
        Studies to leave out, by name.
    mean_prior
        The prior on the mean effect (with moderators, where they are 0); wide, in the data's units.
    tau_prior
        The prior on the spread of true effects; a halfnormal in the data's units.
    slope_prior
        The prior on each moderator's slope (flat).
    control_logit_prior
        For counts, the prior on each control's log odds; else the pooled rate has beta(0.5, 0.5).
    threshold
        The certainty that counts as a win in the backtest (0.95).
    margin
        What a winner's effect must pass (0).
    direction
        Whether higher or lower is better: as result files agree, else higher.
    rule
        A Rule, in place of threshold, margin and direction.
    level
        The mass of intervals: twice the threshold, less one.
    sheet
        The workbook's sheet, where several would do.
    decimal
        The decimal mark, where a file leaves it in doubt.

    Returns
    -------
    Pooling
        The mean and spread of the true effects, each past effect after shrinkage, and the forecast
        for the next experiment. It can be given to `plan` or `analyze` as a prior.

    Examples
    --------
    >>> past = credo.pool("markets.csv", scale="relative")
    >>> print(f"{past.next.mean:.0%} lift, {past.next.lower:.0%} to {past.next.upper:.0%}")
    5% lift, 0% to 10%
    """
    inputs = stated(locals())
    shape: models.Tails = one_of("tails", tails, ("auto", "normal", "heavy"))
    asked = None if scale is None else scales.scale_in_use(scale)
    past = read_history(sources_in(history), asked, several(moderator), Dialect(sheet, decimal))
    past = past.without([str(name) for name in several(exclude)])
    warnings = _warnings(past)
    if past.lifts_are_noisy and all((each.baseline or 0) > 0 for each in past.evidence):
        past = past.on("log_ratio")
        warnings.append("Lifts this noisy would pool too low, so their log ratios were pooled.")
    elif past.lifts_are_noisy:
        warnings.append(
            "If these lifts' standard errors come from the delta method, lifts this noisy pool too "
            "low. Pool log(1 + lift), whose se is se / (1 + lift), on the log_ratio scale."
        )
    in_use = past.scale or "difference"
    usual = Rule(direction=past.direction or "higher")
    settled = rule_from(rule, threshold, margin, direction, usual).settled(asked or in_use)
    mass, estimates, ses = settled.level(level), past.estimates, past.ses
    priors = models.read_priors(past, mean_prior, tau_prior, control_logit_prior, slope_prior)
    moderators = read_moderators(past, at)
    fitted, reason = models.fit(past, priors, shape, moderators)
    population, tested = fitted.population, None
    if backtest:
        if fitted.left_out is None:
            raise CredoError(
                f"`backtest=true` needs {models.FEWEST_TO_LEAVE_OUT} studies or more, and enough "
                "to fit each moderator with any one left out."
            )
        winning = None if past.one_arm else settled.on(in_use, past.baseline)
        effects, shrunk = fitted.left_out.effects, population.studies.mean
        tested = backtesting.backtest(past.names, estimates, ses, effects, shrunk, winning, mass)
    se = float(np.median(ses)) if next_se is None else positive("next_se", next_se)
    upcoming, observed = (
        _summaries(belief, mass, past.one_arm is not None, fitted.degrees is None)[0]
        for belief in (population.next, population.next.plus(normals(0.0, se)))
    )
    names = ["intercept", *(moderators.names if moderators else [])]
    slopes = {k: c.summary(mass) for k, c in zip(names, fitted.coefficients or [], strict=False)}
    result = Pooling(
        mean=population.mean.summary(mass),
        tau=population.tau.summary(mass),
        next=upcoming,
        next_estimate=observed,
        next_se=se,
        studies=_studies(past, fitted, mass),
        complete_pooling=Estimate(
            float(np.average(estimates, weights=ses**-2)), float(np.sum(ses**-2) ** -0.5)
        ),
        heterogeneity=heterogeneity(estimates, ses),
        tails="normal" if fitted.degrees is None else "heavy",
        tails_reason=reason,
        degrees_of_freedom=fitted.degrees,
        coefficients=slopes or None,
        backtest=tested,
        saved_prior=None,
        robust=fraction("robust", robust, allow_zero=True),
        one_arm=past.one_arm is not None,
        scale=past.scale,
        rule=settled,
        level=mass,
        priors={f"{k}_prior": prior for k, prior in vars(priors).items() if prior is not None},
        method=fitted.method,
        warnings=warnings,
        inputs=inputs,
        _population=population,
        _observed=dict(zip(past.names, past.observed, strict=True)),
    )
    return (
        result if save_prior is None else replace(result, saved_prior=result.save_prior(save_prior))
    )


def _summaries(
    batch: NormalMixture, level: float, as_rate: bool, has_sd: bool = True
) -> list[Summary]:
    quantiles = batch.quantile(interval_points(level)[:, None])
    mean, sd, positive = batch.mean, batch.sd, batch.prob_beyond(0.0)
    if as_rate:
        scores, widths = panels(PANEL_SCORES, 5)
        weights = trailing(batch.weights) * widths * np.exp(-0.5 * scores**2) / np.sqrt(2 * np.pi)
        rates = expit(trailing(batch.means) + trailing(batch.sds) * scores)
        mean = (weights * rates).sum((-2, -1))
        sd = np.sqrt((weights * (rates - mean[..., None, None]) ** 2).sum((-2, -1)))
        quantiles, positive = expit(quantiles), 1.0
    rows = np.column_stack(np.broadcast_arrays(mean, sd, *quantiles, positive)).tolist()
    return [Summary(row[0], row[1] if has_sd or as_rate else None, *row[2:]) for row in rows]


def _studies(past: History, fitted: models.Fitted, level: float) -> list[Study]:
    shrunk = _summaries(fitted.population.studies, level, past.one_arm is not None)
    without = fitted.left_out.means.tolist() if fitted.left_out else [None] * len(shrunk)
    return [
        Study(**vars(summary), study=name, estimate=own.estimate, se=own.se, mean_without=mean)
        for summary, name, own, mean in zip(shrunk, past.names, past.evidence, without, strict=True)
    ]


def _warnings(past: History) -> list[str]:
    if len(past.names) > 2:
        return []
    return [
        worded(
            "With so few studies tau is mostly its prior, and so is the width of the next effect. "
            "Set `tau_prior` from what you know of such experiments."
        )
    ]
