"""Each shortcut that makes a plan quick, against the long way round."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from scipy.special import ndtr, ndtri

import credo
from credo.core import beta_arms
from credo.core.distributions import BetaMixture
from credo.core.evidence import Counts
from credo.core.interpolation import Cubics, interpolated
from credo.core.notation import parse_distribution
from credo.core.outcomes import Binary
from credo.core.posterior import posterior
from credo.core.priors import Priors
from credo.forecasting import arm_looks, decision_boundary, design, estimate_looks
from credo.planning.sample_size import Effort, least_size


def endings(point):
    stops = [chance for look in point.looks for chance in (look.success, look.futility, look.harm)]
    return [point.assurance, point.false_positive_rate, *stops]


@pytest.mark.parametrize("shapes", [(40, 40), (40, 4000), (5e5, 60), (3e8, 7e9)])
def test_the_quick_beta_tail_is_within_its_stated_error(shapes):
    rates = stats.beta.ppf(ndtr(np.linspace(-6, 6, 49)), *shapes)
    quick = ndtr(beta_arms.beta_score(*shapes, rates))
    assert quick == approx(stats.beta.cdf(rates, *shapes), abs=1e-5)


@pytest.mark.parametrize("scale", ["difference", "relative", "log_odds"])
@pytest.mark.parametrize("control", [(39.9, 200), (40.1, 200), (9000, 45_000)])
def test_two_ample_betas_compare_as_they_do_by_panels(scale, control):
    arms = BetaMixture(1, *control), BetaMixture(1, 70, 300)
    values = np.linspace(-0.1, 0.1, 9) * (1 if scale == "difference" else 6)
    exact = beta_arms.prob_above(*arms, values, scale, fine=True)
    assert beta_arms.prob_above(*arms, values, scale) == approx(exact, abs=1e-5)


@pytest.mark.parametrize(("n", "rate"), [(101, 0.5), (2600, 0.01), (280, 0.9)])
def test_quickly_drawn_counts_are_binomial(n, rate):
    class Quantiles:
        def standard_normal(self, shape):
            return ndtri((np.arange(shape[0]) + 0.5) / shape[0])

        binomial = np.random.default_rng(0).binomial

    drawn = Binary().draw_totals(Quantiles(), n, np.full(20_000, rate))
    below = np.searchsorted(drawn, np.arange(n), "right") / drawn.size
    assert below == approx(stats.binom.cdf(np.arange(n), n, rate), abs=0.001)


def test_cubics_give_back_each_polynomial_that_their_knots_allow():
    knots = np.array([0, 0.1, 0.4, 0.7, 1, 2, 2.3, 3, 4, 5, 6.5])
    polynomials = {0: [1, 0, -1, 0], 1: [2, 0, 1], 2: [-3, 2], 3: [7]}

    def exact(places):
        return np.array([np.polyval(polynomials[x // 2], x) for x in places])

    places = np.array([0.25, 0.55, 2.1, 2.9, 4.4, 6.5])
    assert Cubics(knots, exact(knots))(places) == approx(exact(places))


def test_a_tabulated_density_keeps_its_tolerance_inside_its_grid_and_beyond():
    prior, x = credo.StudentT(3, 0, 1), np.linspace(-30, 30, 4001)
    quick = interpolated(prior.logpdf, np.linspace(-10, 10, 21), 2e-5)
    assert quick(x) == approx(prior.logpdf(x), abs=5e-5)


@pytest.mark.parametrize("bias", ["0%", "t(3, 1%, 3%)"])
@pytest.mark.parametrize("events", [2, 5, 29, 31, 4000])
def test_a_quick_posterior_agrees_with_a_fine_one(events, bias):
    priors = Priors(parse_distribution("t(3, 0%, 20%)"), None, parse_distribution(bias))
    counts, rule = (
        Counts(events, 10 * events, events + 2.5 * events**0.5, 10 * events),
        credo.Rule(),
    )
    quick, fine = (posterior(counts, priors, [rule], fine=x).chance(rule) for x in (False, True))
    assert ndtri(quick) == approx(ndtri(fine), abs=0.001)


STRONG = {"prior": "normal(0%, 1.3%)", "boundary": "strict_early", "futility": 0.5}
DESIGNS = {
    "many looks": {"baseline": 0.2, "effect": "between(-3%, 19%)", "n": 1500, "looks": 15},
    "an uncertain rate": {"baseline": "beta(3, 17)", "effect": "20%", "n": 600, "looks": 3},
    "wins near a rate of 1": {"baseline": 0.89, "effect": "between(0%, 9%)", "n": 1600, "looks": 8}
    | STRONG,
    "a short step": {"baseline": 0.3, "effect": "9%", "n": 4000, "looks": [0.5, 0.51, 1]},
    "a mean near zero": {"baseline": 10, "sd": 99, "known_sd": True, "effect": "normal(30%, 15%)"}
    | {"prior": "normal(0%, 30%)", "n": 5280, "looks": [0.1, 1], "futility": 0.5},
}


@pytest.mark.parametrize("options", DESIGNS.values(), ids=DESIGNS)
def test_a_finer_lattice_and_boundary_change_no_chance_by_a_thousandth(options, monkeypatch):
    (quick,) = credo.plan(**options).curve
    monkeypatch.setattr(arm_looks, "_NODES_PER_SD", 5)
    monkeypatch.setattr(arm_looks, "ROUGH_REACH", 7)
    monkeypatch.setattr(decision_boundary, "_ROUGHEST", 1e-5)
    monkeypatch.setattr(decision_boundary, "_NEGLIGIBLE", 1e-7)
    monkeypatch.setattr(design, "_SLIGHT", 1e-8)
    (fine,) = credo.plan(**options).curve
    assert endings(quick) != endings(fine)
    assert endings(quick) == approx(endings(fine), abs=0.001)


def test_fewer_nodes_for_dozens_of_looks_keep_their_stated_error(monkeypatch):
    options = {"sd": 4, "known_sd": True, "effect": 0.4, "n": 900, "looks": 30, "threshold": 0.99}
    (quick,) = credo.plan(futility=0.2, **options).curve
    monkeypatch.setattr(estimate_looks, "_FEW_LOOKS", 60)
    monkeypatch.setattr(estimate_looks, "_reached", estimate_looks._reached.__wrapped__)
    (fine,) = credo.plan(futility=0.2, **options).curve
    assert endings(quick) != endings(fine)
    assert endings(quick) == approx(endings(fine), abs=2e-5)


@pytest.mark.parametrize(
    "looks", [[0.01, *np.linspace(0.1, 1, 11)], [*np.linspace(0.09, 0.99, 11), 1]]
)
def test_one_short_step_among_many_leaves_a_vast_rate_as_a_normal_mean(looks):
    options = {"effect": 0.001, "n": 10**6, "looks": looks, "threshold": 0.99, "harm": 0.99}
    (rate,) = credo.plan(baseline=0.5, **options).curve
    (mean,) = credo.plan(sd=0.5, known_sd=True, **options).curve
    assert endings(rate) == approx(endings(mean), abs=0.001)


def test_a_daily_test_that_would_run_for_decades_is_still_forecast_rightly():
    options = {"baseline": 0.05, "effect": "5%", "monitor": True, "daily_units": 500}
    (point,) = credo.plan(n=7_600_000, **options).curve
    normal = options | {"sd": (0.05125 * 0.94875) ** 0.5, "known_sd": True}
    assert endings(point) == approx(endings(credo.plan(n=7_600_000, **normal).curve[0]), abs=0.002)
    assert credo.plan(target=0.8, n=1000, **options).sample_size == approx(119_000, rel=0.02)


def test_futility_far_from_success_still_stops_a_vast_test():
    options = {"baseline": 0.2, "n": 10**8, "looks": 3, "futility": 0.1, "relevant": "20%"}
    (point,) = credo.plan(effect="normal(0%, 10%)", **options).curve
    assert (point.endings.futility, point.assurance) == approx((0.5, ndtr(-2)), abs=0.003)


def test_daily_looks_average_over_an_uncertain_rate():
    options = {"effect": "10%", "n": 6000, "daily_units": 1200, "monitor": True}
    options |= {"predictive_futility": 0}
    rates = stats.beta.ppf((np.arange(20) + 0.5) / 20, 3, 17)
    each = [credo.plan(baseline=rate, **options).curve[0].assurance for rate in rates]
    (point,) = credo.plan(baseline="beta(3, 17)", **options).curve
    assert point.assurance == approx(np.mean(each), abs=0.002)


@pytest.mark.parametrize(
    "options",
    [
        {"baseline": 0.6, "n": 60, "control_ratio": 0.5, "threshold": 0.9, "margin": -0.1}
        | {"arm_prior": "beta(1, 1)", "control_prior": "0.8*beta(60, 40) + 0.2*beta(1, 1)"},
        {"baseline": 0.05, "n": 300, "control_ratio": 2, "threshold": 0.975, "margin": -0.03},
    ],
)
def test_exact_sums_judge_every_pair_of_counts_as_the_posterior_does(options):
    plan = credo.plan(effect=0.0, **options)
    n, control_n, rate = options["n"], options["n"] * options["control_ratio"], options["baseline"]
    control, treated = np.arange(61.0)[:, None], np.arange(61.0)
    control = control[control[:, 0] <= control_n]
    found = posterior(Counts(control, control_n, treated, n), plan.protocol.priors, fine=False)
    wins = plan.rule.passes(found.chance(plan.rule))
    chances = stats.binom.pmf(control, control_n, rate) * stats.binom.pmf(treated, n, rate)
    assert plan.curve[0].assurance == approx((chances * wins).sum(), abs=3e-7)


def test_sizes_solved_together_are_as_each_alone():
    options = {"baseline": 0.3, "effect": "normal(20%, 10%)", "looks": 2, "alpha": 0.025}
    sizes = [40, 300, 9000, 3_000_000]
    for point in credo.plan(n=sizes, **options).curve:
        assert endings(point) == approx(endings(credo.plan(n=point.n, **options).curve[0]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(1, 8), st.floats(-2, 2), st.floats(0.3, 0.95), st.sampled_from([0.0, 5e-4]))
def test_the_search_finds_the_crossing_from_a_poor_guess(digits, miss, target, tolerance):
    def assurance(n):
        return ndtr(np.sqrt(n / 10**digits) - 1.645)

    tried = []
    found = least_size(
        lambda n: tried.append(n) or assurance(n),
        target,
        (1, 1e10),
        10 ** (digits + miss),
        Effort(tolerance=tolerance),
    )
    assert assurance(found - 1) < target + tolerance and target <= assurance(found)
    assert len(tried) <= 25


def test_the_search_passes_a_dip_that_an_optimistic_prior_makes():
    options = {"baseline": 0.2, "effect": "6%", "prior": "normal(20%, 8%)", "looks": 2}
    options |= {"threshold": 0.975}
    size = credo.plan(target=0.8, n=100, **options).sample_size
    curve = credo.plan(n=[100, size * 3 // 4, size, 2 * size, 30 * size], **options).curve
    assert [point.assurance >= 0.8 for point in curve] == [True, False, True, True, True]


def test_wins_put_off_to_the_last_look_never_sum_past_one():
    options = {"baseline": 0.2, "effect": "6%", "looks": 50, "boundary": "final_only"}
    normal = {"sd": 1, "effect": 0.05, "looks": 50, "boundary": "final_only", "known_sd": True}
    for each in (options, normal):
        curve = credo.plan(n=[10**5, 4 * 10**5], **each).curve
        assert all(0.999 < point.looks[-1].success <= 1 for point in curve)


def test_each_arm_is_rounded_up_for_dropout():
    (point,) = credo.plan(sd=1, effect=0.3, n=271, dropout=0.1).curve
    assert point.total_units == 2 * 302


def test_a_table_has_no_gap_where_a_simulated_mean_is_below_zero():
    options = {"baseline": 1, "sd": 1.3, "scale": "log_ratio", "bias": "normal(0, 0.08)"}
    plan = credo.plan(effect=0.4, n=60, control_ratio=0.1, table=True, **options)
    assert all(np.isfinite([each.width, each.mse]).all() for each in plan.characteristics.scenarios)


def test_the_lattice_holds_no_more_events_than_users():
    baseline = "0.8*beta(mean=0.101, n=6520) + 0.2*beta(1, 1)"
    options = {"looks": 2, "boundary": "final_only", "harm": 0.8, "alpha": 0.001}
    (point,) = credo.plan(baseline=baseline, effect=0.006, n=8774, **options).curve
    assert point.false_positive_rate == approx(0.001, rel=0.1)
