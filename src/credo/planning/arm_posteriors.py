"""The analysis that a planned trial will get, for many pairs of arm totals at once."""

import numpy as np

from credo.core import beta_arms
from credo.core.beliefs import scale_of
from credo.core.binomial import RatesPosterior
from credo.core.distributions import PANEL_SCORES, BetaMixture, NormalMixture, normals
from credo.core.evidence import Counts
from credo.core.numerics import Values
from credo.core.rule import Rule
from credo.forecasting.design import Design
from credo.forecasting.estimate_trials import control_weight


def success_chance(design: Design, totals: Counts, rule: Rule) -> Values:
    """P(success side) from each arm's total (events, or the sum of its values) and units."""
    if design.arm_priors is None:
        return _under_effect_prior(design, totals, rule)
    control, treatment = design.arm_priors
    if isinstance(control, BetaMixture) and isinstance(treatment, BetaMixture):
        return beta_arms.success_chance(control, treatment, totals, rule)
    weight = control_weight(rule, design.level)
    return mean_contrast(design, totals, weight).prob_beyond(rule.margin * (weight == 1), rule.sign)


def mean_contrast(design: Design, totals: Counts, weight: float = 1.0) -> NormalMixture:
    """The posterior of the treatment's mean less `weight` times the control's."""
    assert design.arm_priors is not None and design.sd is not None
    arms = []
    for prior, (total, n) in zip(design.arm_priors, (totals[:2], totals[2:]), strict=True):
        assert isinstance(prior, NormalMixture)
        arms.append(prior.update(total / n, normals(0.0, design.sd / np.sqrt(n))))
    return arms[1].plus(arms[0].times(-weight))


def _under_effect_prior(design: Design, totals: Counts, rule: Rule) -> Values:
    scale = scale_of(design.prior)
    if not design.biased:
        cut = rule.cut(scale, totals.smoothed().control)
        posterior = RatesPosterior(totals, design.prior, scale, np.asarray(cut)[..., None])
        return posterior.prob_beyond(rule.margin, rule.margin_scale, rule.sign)
    cuts = rule.margin + design.bias.mean + design.bias.sds.min() * PANEL_SCORES
    posterior = RatesPosterior(totals, design.prior.plus(design.bias), scale, cuts)
    chance = rule.chance(design.prior.update(posterior.effects, design.bias))
    return posterior.average(chance[..., None])
