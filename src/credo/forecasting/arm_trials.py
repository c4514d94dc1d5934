"""Trials decided by both arms' totals: counts, or means with a prior on each arm."""

from itertools import product

import numpy as np
from scipy.special import betainc, ndtr

from credo.core import scales
from credo.core.beliefs import scale_of
from credo.core.distributions import PANEL_SCORES, NormalMixture
from credo.core.numerics import Array, Values, normalised, trailing
from credo.forecasting.arm_looks import Lattice, strides
from credo.forecasting.decision_boundary import DecisionBoundary
from credo.forecasting.design import Chances, Design
from credo.planning.schedule import Bar
from credo.planning.totals import REACH, likely_totals, log_density
from credo.planning.withholding import extreme_counts, withheld

_MOST_EXACT_VARIANCE = 250_000  # of a count; past it the normal approximation is within 0.001


class ArmTrial:
    """One size."""

    def __init__(self, design: Design, n: float, score: float) -> None:
        self.design, self.scores = design, design.schedule.scores(score)
        self.sizes = list(zip(*design.sizes(n), strict=True))
        baselines = design.baselines[0]
        variance = self.sizes[-1][1] * design.unit_variance(design.level or 0.0)
        self.exact = design.sd is None and variance <= _MOST_EXACT_VARIANCE

        def frontiers(bar: Bar) -> list[DecisionBoundary]:
            return [
                DecisionBoundary(
                    design,
                    sizes,
                    bar.rule,
                    needed,
                    likely_totals(design, sizes[0], baselines.min(), baselines.max()),
                    self.exact,
                )
                for sizes, needed in zip(self.sizes, bar.scores, strict=True)
            ]

        self.success = [frontiers(bar) for bar in design.schedule.success_bars(score)]
        self.hope = frontiers(bar) if (bar := design.schedule.hope_bar) else None
        self._lattices: dict[float, Lattice] = {}

    @property
    def method(self) -> str:
        if len(self.sizes) > 1:
            widest = max(
                strides(self.design, self.sizes, b).max() for b in self.design.baselines[0]
            )
            return "exact recursion" if self.exact and widest == 1 else "recursion, within 0.001"
        if self.design.sd is not None:
            return "quadrature"
        return "exact sums" if self.exact else "normal approximation, within 0.001"

    def success_edge(self, look: int, control_totals: Values) -> Values:
        sign = self.design.rule.sign
        return sign * np.max([sign * bar[look](control_totals) for bar in self.success], axis=0)

    def hope_edge(self, look: int, control_totals: Values) -> Values:
        """Short of it a trial stops for futility; success comes first."""
        assert self.hope is not None
        sign, edges = self.design.rule.sign, [self.hope[look](control_totals)]
        edges.append(self.success_edge(look, control_totals))
        return sign * np.minimum(sign * edges[0], sign * edges[1])

    def _control(self, baseline: float) -> tuple[Array, Array]:
        """The control's likely totals and their chances."""
        design, (control_n, n) = self.design, self.sizes[0]
        low, high = likely_totals(design, control_n, baseline, baseline)
        stride = np.sqrt(design.unit_variance(baseline) * control_n * min(1, control_n / n)) / 6
        if design.sd is None:
            stride = 1 if self.exact else max(1, np.floor(stride))
        totals = np.arange(low, high + stride / 2, stride)
        return totals, normalised(log_density(design, totals, control_n, baseline))[0]

    def endings(self, baseline: float, truths: Array) -> tuple[Array, Array]:
        """The chances of success and of futility, by the treatment's truth and by look."""
        if len(self.sizes) > 1:
            if baseline not in self._lattices:
                bounds = self.success_edge, self.hope_edge if self.hope else None
                self._lattices[baseline] = Lattice(
                    self.design, self.sizes, baseline, bounds, self.exact, self.scores
                )
            return self._lattices[baseline].endings(truths)
        totals, weights = self._control(baseline)
        edges, n = self.success_edge(0, totals), self.sizes[0][1]
        if self.exact:
            above = _count_above(self.design, edges, weights, n, truths)
        else:
            spread = np.maximum(np.sqrt(n * self.design.unit_variance(truths)), 1e-100)
            above = ndtr((trailing(n * truths) - edges) / trailing(spread)) @ weights
        success = trailing(above if self.design.rule.sign > 0 else 1 - above)
        if self.design.withholds:
            treated = extreme_counts(self.sizes[0])
            passes = self.design.rule.sign * (treated - trailing(edges)) > 0
            lost = withheld(self.design, self.sizes[0], self.scores[0], (totals, treated), passes)
            chances = np.exp(log_density(self.design, treated, n, trailing(truths)))
            success = success - trailing(chances @ (weights @ lost))
        return success, np.zeros_like(success)

    def _landmarks(self, baseline: float) -> Array:
        """Truths of the treatment between which the chance of each ending is smooth."""
        marks = []
        edges = [self.success_edge, *([self.hope_edge] if self.hope else [])]
        for look, edge in product({0, len(self.sizes) - 1}, edges):
            control_n, n = self.sizes[look]
            centre = edge(look, control_n * baseline) / n
            variance = self.design.unit_variance((n * np.clip(centre, 0, 1) + 1) / (n + 2))
            for share in (1 / n + 1 / control_n, 0.2 / n + 0.2 / control_n):
                marks.append(centre + np.sqrt(variance * share) * PANEL_SCORES)
        return np.concatenate(marks)

    def _chances_at(self, baseline: float, effect: NormalMixture, total: NormalMixture) -> Chances:
        design, scale = self.design, scale_of(effect)
        rule = design.rule.on(scale, baseline)
        marks = self._landmarks(baseline)
        if design.sd is None:
            marks = np.clip(np.append(marks, [0, 1]), 1e-12, 1 - 1e-12)
        cuts = np.append(
            scales.effect_of(baseline, marks, scale),
            rule.margin + design.bias.mean + design.bias.sds.min() * PANEL_SCORES,
        )
        shifts, weights = total.nodes(cuts[np.isfinite(cuts)], 5)
        truths = design.truths(baseline, shifts, scale)
        success, futility = self.endings(baseline, truths)
        if design.biased:
            unbiased = effect.update(shifts, design.bias)
            real, true_effects = (
                rule.chance(unbiased),
                design.truths(baseline, unbiased.mean, scale),
            )
        else:
            real, true_effects = rule.sign * (shifts - rule.margin) > 0, truths
        won = weights * success.sum(axis=1)
        return Chances(
            weights @ success, weights @ futility, won @ real, won @ (true_effects - baseline)
        )

    def chances(self, effect: NormalMixture) -> Chances:
        total = effect.plus(self.design.bias) if self.design.biased else effect
        baselines, weights = self.design.baselines
        return Chances.average([self._chances_at(b, effect, total) for b in baselines], weights)


def _count_above(design: Design, edges: Array, weights: Array, n: float, truths: Array) -> Values:
    """For each true rate, the chance that the treatment's count exceeds its edge."""
    least = (np.floor(edges) + 1).astype(int)
    first, last = least.min(), least.max()
    passing = np.cumsum(np.bincount(least - first, weights))[:-1]
    beyond = (
        betainc(last, n - last + 1, truths) if 0 < last <= n else np.full(truths.size, last <= 0)
    )
    # Rates far from every edge put no mass between the first and the last.
    spread = REACH * np.sqrt(n * design.unit_variance(truths)) + 10
    near = (n * truths + spread > first) & (n * truths - spread < last)
    between = np.zeros(truths.size)
    masses = np.exp(log_density(design, np.arange(first, last), n, trailing(truths[near])))
    between[near] = masses @ passing
    return beyond + between


class ArmTrials:
    def __init__(self, design: Design, n: Array, scores: Array) -> None:
        self.each = [ArmTrial(design, size, score) for size, score in zip(n, scores, strict=True)]
        self.methods = [trial.method for trial in self.each]

    def chances(self, effect: NormalMixture) -> Chances:
        return Chances.stack([trial.chances(effect) for trial in self.each])

    def assurance(self, effect: NormalMixture) -> Array:
        return self.chances(effect).assurance
