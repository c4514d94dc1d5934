"""Seeded simulation of whole experiments, against the boundaries that the other methods solve.

It is for decisions that rest on more than two totals: several treatments that share a control, an
sd that few units estimate, or an error that a covariate gives to every arm.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from credo.core.beliefs import point, scale_of
from credo.core.distributions import NormalMixture
from credo.core.numerics import Array
from credo.core.outcomes import SdEstimate, Totals
from credo.forecasting.arm_boundaries import Case, arm_boundaries
from credo.forecasting.design import (
    FUTILITY,
    HARM,
    SUCCESS,
    Chances,
    Clears,
    Design,
    Method,
    Trials,
)
from credo.forecasting.estimate_trials import EstimateTrials, rests_on_one_estimate

_NO_STOP = -1


def _runs_for(arm_looks: int) -> int:
    """50,000 for a small design, 10,000 for a large one, and no fewer than 2,000 for a vast one."""
    usual = np.clip(600_000 / arm_looks, 10_000, 50_000)
    return int(round(np.clip(1_500_000 / arm_looks, 2000, usual), -3))


@lru_cache(maxsize=4)
def _judges(design: Design, n: float, z: float) -> tuple[list[Clears], Array]:
    """One for each sd that the analysis may find, and the normal scores that part those sds.

    They are kept, since every scenario of a table is simulated against the same boundaries.
    """
    vary = design.sd_is_uncertain(n)
    sds, weights = design.sd_estimates(n, vary)
    cuts = ndtri(np.cumsum(weights)[:-1])
    if rests_on_one_estimate(design):
        estimates = EstimateTrials(design, np.array([n]), np.array([z]), vary)
        return [estimates.clears_at(node) for node in range(weights.size)], cuts
    cases = [Case(n, z, SdEstimate(*node)) for node in zip(*sds, strict=True)]
    return [each.clears for each in arm_boundaries(design, cases)], cuts


class Runs(NamedTuple):
    """How each simulated experiment ended, and its leading treatment then."""

    ending: Array
    look: Array
    totals: Totals
    difference: Array  # the true one
    is_real: Array  # whether that passes the margin

    @property
    def won(self) -> Array:
        return np.asarray(self.ending == SUCCESS)


class SimulatedTrial(Trials):
    """Each treatment has its own effect from the design prior, and all have the same bias."""

    def __init__(self, design: Design, n: float, z: float, most_runs: int | None = None) -> None:
        protocol = design.protocol
        self.design, self.z = design, protocol.looks.z(z)
        self.sizes = list(zip(*protocol.sizes(n), strict=True))
        runs = _runs_for(protocol.treatments * protocol.looks.count)
        self.runs = min(runs, most_runs or runs)
        without_effect = replace(design, effect=point(0.0, "difference"))
        self.clears, self.sd_cuts = _judges(without_effect, float(n), float(z))

    @property
    def methods(self) -> list[Method]:
        return [Method(f"{self.runs:,} simulated experiments", self.runs)]

    def _totals(self, rng: np.random.Generator, baseline: Array, seen: Array) -> Iterator[Totals]:
        """At each look. The treatments' totals have a row each."""
        outcome, all_units = self.design.outcome, self.design.protocol.all_units
        control, treated, shared, before = 0.0, 0.0, 0.0, (0.0, 0.0)
        for control_n, n in self.sizes:
            control = control + outcome.draw_totals(rng, control_n - before[0], baseline)
            treated = treated + outcome.draw_totals(rng, n - before[1], seen)
            if outcome.variance_removed:
                added = all_units(control_n, n) - all_units(*before)
                shared += added * rng.normal(0, np.sqrt(outcome.shared_variance(baseline, added)))
            error, before = shared / all_units(control_n, n), (control_n, n)
            yield Totals(control + control_n * error, control_n, treated + n * error, n)

    def _sd_nodes(self, rng: np.random.Generator, shape: tuple[int, int]) -> Iterator[Array]:
        """At each look, which of the possible sds each comparison finds."""
        walk = np.zeros(shape)
        shares = self.design.protocol.looks.fractions
        for share, step in zip(shares, np.sqrt(np.diff(shares, prepend=0.0)), strict=True):
            if self.sd_cuts.size:  # half of each estimate is the control's
                walk += step * (rng.standard_normal(shape) + rng.standard_normal(shape[1]))
                yield np.searchsorted(self.sd_cuts, walk / np.sqrt(2 * share))
            else:
                yield walk

    def _judged(self, look: int, totals: Totals, sd_nodes: Array) -> tuple[Array, Array, Array]:
        """Which treatments succeed, which are harmful and which are futile."""
        design, (first, *others) = self.design, self.clears
        cleared = np.array(first(look, totals.control, totals.treatment))
        for node, clears in enumerate(others, 1):
            arm, run = np.nonzero(sd_nodes == node)
            cleared[:, arm, run] = clears(look, totals.control[run], totals.treatment[arm, run])
        succeeds, is_harmful, is_futile = cleared[0], ~cleared[1], ~cleared[2]
        guarded = [
            (succeeds, design.rule.at_z(self.z[look])),
            (is_harmful, design.protocol.rule.harm),
        ]
        for found, rule in guarded:
            if rule:
                found &= ~design.outcome.is_withheld(totals, design.priors, rule, found)
        return succeeds, is_harmful, is_futile

    def run(self, effect: NormalMixture, are_alike: bool = False) -> Runs:
        """Treatments that `are_alike` all have one effect."""
        design, scale, sign = self.design, scale_of(effect), self.design.rule.sign
        rng, shape = np.random.default_rng(0), (design.protocol.treatments, self.runs)
        baseline = rng.choice(design.baselines[0], self.runs, p=design.baselines[1])
        effects, bias = effect.draw(rng, shape), design.bias.draw(rng, (self.runs,))
        effects = np.broadcast_to(effects[0], shape) if are_alike else effects
        seen = design.truths(baseline, effects + bias, scale)
        endings, (looks, leaders) = np.full(self.runs, _NO_STOP), np.zeros((2, self.runs), int)
        last = np.zeros((4, self.runs))
        steps = zip(self._totals(rng, baseline, seen), self._sd_nodes(rng, shape), strict=True)
        for look, (totals, sd_nodes) in enumerate(steps):
            going = np.flatnonzero(endings == _NO_STOP)
            live = totals._replace(
                control=totals.control[going], treatment=totals.treatment[:, going]
            )
            succeeds, is_harmful, is_futile = self._judged(look, live, sd_nodes[:, going])
            stops = succeeds.any(0), is_harmful.all(0), (is_harmful | is_futile).all(0)
            endings[going] = np.select(stops, [SUCCESS, HARM, FUTILITY], _NO_STOP)
            leader = np.where(succeeds | ~stops[0], sign * live.treatment, -np.inf).argmax(axis=0)
            looks[going], leaders[going] = look, leader
            best = live._replace(treatment=live.treatment[leader, np.arange(going.size)])
            last[:, going] = np.broadcast_arrays(*best)
        own = effects[leaders, np.arange(self.runs)]
        is_real = sign * (own - design.rule.cut(scale, baseline)) > 0
        difference = design.truths(baseline, own, scale) - baseline
        return Runs(endings, looks, Totals(*last), difference, is_real)

    def chances(self, effect: NormalMixture) -> Chances:
        runs = self.run(effect)
        success, harm, futility = (
            np.bincount(runs.look[runs.ending == ending], minlength=len(self.sizes)) / self.runs
            for ending in (SUCCESS, HARM, FUTILITY)
        )
        real, gain = (np.mean(runs.won * each) for each in (runs.is_real, runs.difference))
        return Chances(success, harm, futility, real, gain).as_one_size
