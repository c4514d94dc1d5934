"""The `pool` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Literal

import numpy as np

from credo.core import scales
from credo.core.beliefs import Belief
from credo.core.distributions import normals
from credo.core.errors import fraction, one_of, positive
from credo.core.heterogeneity import heterogeneity
from credo.core.mentions import worded
from credo.core.result import sources_in, stated
from credo.core.rule import Direction, Rule, rule_from
from credo.core.writing import PathLike
from credo.data.history.read import query_from, read_history
from credo.data.history.studies import PoolScale
from credo.pooling.backtest import backtested
from credo.pooling.cautions import cautions, without_noisy_lifts
from credo.pooling.models import Fitter, Tails
from credo.pooling.programme import Programme
from credo.pooling.result import Estimate, Pooling
from credo.pooling.small_study import small_study_check
from credo.pooling.summaries import origin_of, studies_of, summaries


def pool(
    *history: object,
    scale: PoolScale | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    metric: str | Sequence[str] | None = None,
    since: str | date | None = None,
    as_is: bool = False,
    tails: Literal["auto", "normal", "heavy"] = "auto",
    save_prior: PathLike | None = None,
    robust: float = 0.0,
    backtest: bool = False,
    moderator: str | Sequence[str] | None = None,
    group: str | None = None,
    at: float | str | Sequence[float | str] | Mapping[str, float | str] | None = None,
    next_se: float | None = None,
    exclude: str | Sequence[str] | None = None,
    mean_prior: Belief | None = None,
    tau_prior: Belief | None = None,
    group_tau_prior: Belief | None = None,
    slope_prior: Belief | None = None,
    control_logit_prior: Belief | None = None,
    threshold: float | None = None,
    margin: float | str | None = None,
    direction: Direction | None = None,
    rule: Rule | None = None,
    level: float | None = None,
    na: str | float | Sequence[str | float] | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Pooling:
    """Learn from past experiments what to expect of the next one.

    Parameters
    ----------
    history
        A table with a row for each past treatment, or several of analyze's results. A row holds an
        estimate with its uncertainty, a ratio with its interval, or the arms' counts or means.
    scale
        The scale that the estimates are on, or to put the arms on; smd is the standardised mean
        difference. Rows that credo appended are pooled as lifts (log_ratio) by default, other
        counts as log_odds, and other means as differences.
    columns
        Which column plays each role, where credo does not know the names, as in ratio=HR lower=lo.
    metric
        The metric to pool, where the history has several. Give more than one name if they stand for
        the same metric.
    since
        Use only the experiments from this date on, such as 2025-01-31.
    as_is
        Take the numbers as they stand, though they look like ratios or like different units.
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
    group
        A column, such as a team or a paper, whose studies are more alike than others.
    at
        The next experiment's value of each moderator, and its group if that is one of the past.
    next_se
        The next experiment's standard error, to predict its estimate: the history's median.
    exclude
        Studies or experiments to leave out, by name.
    mean_prior
        The prior on the mean effect (with moderators, where they are 0); wide, in the data's units.
    tau_prior
        The prior on the spread of true effects; a halfnormal in the data's units.
    group_tau_prior
        The prior on the spread between groups; by default, the same as the default for tau.
    slope_prior
        The prior on each moderator's slope (flat).
    control_logit_prior
        For counts, the prior on each control's log odds; by default it is flat.
    threshold
        The certainty that counts as a win (0.95).
    margin
        What a winner's effect must pass (0).
    direction
        Whether higher or lower is better: as the history says, else higher.
    rule
        A Rule, in place of threshold, margin and direction.
    level
        The mass of intervals: twice the threshold, less one.
    na
        More marks for an empty cell, such as NR.
    sheet
        The workbook's sheet, where several would do.
    decimal
        The decimal mark, where a file leaves it in doubt.
    date_order
        Whether the day or the month comes first, where a file leaves that in doubt.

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
    options = dict(locals())
    inputs = stated(options)
    shape: Tails = one_of("tails", tails, ("auto", "normal", "heavy"))
    query = query_from(options)
    as_given = read_history(sources_in(history), query)
    # In an order of their own, so that the rows' order cannot change a seeded draw.
    order = np.lexsort((as_given.ses, as_given.estimates))
    past, warnings = without_noisy_lifts(as_given.reordered(order))
    usual = Rule(direction=past.direction or "higher")
    margin_scale = scales.scale_in_use(None, query.scale, past.scale)
    settled = rule_from(rule, threshold, margin, direction, usual).settled(margin_scale)
    mass, fitter = settled.level(level), Fitter.of(past, query, options)
    fitted, reason = fitter.fit(shape)
    relations, size = fitter.relations, fitter.size
    population, restored = fitted.population, np.argsort(order)
    baseline = None if past.scale == "smd" else past.baseline
    winning = None if past.one_arm else settled.on(past.effect_scale, baseline)
    programme = Programme(past, population.studies, winning) if winning else None
    usual_se = float(np.median(past.ses[size.are_informative]))
    se = usual_se if next_se is None else positive("next_se", next_se)
    upcoming, observed = (
        summaries(belief, mass, bool(past.one_arm), population.degrees is None)[0]
        for belief in (population.next, population.next.plus(normals(0.0, se)))
    )
    slopes = zip(["intercept", *relations.names], population.coefficients, strict=False)
    result = Pooling(
        mean=population.mean.summary(mass),
        tau=population.tau.summary(mass),
        group_tau=population.group_tau.summary(mass) if population.group_tau else None,
        next=upcoming,
        next_estimate=observed,
        next_se=se,
        studies=studies_of(past, fitted, mass, restored),
        experiments=int(past.experiments.max()) + 1,
        complete_pooling=Estimate(*fitter.common_effect),
        heterogeneity=heterogeneity(past.estimates, past.ses),
        tails="normal" if population.degrees is None else "heavy",
        tails_reason=reason,
        degrees_of_freedom=population.degrees,
        coefficients={k: each.summary(mass) for k, each in slopes} if relations.names else None,
        checks={"small_study": small_study_check(fitter)} if programme else {},
        impact=programme.impact(fitted.model, mass) if programme else None,
        thresholds=programme.thresholds() if programme else [],
        backtest=backtested(past, fitted, winning, mass, restored) if backtest else None,
        saved_prior=None,
        robust=fraction("robust", robust, allow_zero=True),
        one_arm=bool(past.one_arm),
        is_rate=all(study.is_rate for study in past.studies),
        is_published=past.is_published,
        metric=past.metric,
        scale=past.scale,
        rule=settled,
        level=mass,
        priors=fitter.named_priors,
        method=fitted.method,
        mc_error=population.mc_error,
        warnings=[*map(worded, [*past.notes, *warnings, *cautions(past, size, population)])],
        inputs=inputs,
        _population=population,
        _origin=origin_of(past, size.are_informative),
        _typical=size.typical,
    )
    return (
        result if save_prior is None else replace(result, saved_prior=result.save_prior(save_prior))
    )
