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
from credo.core.progress import progress
from credo.core.result import sources_in, stated
from credo.core.rule import Direction, Rule, rule_from
from credo.core.writing import PathLike
from credo.data.history.read import query_from, read_history
from credo.data.history.studies import PoolScale
from credo.pooling.backtest import backtested
from credo.pooling.cautions import cautions, without_noisy_lifts
from credo.pooling.models import Fitter, Tails
from credo.pooling.programme import Programme
from credo.pooling.reading import Reading, reading_of
from credo.pooling.result import Estimate, Pooling
from credo.pooling.small_study import small_study_check
from credo.pooling.summaries import origin_of, studies_of, summaries


@progress("Pooling")
def pool(
    *history: object,
    scale: PoolScale | None = None,
    columns: str | Sequence[str] | Mapping[str, str] | None = None,
    metric: str | Sequence[str] | None = None,
    since: str | date | None = None,
    read_as: Reading | None = None,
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
    """Learn from past experiments what the winners delivered, and what to expect next.

    Each past estimate is part true effect and part noise. pool looks at all of them together to
    separate the two, and can save its forecast for the next experiment as a prior.

    Parameters
    ----------
    history
        A table with one row for each past treatment, including those that failed, or several
        results of analyze. A row holds an estimate with its standard error, a ratio with its
        interval, each arm's counts or means, or the counts of a single past control arm.
    scale
        The scale that the table's estimates are on, or the scale on which to compare its arms. Use
        relative if 0.02 means a lift of 2%, and smd for standardised mean differences. By default,
        rows that credo appended are pooled as lifts (log_ratio), other counts as odds ratios
        (log_odds), and other means as differences.
    columns
        What each column holds, if credo does not recognise its name. Write role=column, as in
        estimate=lift se=error.
    metric
        The metric to pool, if the history has several. Give more than one name if they all stand
        for the same metric.
    since
        Use only the experiments from this date onwards, such as 2025-01-31.
    read_as
        How to present the history, which changes none of the numbers. A programme is a series of
        different changes, and its report leads with what the winners delivered. A meta-analysis
        tests one treatment several times, and its report leads with the average effect. By
        default, your own table of lifts is a programme and a published table is a meta-analysis.
    as_is
        Accept the numbers as they are. Without this, credo stops if the estimates look like ratios
        or percentages, or if the means seem to be in different units.
    tails
        The shape of the distribution of true effects. With heavy, most effects are small and a few
        are very large. The default, auto, chooses the shape that predicts the history better.
    save_prior
        Write the forecast for the next experiment to this JSON file, which the other commands
        accept as a prior.
    robust
        The share of that prior, such as 0.2, to set aside for the possibility that the next
        experiment is unlike the past ones. The default is 0.
    backtest
        Check the forecast by predicting each past experiment from the others, and comparing the
        predictions with what happened.
    moderator
        Columns, such as a dose, that may explain why the experiments' effects differ. This is
        also called meta-regression.
    group
        A column, such as the team or the paper, that marks experiments which are more alike than
        the rest.
    at
        The next experiment's value of each moderator, as in dose=10. You can also name its group,
        if that group is in the history.
    next_se
        The standard error that you expect of the next experiment, which is used to forecast the
        estimate that it will give. The default is the median standard error in the history.
    exclude
        The names of studies or experiments to leave out.
    mean_prior
        The prior on the average effect. With moderators, it is the prior on the effect where they
        are all 0. The default is wide compared with the history's estimates.
    tau_prior
        The prior on the spread of true effects between experiments, which is known as tau. The
        default is a halfnormal as wide as a typical estimate in the history.
    group_tau_prior
        The prior on the spread between groups. The default is the same halfnormal.
    slope_prior
        The prior on each moderator's slope. The default is flat.
    control_logit_prior
        The prior on each control's log odds, for a history of counts. The default is flat.
    threshold
        The probability of being better that a past treatment needs, on its own data, to count as a
        winner. The default is 0.95.
    margin
        The effect that a treatment must beat to count as a winner. The default is 0.
    direction
        Whether a higher or a lower value is better. The default is what the history says, or higher
        if it does not say.
    rule
        A Rule, to use in place of threshold, margin and direction.
    level
        The probability that each interval holds. The default matches the threshold, so a threshold
        of 0.95 gives 90% intervals.
    na
        Further words that mean an empty cell in your table, such as NR.
    sheet
        The sheet to read, if a workbook has several that could be the history.
    decimal
        The decimal mark, if the file's numbers can be read in either way.
    date_order
        Whether the day (dmy) or the month (mdy) comes first, if the file's dates can be read in
        either way.

    Returns
    -------
    Pooling
        The likely true effect of each past experiment, what the winners delivered, and the forecast
        for the next experiment. You can give it to `plan` or `analyze` as a prior.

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
    reading = reading_of(past, read_as)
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
        read_as=reading,
        ratio_name=past.ratio_name,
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
        _origin=origin_of(past, size.are_informative, settled.sign < 0),
        _typical=size.typical,
    )
    return (
        result if save_prior is None else replace(result, saved_prior=result.save_prior(save_prior))
    )
