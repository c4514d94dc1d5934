"""Experiments that both arms' totals decide, and not one estimate alone."""

from functools import cache, cached_property

import numpy as np

from credo.core import scales
from credo.core.beliefs import scale_of
from credo.core.distributions import PANEL_SCORES, NormalMixture
from credo.core.numerics import Array, Values, normalised, trailing
from credo.core.outcomes import REACH, Outcome, Totals
from credo.core.small_samples import enough_events
from credo.forecasting.arm_boundaries import ArmBoundaries
from credo.forecasting.arm_looks import Lattice, sharing_a_lattice
from credo.forecasting.design import Chances, Design, Method, Trials


class ArmTrial(Trials):
    """One size."""

    def __init__(self, design: Design, boundaries: ArmBoundaries) -> None:
        self.design, self.outcome, self.boundaries = design, design.outcome, boundaries
        self.sizes, self.exact = self.boundaries.sizes, self.boundaries.exact
        self._control, self._withheld = cache(self._find_control), cache(self._find_withheld)
        self._landmarks = cache(self._find_landmarks)

    @cached_property
    def _lattices(self) -> dict[float, Lattice]:
        """By baseline."""
        groups = sharing_a_lattice(self.design, self.sizes[-1][0])
        lattices = (Lattice(self.design, self.boundaries, group) for group in groups)
        return {baseline: each for each in lattices for baseline in each.baselines}

    @property
    def methods(self) -> list[Method]:
        if len(self.sizes) > 1:
            widest = max(lattice.strides.max() for lattice in self._lattices.values())
            return [
                Method(
                    "exact recursion" if self.exact and widest == 1 else "recursion, within 0.001"
                )
            ]
        if not self.outcome.is_discrete:
            return [Method("quadrature")]
        return [Method("exact sums" if self.exact else "normal approximation, within 0.001")]

    def _find_control(self, baseline: float) -> tuple[Array, Array, Array]:
        """The control's likely totals, their chances, and the treatment's edge at each."""
        outcome, (control_n, n) = self.outcome, self.sizes[0]
        low, high = outcome.likely_totals(control_n, baseline, baseline)
        spread = np.sqrt(outcome.residual_variance(baseline) * control_n * min(1, control_n / n))
        stride = 1 if self.exact else outcome.whole(spread / 6) or 1
        totals = np.arange(low, high + stride / 2, stride)
        weights = normalised(outcome.log_likelihood(totals, control_n, baseline))[0]
        return totals, weights, np.asarray(self.boundaries.edges(0, totals)[0])

    def _find_withheld(self, baseline: float) -> tuple[Array, Array]:
        """Counts of the treatment, and for each the chance of passing on too few events."""
        (control_n, n), (totals, weights, edges) = self.sizes[0], self._control(baseline)
        enough = np.ceil(enough_events(control_n, n))
        is_extreme = np.minimum(totals, control_n - totals) < enough
        if weights[is_extreme].sum() < 1e-12:
            return np.empty(0), np.empty(0)
        few = np.arange(min(enough, n + 1))
        treated, rule = np.union1d(few, n - few), self.design.rule.at_z(self.boundaries.z[0])
        passes = rule.sign * (treated - trailing(edges[is_extreme])) > 0
        cells = Totals(trailing(totals[is_extreme]), control_n, treated, n)
        lost = self.outcome.is_withheld(cells, self.design.priors, rule, passes)
        return treated, weights[is_extreme] @ lost

    def endings(self, baseline: float, truths: Array) -> Array:
        """The chances of success, harm and futility, by the treatment's truth and by look."""
        if self.design.priors.is_one_arm:  # whose endings depend on its own truth alone
            baseline = self.design.baseline_mean
        if len(self.sizes) > 1:
            return self._lattices[baseline].endings(baseline, truths)
        (_, weights, edges), n = self._control(baseline), self.sizes[0][1]
        if self.exact:
            above = _count_above(self.outcome, edges, weights, n, truths)
        else:
            above = self.outcome.normal_prob_above(edges, n, trailing(truths)) @ weights
        success = above if self.design.rule.sign > 0 else 1 - above
        if self.exact:
            treated, lost = self._withheld(baseline)
            success -= np.exp(self.outcome.log_likelihood(treated, n, trailing(truths))) @ lost
        return trailing([success, 0 * success, 0 * success])

    def _find_landmarks(self, baseline: float) -> Array:
        """Truths of the treatment between which the chance of each ending is smooth."""
        outcome, marks = self.outcome, [np.array(self.outcome.support)]
        for look in {0, len(self.sizes) - 1}:
            control_n, n = self.sizes[look]
            spread = np.sqrt(control_n * outcome.residual_variance(baseline))
            edges = self.boundaries.edges(look, control_n * baseline + spread * np.arange(-1, 2))
            for low, centre, high in (edge / n for edge in edges if edge is not None):
                own = outcome.residual_variance(outcome.possible(centre, 1 / (n + 2))) / n
                marks.append(centre + np.sqrt(own + (high - low) ** 2 / 4) * PANEL_SCORES)
        return np.asarray(outcome.possible(np.concatenate(marks), 1e-12))

    def _chances_at(self, baseline: float, effect: NormalMixture, total: NormalMixture) -> Chances:
        design, scale = self.design, scale_of(effect)
        rule = design.rule.on(scale, baseline)
        cuts = np.append(
            scales.effect_of(baseline, self._landmarks(baseline), scale),
            rule.margin + design.bias.mean + design.bias.sds.min() * PANEL_SCORES,
        )
        shifts, weights = total.nodes(cuts[np.isfinite(cuts)], 5)
        truths = design.truths(baseline, shifts, scale)
        success, harm, futility = self.endings(baseline, truths)
        if design.priors.is_biased:
            unbiased = effect.update(shifts, design.bias)
            real, true_effects = (
                rule.chance(unbiased),
                design.truths(baseline, unbiased.mean, scale),
            )
        else:
            real, true_effects = rule.sign * (shifts - rule.margin) > 0, truths
        won = weights * success.sum(axis=1)
        gain = won @ (true_effects - baseline)
        return Chances(weights @ success, weights @ harm, weights @ futility, won @ real, gain)

    def chances(self, effect: NormalMixture) -> Chances:
        total = effect.plus(self.design.bias) if self.design.priors.is_biased else effect
        baselines, weights = self.design.baselines
        each = [self._chances_at(baseline, effect, total) for baseline in baselines]
        return Chances.average(each, weights).as_one_size


def _count_above(outcome: Outcome, edges: Array, weights: Array, n: float, truths: Array) -> Values:
    """For each true rate, the chance that the treatment's count exceeds its edge."""
    least = (np.floor(edges) + 1).astype(int)
    first, last = least.min(), least.max()
    passing = np.cumsum(np.bincount(least - first, weights))[:-1]
    # Rates far from every edge put no mass between the first and the last.
    spread = REACH * np.sqrt(n * outcome.unit_variance(truths)) + 10
    near = (n * truths + spread > first) & (n * truths - spread < last)
    between = np.zeros(truths.size)
    masses = np.exp(outcome.log_likelihood(np.arange(first, last), n, trailing(truths[near])))
    between[near] = masses @ passing
    return outcome.prob_above(last - 1, n, truths) + between
