"""Histories that pool badly: what is done about each, or else what is said."""

from collections.abc import Iterator

import numpy as np

from credo.core.hierarchy import Population
from credo.core.small_samples import rarer_outcomes
from credo.data.history.studies import History
from credo.pooling.priors import Size, size_of

_NOISY = 0.15
_FEW_EVENTS = 10
_UNTOLD = 20  # typical estimates


def without_noisy_lifts(past: History) -> tuple[History, list[str]]:
    """A lift's standard error grows with its estimate, which drags the pooled mean down."""
    if past.scale != "relative" or past.estimates.min() <= -1:
        return past, []
    ses = past.ses / (1 + past.estimates)
    count = size_of(np.log1p(past.estimates), ses).are_informative.sum()
    if count < _NOISY * np.sqrt(np.sum(ses**-2)):  # the drag, in standard errors of the mean
        return past, []
    if all(study.evidence.arms and (study.baseline or 0) > 0 for study in past.studies):
        return past.on("log_ratio"), [
            "Lifts this noisy would pool too low, so their log ratios were pooled."
        ]
    return past, [
        "If these lifts' standard errors come from the delta method, lifts this noisy pool too "
        "low. Pool log(1 + lift), whose se is se / (1 + lift), on the log_ratio scale."
    ]


def cautions(past: History, size: Size, population: Population) -> Iterator[str]:
    if past.is_one_sided:
        yield (
            "One arm has the same outcome for every unit of every study. The data then give the "
            "effect's sign and its least size, and the rest comes from `mean_prior`."
        )
    elif population.coefficients[1:] and population.mean.spread > _UNTOLD * size.typical:
        yield "The history says next to nothing about these values of the moderators."
    if size.are_informative.sum() <= 2:
        yield (
            "With so few studies tau is mostly its prior, and so is the width of the next effect. "
            "Set `tau_prior` from what you know of such experiments."
        )
    if past.scale == "difference" and not np.isnan(past.counts).all():
        events = np.nanmedian(rarer_outcomes(*np.split(past.counts, 2)))
        if events < _FEW_EVENTS:
            yield (
                "With so few events, a pool of differences leans on the studies with the lowest "
                'rates, and can be well off. Ratios do not: use `scale="log_odds"`.'
            )
