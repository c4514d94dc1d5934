"""Plans for a continuous outcome, against closed forms and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import credo
from credo.core.notation import parse_distribution
from tests.support import sample


def test_matched_priors_agree_with_the_closed_form():
    n = np.array([100, 800, 6400])
    se = 4 * np.sqrt(2 / n)
    critical = se**2 * (stats.norm.ppf(0.95) * np.sqrt(4 + se**-2) - 0.4 * 4)
    plan = credo.plan(sd=4, known_sd=True, effect="normal(0.4, 0.5)", prior="design", n=n)
    assert [p.assurance for p in plan.curve] == approx(
        stats.norm.sf(critical, 0.4, np.hypot(0.5, se))
    )
    assert [p.false_positive_rate for p in plan.curve] == approx(stats.norm.sf(critical / se))
    assert [p.power for p in plan.curve] == approx(stats.norm.cdf(0.4 / se - 1.6448536))
    assert (plan.limit, plan.prior_ess) == approx((stats.norm.cdf(0.8), 128))


@pytest.mark.parametrize(
    ("prior", "bias", "margin", "direction"),
    [
        ("0.8*normal(0, 0.1) + 0.2*normal(0.5, 1)", "0", 0.0, "higher"),
        ("t(3, 0, 0.2)", "normal(0.1, 0.1)", -0.1, "lower"),
        ("0.5*0 + 0.5*normal(0, 1)", "0", 0.0, "higher"),
        ("normal(0, 0.4)", "0.9*0 + 0.1*normal(0, 5)", 0.0, "higher"),
        ("flat", "t(4, 0.1, 0.2)", 0.1, "higher"),
    ],
)
def test_mixtures_agree_with_brute_force(prior, bias, margin, direction):
    rng, sign = np.random.default_rng(3), 1 if direction == "higher" else -1
    design = "0.3*0 + 0.7*normal(0.3, 0.8)"
    effect, se = sample(design, 60_000, rng), 4 * np.sqrt(1 / 600 + 1 / 1200)
    estimate = effect + sample(bias, effect.size, rng) + rng.normal(0, se, effect.size)
    error = parse_distribution(bias).plus(credo.Normal(0, se))
    passed = parse_distribution(prior).update(estimate, error).prob_beyond(margin, sign) > 0.95
    options = {"margin": margin, "direction": direction, "control_ratio": 2}
    (point,) = credo.plan(sd=4, effect=design, prior=prior, bias=bias, n=600, **options).curve
    assert point.assurance == approx(passed.mean(), abs=0.007)
    assert point.true_success == approx(
        np.mean(passed & (sign * effect > sign * margin)), abs=0.007
    )


@pytest.mark.parametrize(
    ("effect", "target"), [("normal(0.6, 0.3)", 0.9), ("normal(0.4, 0.5)", 0.6)]
)
def test_sample_size_is_where_assurance_last_rises_to_the_target(effect, target):
    belief, n = parse_distribution(effect), np.arange(1, 50_000)
    se, precision = 4 * np.sqrt(2 / n), belief.sd**-2
    critical = se**2 * (
        stats.norm.ppf(0.95) * np.sqrt(precision + se**-2) - belief.mean * precision
    )
    short = n[stats.norm.sf(critical, belief.mean, np.hypot(belief.sd, se)) < target]
    assert (
        credo.plan(sd=4, known_sd=True, effect=effect, prior="design", target=target).sample_size
        == short.max() + 1
    )


@pytest.mark.parametrize(("n", "ratio"), [(5, 1), (7, 1), (40, 1), (6, 4), (30, 0.2), (300, 3)])
def test_an_estimated_sd_agrees_with_simulated_t_tests(n, ratio):
    rng, sizes, runs = np.random.default_rng(0), np.array([[n * ratio], [n]]), 400_000
    effect = 2.5 * np.sqrt((1 / sizes).sum())
    variances = rng.chisquare(sizes - 1, (2, runs)) / (sizes - 1)
    own, pooled = variances / sizes, np.average(variances, 0, sizes[:, 0] - 1) / sizes
    squares = np.where(own.sum(0) >= pooled.sum(0) * (1 - 1e-12), own, pooled)
    dof = squares.sum(0) ** 2 / (squares**2 / (sizes - 1)).sum(0)
    t = rng.normal(effect, effect / 2.5, runs) / np.sqrt(squares.sum(0))
    (point,) = credo.plan(sd=1, effect=effect, n=n, control_ratio=ratio, threshold=0.975).curve
    assert point.assurance == approx(np.mean(stats.t.cdf(t, dof) > 0.975), abs=0.01)


def test_a_small_trial_needs_more_units_when_it_estimates_its_sd():
    # R's power.t.test gives 73.1% at 7 an arm and needs 8.06; the normal formula needs 6.98.
    options = {"sd": 1, "effect": 1.5, "threshold": 0.975, "target": 0.8, "n": [4, 7]}
    estimated, known = credo.plan(**options), credo.plan(known_sd=True, **options)
    assert (estimated.sample_size, known.sample_size) == (9, 7)
    assert [point.assurance for point in estimated.curve] == approx([0, 0.731], abs=0.012)
    assert estimated.curve[1].power == approx(0.731, abs=0.012)


def test_each_relative_margin_has_its_own_standard_error():
    options = {"relevant": "80%", "relevant_threshold": 0.95, "n": 200}
    (point,) = credo.plan(baseline=10, sd=10, effect="110%", **options).curve
    se = 10 * np.sqrt((1 + 1.8**2) / 200)
    assert point.assurance == approx(stats.norm.cdf(3 / se - 1.6448536), abs=0.002)


def test_an_optimistic_prior_passes_more_often_than_the_effect_is_real():
    plan = credo.plan(
        sd=4, known_sd=True, effect="normal(0.6, 0.3)", prior="design", n=2, target=0.99
    )
    assert plan.curve[0].assurance > plan.limit
    assert plan.sample_size is None
    assert "97.7%" in str(plan)


def test_a_point_mass_on_the_margin_keeps_its_false_wins_in_the_limit():
    assert credo.plan(sd=1, effect="0.6*0 + 0.4*1", n=10).limit == approx(0.4 + 0.6 * 0.05)


@given(st.floats(-7, 7), st.floats(-1, 1), st.floats(0.05, 1))
def test_units_and_direction_do_not_matter(power, mean, sd):
    def curve(unit, direction):
        options = {"effect": credo.Normal(mean * unit, sd * abs(unit)), "margin": 0.1 * unit}
        prior = credo.StudentT(3, 0.2 * unit, 0.5 * abs(unit))
        plan = credo.plan(sd=4 * abs(unit), prior=prior, direction=direction, n=300, **options)
        return plan.curve[0].assurance, plan.curve[0].true_success, plan.limit, plan.prior_ess

    assert curve(-(10**power), "lower") == approx(curve(1.0, "higher"), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sd": -4, "effect": 1}, "sd= must be above 0"),
        ({"effect": 1}, "baseline="),
        ({"sd": 1}, "effect="),
        ({"sd": 1, "effect": "2%"}, "baseline="),
        ({"sd": 1, "effect": "flat"}, "cannot be flat"),
        ({"sd": 1, "effect": 1, "prior": "design"}, "single value"),
        ({"sd": 1, "effect": 1, "n": 0}, "whole number"),
        ({"sd": 1, "effect": 1, "target": 80}, "write 0.8"),
        ({"baseline": 10, "effect": 1}, "give sd="),
        ({"baseline": 0.1, "effect": 0.01, "margin": -2}, "percentage points"),
        (
            {"baseline": 0.1, "effect": 0.01, "prior": "normal(0, 1)", "arm_prior": "beta(1, 1)"},
            "not both",
        ),
    ],
)
def test_refusals_name_the_remedy(options, words):
    with pytest.raises(credo.CredoError, match=words):
        credo.plan(**options)
