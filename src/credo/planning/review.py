"""What a reviewer of a protocol asks of its design: error rates, priors and a simpler design."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from credo.core.beliefs import at_median, scale_of
from credo.core.distributions import NormalMixture, normals
from credo.core.errors import CredoError
from credo.core.outcomes import Outcome, TimeToEvent
from credo.core.priors import Priors
from credo.core.protocol import Protocol
from credo.forecasting.design import Design
from credo.forecasting.trials import Solved
from credo.planning.characteristics import Characteristics, characteristics, drifted_baselines
from credo.planning.effective_sample_size import (
    ConflictPoint,
    borrowing,
    effective_sample_size,
    measured,
    units_seen,
)
from credo.planning.event_driven import Events

Nuisances = list[tuple[str, float, Outcome]]


@dataclass(frozen=True)
class NuisancePoint:
    """The error rates when the option `name` is really `value`.

    `power` is at the design prior's median, and `duration` is the median time to the last look.
    """

    name: str
    value: float
    false_positive_rate: float
    power: float
    assurance: float
    duration: float | None


@dataclass(frozen=True)
class Performance:
    """One design: its last `threshold`, its `power` and its operating `characteristics`."""

    threshold: float
    power: float
    characteristics: Characteristics
    nuisances: list[NuisancePoint]


@dataclass(frozen=True)
class PriorWorth:
    """A prior's effective sample `size`, its `method`, and what a mixture lends `by_outcome`."""

    size: float
    method: str
    by_outcome: list[ConflictPoint]


def nuisances_of(design: Design, n: float) -> Nuisances:
    """Where the control is borrowed, they run into conflict with its prior on both sides."""
    outcome = design.stated.outcome
    drifted = drifted_baselines(design, n)[::2]
    own = [each for each in outcome.nuisances() if not (drifted and each[0] == "baseline")]
    return [*(("baseline", value, outcome.at_baseline(value)) for value in drifted), *own]


def _duration(design: Design, n: float) -> float | None:
    outcome = design.stated.outcome
    if not (isinstance(outcome, TimeToEvent) and outcome.patients and outcome.knows_times):
        return None
    return float(Events(design, outcome).times(np.array([n]), outcome.patients)[0, 0])


def _under_nuisances(design: Design, n: float, z: float, values: Nuisances) -> list[NuisancePoint]:
    found = []
    for name, value, outcome in values:
        with suppress(CredoError):  # a margin may leave no possible rate at this baseline
            protocol = replace(design.stated, outcome=outcome)
            other = Design.under_null(protocol).believing(design.effect)
            solved, beliefs = (
                Solved(other, n, z),
                (other.null, at_median(other.effect), other.effect),
            )
            null, power, assurance = (float(solved.assurance(each)[0]) for each in beliefs)
            found.append(NuisancePoint(name, value, null, power, assurance, _duration(other, n)))
    return found


def pessimistic(design: Design) -> NormalMixture:
    effect, scale = design.effect, scale_of(design.effect)
    margin = design.rule.on(scale, design.outcome.baseline_mean).margin
    moved = effect.plus(normals((margin - float(effect.quantile(0.5))) / 2, 0.0))
    return moved.labelled("the design prior, moved half-way to the margin", scale)


def performance(
    design: Design, n: int, level: float, others: Mapping[str, NormalMixture], values: Nuisances
) -> Performance:
    z = design.rule.z
    return Performance(
        design.rule.threshold,
        float(Solved(design, n, z).assurance(at_median(design.effect))[0]),
        characteristics(design, n, z, level, others),
        _under_nuisances(design, n, z, values),
    )


def without_borrowing(protocol: Protocol) -> Protocol | None:
    """None if it borrows nothing. One arm is then held against the mean of its reference."""
    priors, outcome = protocol.priors, protocol.outcome
    plain = Priors(bias=priors.bias)
    if priors.arms and priors.is_one_arm:
        reference = NormalMixture(1.0, priors.arms[0].mean, 0.0)
        plain = Priors(arms=(reference, outcome.default_prior), is_one_arm=True)
        is_same = not priors.arms[0].sd and str(priors.arms[1]) == str(outcome.default_prior)
    else:
        is_same = priors.effect.is_flat and not priors.arms
    return None if is_same else replace(protocol, priors=plain)


def prior_worths(design: Design, n: float) -> dict[str, PriorWorth]:
    """Of those that say anything."""
    found, vague = {}, ("flat", str(design.outcome.default_prior))
    for name, (prior, variance) in measured(design).items():
        if str(prior) not in vague:
            worth = effective_sample_size(prior, variance)
            is_steady = name == "against" or prior.weights.size == 1
            lent = [] if is_steady else borrowing(prior, variance, units_seen(design, name, n))
            found[name] = PriorWorth(worth.size, worth.method, lent)
    return found
