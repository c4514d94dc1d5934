"""Trials with no control, planned and analysed."""

from itertools import product

import numpy as np
import pytest
from scipy import integrate, stats

import credo
from tests.support import PLACEBO_ARMS, versus

STAGES = {"against": 0.2, "effect": 0.2, "n": 25, "looks": [0.4, 1]}


def analysed(responses, n, **options):
    return credo.analyze(counts={"treatment": (responses, n)}, **options)


@pytest.mark.parametrize(
    "counts", ["12/35", "drug=12/35", {"drug": "12/35"}, {"5 mg/kg": (12, 35)}]
)
def test_one_arms_counts_may_be_written_in_any_way(counts):
    (found,) = credo.analyze(counts=counts, against=0.2).deciding[1].comparisons.values()
    assert found.prob_win == pytest.approx(stats.beta(12.5, 23.5).sf(0.2))


def test_a_rate_against_a_value_is_exact():
    found, rate = versus(analysed(12, 35, against=0.2, margin=0.05)), stats.beta(12.5, 23.5)
    assert (found.prob_win, found.prob_success) == pytest.approx(rate.sf([0.2, 0.25]))
    assert found.abs_uplift.lower == pytest.approx(rate.ppf(0.05) - 0.2)
    test = stats.binomtest(12, 35, 0.25, "greater")
    assert found.tests["exact_binomial"].p_value == pytest.approx(test.pvalue)


def test_a_rate_against_pooled_controls_allows_for_their_spread():
    prior = credo.pool(PLACEBO_ARMS).to_prior()
    chance = integrate.quad(lambda x: stats.beta.pdf(x, 15.5, 20.5) * prior.cdf(x), 0, 1)[0]
    assert versus(analysed(15, 35, against=prior)).prob_win == pytest.approx(chance, abs=1e-6)


def test_a_mean_against_a_value_is_students_test():
    values = np.random.default_rng(0).normal(11, 3, 12)
    found = credo.analyze({"score": values}, metric="score", against=10)
    test = stats.ttest_1samp(values, 10, alternative="less")
    assert versus(found).prob_win == pytest.approx(test.pvalue)
    point = credo.plan(against=10, sd=3, effect=2, n=12).featured
    power = stats.nct.sf(stats.t.ppf(0.95, 11), 11, 2 / 3 * 12**0.5)
    assert point.assurance == pytest.approx(power, abs=3 * point.mc_error)
    assert point.total_units == 12


@pytest.mark.parametrize(
    "options",
    [
        {"predictive_futility": 0.2, "boundary": "final_only"},
        {"futility": 0.4, "alpha": 0.1, "boundary": "pocock"},
        {"against": "beta(20, 80)", "harm": 0.8, "arm_prior": "beta(2, 4)", "baseline": 0.2},
        {"against": 0.6, "effect": -0.2, "direction": "lower", "predictive_futility": 0.1},
    ],
)
def test_the_table_and_the_forecast_are_what_analyze_does_with_every_count(options):
    plan = credo.plan(**STAGES | options)
    stored, sign = plan.to_dict(), plan.rule.sign
    first, last = (
        [analysed(count, n, plan=stored, look=look) for count in range(n + 1)]
        for look, n in ((1, 10), (2, 25))
    )
    endings = [[each.look.ending for each in look] for look in (first, last)]
    for boundary, found in zip(plan.boundaries, endings, strict=True):
        wins = [count for count, ending in enumerate(found) if ending == "success"][::sign]
        assert boundary.success == next(iter(wins), None)
    stops = [count for count, ending in enumerate(endings[0]) if ending in ("futility", "harm")]
    assert stops[::sign][-1] in (plan.boundaries[0].futility, plan.boundaries[0].harm)
    assurance = sum(
        stats.binom.pmf([early, late], [10, 15], 0.4).prod()
        for early, late in product(range(11), range(16))
        if (endings[0][early] or endings[1][early + late]) == "success"
    )
    assert plan.featured.assurance == pytest.approx(assurance, abs=1e-9)


def test_an_interim_has_exact_chances_and_gives_up_by_them():
    plan = credo.plan(**STAGES, predictive_futility=0.2, boundary="final_only")
    needed = plan.boundaries[1].success
    for count in range(1, 7):
        found = analysed(count, 10, plan=plan, look=1)
        predictive = stats.betabinom.sf(needed - count - 1, 15, count + 0.5, 10.5 - count)
        powers = stats.binom.sf(needed - count - 1, 15, [count / 10, 0.4])
        ahead = found.interim
        assert ahead.predictive_probability == pytest.approx(predictive, abs=1e-6)
        assert [ahead.conditional_power, ahead.conditional_power_at_design] == pytest.approx(powers)
        assert (found.look.ending == "futility") == (predictive < 0.2)


def test_stress_starts_from_the_analysis_and_no_history_takes_it(tmp_path):
    found = analysed(12, 35, against=0.2, append_to=tmp_path / "h.csv", study="one")
    assert credo.stress(found).effect.prob_success == versus(found).prob_success
    assert not credo.stress(found, bias="normal(0, 0.1)").passes
    assert "one arm" in found.history and not (tmp_path / "h.csv").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"against": 20}, "as 0.2"),
        ({"against": 0.2, "prior": "normal(0, 0.1)"}, "no control arm"),
        ({"against": 0.2, "counts": {"control": (3, 20), "b": (9, 20)}}, "control_prior"),
        ({}, "against"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(credo.CredoError, match=cause):
        credo.analyze(**{"counts": {"b": (12, 35)}} | options)


def test_no_size_removes_the_doubt_about_a_belief():
    reference, plan = (
        stats.beta(20, 80),
        credo.plan(against="beta(20, 80)", effect="normal(0.1, 0.03)", n=10**5),
    )
    needed = reference.ppf(0.95)
    limit = reference.expect(lambda rate: stats.norm.sf(needed - rate, 0.1, 0.03))
    assert [plan.limit, plan.featured.assurance] == pytest.approx([limit, limit], abs=1e-3)
