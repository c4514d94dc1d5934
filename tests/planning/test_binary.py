"""Plans for a yes/no outcome, against full enumeration and outside values."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

import credo
from credo.core import beta_arms
from credo.core.notation import parse_distribution
from credo.forecasting import arm_boundaries

ROBUST = (
    "0.49339704*beta(19.1916387, 57.7779318) + 0.30660296*beta(3.5278745, 9.373598) + "
    "0.2*beta(1, 1)"
)


def passing_table(n_control, n, control_prior, margin, scale, sign):
    control = parse_distribution(control_prior).update(np.arange(n_control + 1)[:, None], n_control)
    treatment = credo.Beta(0.5, 0.5).update(np.arange(n + 1), n)
    above = beta_arms.prob_above(control, treatment, margin, scale)
    return (above if sign > 0 else 1 - above) > 0.95


def enumerated(table, control_rate, treatment_rates):
    n_control, n = np.array(table.shape) - 1
    control = stats.binom.pmf(np.arange(n_control + 1), n_control, control_rate)
    return control @ table @ stats.binom.pmf(np.arange(n + 1)[:, None], n, treatment_rates)


@pytest.mark.parametrize(
    ("baseline", "control_prior", "margin", "direction"),
    [
        (0.3, ROBUST, 0.0, "higher"),
        (0.04, "beta(3, 70)", 0.05, "lower"),
        (0.9, "beta(27, 3)", "-10%", "higher"),
    ],
)
def test_exact_sums_agree_with_enumeration(baseline, control_prior, margin, direction):
    rule = credo.Rule(margin=margin, direction=direction).settled("difference")
    table = passing_table(45, 90, control_prior, rule.margin, rule.scale, rule.sign)
    effects = stats.norm(0.03, 0.1).ppf((np.arange(20_000) + 0.5) / 20_000)
    power = enumerated(table, baseline, np.clip(baseline + effects, 0, 1))
    real = rule.sign * (effects - rule.cut("difference", baseline)) > 0
    options = {"control_prior": control_prior, "control_ratio": 0.5, "rule": rule}
    plan = credo.plan(baseline=baseline, effect="normal(0.03, 0.1)", n=90, **options)
    assert plan.curve[0].assurance == approx(power.mean(), abs=1e-5)
    assert plan.curve[0].true_success == approx((power * real).mean(), abs=5e-5)
    outside = np.mean((baseline + effects < 0) | (baseline + effects > 1))
    assert any("clipped" in warning for warning in plan.warnings) == (outside > 0.01)


def test_an_uncertain_baseline_agrees_with_enumeration():
    table = passing_table(60, 60, ROBUST, 0.0, "difference", 1)
    baselines = stats.beta(3, 7).ppf((np.arange(2000) + 0.5) / 2000)
    expected = np.mean([enumerated(table, b, [expit(logit(b) + 0.8)]) for b in baselines])
    options = {"scale": "log_odds", "control_prior": ROBUST}
    plan = credo.plan(baseline="beta(3, 7)", effect=0.8, n=60, **options)
    assert plan.curve[0].assurance == approx(expected, abs=1e-4)


def test_borrowing_matches_rbest():
    # RBesT 1.9-0, oc2S
    options = {"arm_prior": "beta(0.5, 1)", "control_prior": ROBUST, "control_ratio": 0.25}
    (point,) = credo.plan(baseline=0.25, effect=0.35, n=24, **options).curve
    assert (point.assurance, point.false_positive_rate) == approx((0.769902917, 0.01794624379))


@pytest.mark.parametrize(("baseline", "effect", "target"), [(0.5, 0.12, 0.8), (0.3, 0.3, 0.9)])
def test_sample_size_clears_the_last_tooth(baseline, effect, target):
    size = credo.plan(baseline=baseline, effect=effect, target=target, n=10).sample_size
    around = credo.plan(baseline=baseline, effect=effect, n=range(size - 1, size + 70)).curve
    assert around[0].assurance < target <= min(point.assurance for point in around[1:])


@pytest.mark.parametrize(("baseline", "ratio"), [(0.5, 1), (0.3, 0.2), (0.9, 3)])
def test_the_approximation_is_within_its_stated_error(baseline, ratio, monkeypatch):
    n = int(260_000 / (baseline * (1 - baseline)))
    options = {"baseline": baseline, "effect": "between(0%, 0.3%)", "control_ratio": ratio, "n": n}
    (rough,) = credo.plan(**options).curve
    monkeypatch.setattr(arm_boundaries, "_MOST_EXACT_VARIANCE", 10**6)
    (exact,) = credo.plan(**options).curve
    assert (rough.method, exact.method) == ("normal approximation, within 0.001", "exact sums")
    assert rough.assurance == approx(exact.assurance, abs=0.001)


def test_few_events_stay_exact_at_any_size_and_are_flagged():
    plan = credo.plan(baseline=1e-7, effect="200%", n=[10**7, 10**8])
    assert plan.method == "exact sums"
    assert "10,000,000 users per group or fewer" in plan.warnings[0]


def test_swapping_events_and_non_events_changes_nothing():
    up = credo.plan(baseline=0.2, effect="normal(0.02, 0.02)", prior="normal(0, 0.03)", n=900)
    down = credo.plan(
        baseline=0.8,
        effect="normal(-0.02, 0.02)",
        prior="normal(0, 0.03)",
        n=900,
        direction="lower",
    )
    assert down.curve[0].assurance == approx(up.curve[0].assurance, abs=1e-6)


@pytest.mark.parametrize(
    ("effect", "words"),
    [(5, "512%.*Did you mean 5%"), ("between(-8, -2)", "Did you mean -5%"), ("900%", "to 120%")],
)
def test_an_effect_whose_middle_is_an_impossible_rate_is_refused(effect, words):
    with pytest.raises(credo.CredoError, match=words):
        credo.plan(baseline=0.12, effect=effect, target=0.8)


def test_a_plan_takes_the_direction_of_a_pooled_prior_unless_one_is_stated(tmp_path):
    history, path = {"estimate": [-0.05, -0.02, 0.01], "se": [0.01] * 3}, tmp_path / "next.json"
    credo.pool(history, scale="relative", direction="lower", save_prior=path)
    options = {"baseline": 0.12, "effect": path, "n": 5000}
    assert credo.plan(**options).rule.direction == "lower"
    assert credo.plan(**options, direction="higher").rule.direction == "higher"
    assert credo.plan(**options, rule=credo.Rule()).rule.direction == "higher"
