"""Interim looks, against gsDesign, gsbDesign and brute force."""

import numpy as np
import pytest
from pytest import approx

import credo
from credo.core import beta_arms
from credo.core.distributions import normals
from credo.core.notation import parse_distribution
from credo.forecasting import arm_looks
from credo.forecasting.simulated_trials import SimulatedTrial
from credo.forecasting.trials import trials
from tests.support import sample

NORMAL = {"sd": 4, "known_sd": True, "effect": "normal(0.4, 0.5)", "n": 1400}


def test_five_looks_match_gsdesign():
    # gsDesign 3.9.0
    (point,) = credo.plan(looks=5, threshold=0.95, **NORMAL).curve
    assert (point.assurance, point.false_positive_rate) == approx((0.651181, 0.129970), abs=1e-5)
    assert credo.plan(looks=5, alpha=0.025, **NORMAL).rule.threshold == approx(0.992093, abs=1e-6)


def test_strict_early_is_obrien_and_flemings_boundary():
    # O'Brien and Fleming's constant for five looks at one-sided 2.5% is 2.040.
    (point,) = credo.plan(looks=5, alpha=0.025, boundary="strict_early", **NORMAL).curve
    scores = [credo.Rule(look.threshold).z for look in point.looks]
    assert scores == approx(2.040 * np.sqrt(5 / np.arange(1, 6)), abs=1e-3)


def test_the_default_threshold_keeps_five_percent_in_all():
    (point,) = credo.plan(looks=14, **NORMAL).curve
    assert point.false_positive_rate == approx(0.05, abs=1e-6)
    assert 0.04 < credo.plan(looks=14, treatments=3, **NORMAL).curve[0].false_positive_rate < 0.05


def test_futility_binds_only_when_asked():
    # gsDesign 3.9.0 gives 97.853% for four such looks, when futility does not bind.
    options = {"sd": 1, "effect": 0.3, "n": 2000, "looks": 4, "boundary": "strict_early"}
    options |= {"alpha": 0.025, "futility": 0.2, "futility_margin": 0.1, "harm": 0.9}
    free, bound = credo.plan(**options), credo.plan(binding_futility=True, **options)
    assert free.rule.threshold == approx(0.97853, abs=1e-5)
    assert free.curve[0].false_positive_rate < 0.02 and bound.rule.threshold < 0.95
    assert bound.curve[0].false_positive_rate == approx(0.025, abs=1e-6)


def test_three_treatments_agree_with_brute_force():
    rng, sizes = np.random.default_rng(1), np.array([100, 200, 300, 400])[:, None, None]
    effects = rng.normal(0.1, 0.1, (3, 200_000))
    means = rng.normal(0, 10, (4, 4, 200_000)).cumsum(axis=0) / sizes
    z = (means[:, 1:] + effects - means[:, :1]) * np.sqrt(sizes / 2)
    options = {"treatments": 3, "looks": 4, "threshold": 0.99, "futility": 0.5, "harm": 0.8}
    plan = credo.plan(sd=1, effect="normal(0.1, 0.1)", n=400, **options)
    best, (point,) = z.max(axis=1), plan.curve
    endings = np.array([best > 2.326348, (best < 0) & (best > -0.841621), best < -0.841621])
    reached = np.cumprod(np.vstack([np.ones(200_000), ~endings.any(axis=0)[:-1]]), axis=0)
    found = np.array([(look.success, look.futility, look.harm) for look in point.looks]).T
    assert found == approx((endings * reached).mean(axis=-1), abs=0.007)
    winners = np.take_along_axis(effects, z.argmax(axis=1), 0)
    assert point.true_success == approx(
        (endings[0] * reached * (winners > 0)).sum(0).mean(), abs=0.008
    )
    assert point.per_treatment == point.assurance / 3 and point.mc_error < 0.003
    assert "so alike" in plan.warnings[0]
    heights = [bar.get_height() for bar in plan.plot("looks").axes[0].patches]
    assert heights == approx(found.cumsum(axis=1).ravel())


@pytest.mark.parametrize(
    "options",
    [
        {"sd": 1, "effect": "normal(0, 0.2)", "n": 600, "prior": "0.3*0 + 0.7*normal(0, 0.3)"},
        {"sd": 1, "baseline": 2, "effect": "normal(0%, 8%)", "n": 600, "prior": "normal(0%, 9%)"},
        {"baseline": 0.03, "effect": "normal(0%, 60%)", "n": 240, "direction": "lower"},
        {"baseline": 0.3, "effect": "normal(0, 0.03)", "n": 3000, "margin": "-2%"},
    ],
)
def test_recursion_and_simulation_agree_on_every_ending(options):
    design = credo.plan(looks=3, futility=0.4, harm=0.8, **options)._forecast.design
    n, z = options["n"], design.rule.z
    computed = trials(design, n, z).chances(design.effect)
    simulated = SimulatedTrial(design, n, z).chances(design.effect)
    assert np.array(computed[:3]) == approx(np.array(simulated[:3]), abs=0.007)
    assert computed.harm.sum() > 0.02 and computed.futility.sum() > 0.02


def test_two_conditions_and_futility_match_gsbdesign():
    # gsbDesign 1.0-3
    rule = {"threshold": 0.975, "relevant": 50, "futility": 0.1, "futility_margin": 40}
    design = {
        "sd": 88,
        "known_sd": True,
        "n": 80,
        "control_ratio": 0.5,
        "looks": 4,
        "prior": "normal(30, 73.6260823)",
    }
    (point,) = credo.plan(effect=20, **rule, **design).curve
    success, futility = np.array([(look.success, look.futility) for look in point.looks]).T
    assert success == approx([0.0831272, 0.0510733, 0.0141646, 0.0056690], abs=1e-5)
    assert futility == approx([0.2228772, 0.1555917, 0.1072959, 0.0766648], abs=1e-5)
    assert 1.5 * point.expected_n == approx(76.415895, abs=1e-3)


def stopping(chances, threshold, futility):
    """The shares that stop at each look, from each trial's chance of the success side at each."""
    won, lost = chances > threshold, chances < futility
    reached = np.cumprod(np.vstack([np.ones(won.shape[1]), ~(won | lost)[:-1]]), axis=0)
    return np.array([(reached * won).mean(axis=1), (reached * lost).mean(axis=1)])


def planned(point):
    return np.array([(look.success, look.futility) for look in point.looks]).T


def test_mixtures_with_a_bias_agree_with_brute_force():
    rng, size = np.random.default_rng(0), 100_000
    effect, prior, bias = "0.4*0 + 0.6*normal(-0.5, 0.5)", "t(3, 0, 0.3)", "normal(0.05, 0.1)"
    steps = rng.normal(0, 4 * np.sqrt(2 / 200), (3, size)).cumsum(axis=0) / [[1], [2], [3]]
    estimates = sample(effect, size, rng) + sample(bias, size, rng) + steps
    error = parse_distribution(bias).plus(
        normals(0.0, 4 * np.sqrt(2 / np.array([[200], [400], [600]])))
    )
    grid = np.linspace(-4, 4, 801)
    curves = parse_distribution(prior).update(grid, error).prob_beyond(0.0, -1)
    chances = np.array(
        [np.interp(x, grid, curve) for x, curve in zip(estimates, curves, strict=True)]
    )
    options = {"threshold": 0.9, "futility": 0.4, "direction": "lower", "looks": 3, "n": 600}
    (point,) = credo.plan(sd=4, effect=effect, prior=prior, bias=bias, **options).curve
    assert planned(point) == approx(stopping(chances, 0.9, 0.4), abs=0.005)


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_counts_with_borrowing_agree_with_brute_force(direction):
    rng, size, prior = np.random.default_rng(0), 300_000, "0.8*beta(20, 60) + 0.2*beta(1, 1)"
    rates = np.clip(0.3 + rng.normal(0.02, 0.15, size), 0, 1)
    controls = rng.binomial(10, 0.3, (3, size)).cumsum(axis=0)
    treated, chances = rng.binomial(20, rates, (3, size)).cumsum(axis=0), []
    for look in (1, 2, 3):
        first = parse_distribution(prior).update(np.arange(10 * look + 1)[:, None], 10 * look)
        second = credo.Beta(0.5, 0.5).update(np.arange(20 * look + 1), 20 * look)
        above = beta_arms.prob_above(first, second, 0.0, "difference")
        chances.append(above[controls[look - 1], treated[look - 1]])
    chances = np.array(chances) if direction == "higher" else 1 - np.array(chances)
    options = {"threshold": 0.97, "futility": 0.2, "direction": direction, "control_ratio": 0.5}
    design = {"baseline": 0.3, "effect": "normal(0.02, 0.15)", "control_prior": prior, "n": 60}
    (point,) = credo.plan(looks=3, **options, **design).curve
    assert point.method == "exact recursion"
    assert planned(point) == approx(stopping(chances, 0.97, 0.2), abs=0.003)


@pytest.mark.parametrize(
    ("baseline", "n", "ratio"), [(0.5, 660, 1), (0.1, 2400, 1), (0.3, 1500, 0.25), (0.2, 1200, 3)]
)
def test_skipping_counts_stays_within_its_stated_error(baseline, n, ratio, monkeypatch):
    options = {"baseline": baseline, "effect": "12%", "n": n, "control_ratio": ratio}
    (rough,) = credo.plan(looks=3, futility=0.3, **options).curve
    monkeypatch.setattr(arm_looks, "_NODES_PER_SD", 1000)
    (exact,) = credo.plan(looks=3, futility=0.3, **options).curve
    assert (rough.method, exact.method) == ("recursion, within 0.001", "exact recursion")
    assert planned(rough) == approx(planned(exact), abs=0.001)
    assert rough.false_positive_rate == approx(exact.false_positive_rate, abs=0.001)


def test_the_lattice_agrees_with_one_estimate_under_vague_priors():
    options = NORMAL | {"looks": 4, "futility": 0.2, "relevant": 0.4, "control_ratio": 0.5}
    (arms,) = credo.plan(baseline=10, arm_prior="normal(0, 1e4)", **options).curve
    (estimate,) = credo.plan(**options).curve
    assert planned(arms) == approx(planned(estimate), abs=0.001)
    assert arms.true_success == approx(estimate.true_success, abs=0.001)


def test_alpha_holds_under_an_optimistic_prior_and_for_counts():
    (point,) = credo.plan(prior="design", alpha=0.05, **NORMAL | {"n": 200}).curve
    assert (point.false_positive_rate, point.assurance) == approx(
        (0.05, credo.plan(**NORMAL | {"n": 200}).curve[0].assurance)
    )
    for point in credo.plan(baseline=0.3, effect=0.2, n=[60, 200, 800], looks=3, alpha=0.025).curve:
        assert 0.021 < point.false_positive_rate <= 0.025


@pytest.mark.parametrize(
    ("treated", "look", "decision", "action"),
    [
        (128, 1, "undecided", "continue"),
        (160, 1, "ship", "stop"),
        (90, 1, "undecided", "stop"),
        (128, 3, "undecided", "stop"),
    ],
)
def test_analyze_applies_the_looks_threshold(treated, look, decision, action, tmp_path):
    options = {"looks": 3, "boundary": "strict_early", "futility": 0.3, "relevant": 0.03}
    plan = credo.plan(baseline=0.1, effect=0.03, n=3000, **options)
    (tmp_path / "plan.json").write_text(plan.to_json())
    counts = {"control": (100 * look, 1000 * look), "b": (treated * look, 1000 * look)}
    result = credo.analyze(counts=counts, plan=tmp_path / "plan.json", look=look)
    assert result.rule.threshold == plan.curve[0].looks[look - 1].threshold
    assert (result.verdict.decision, result.look.action) == (decision, action)
    with pytest.raises(credo.CredoError, match="look="):
        credo.analyze(counts=counts, plan=plan)
