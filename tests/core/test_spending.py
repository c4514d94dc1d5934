import numpy as np
import pytest
from scipy import stats

from credo.core import predictive
from credo.core.daily_rule import DailyRule
from credo.core.evidence import Means
from credo.core.looks import Looks
from credo.core.spending import CorrelatedLooks, MarkovLooks, lan_demets, open_ended

DAYS = np.arange(1, 29)


@pytest.mark.parametrize(
    ("boundary", "shares", "expected"),
    [  # at a one-sided 2.5%, from the R packages gsDesign and rpact
        ("obrien_fleming", [0.5, 0.75, 1], [0.998475, 0.990838, 0.978000]),
        ("pocock", [0.4, 1], [0.986922, 0.984811]),
    ],
)
def test_boundaries_match_those_of_other_programs(boundary, shares, expected):
    looks = Looks.stated(shares, boundary)
    assert stats.norm.cdf(looks.spending_z(0.025)) == pytest.approx(expected, abs=1e-5)
    assert looks.thresholds(expected[-1]) == pytest.approx(expected, abs=1e-5)


def _crossed_by(boundary, correlations, paths=400_000):
    noise = np.random.default_rng(1).standard_normal((len(boundary), paths))
    crossed = np.linalg.cholesky(correlations) @ noise > boundary[:, None]
    return np.logical_or.accumulate(crossed).mean(axis=1)


@pytest.mark.parametrize(
    "spent", [lan_demets("obrien_fleming", 0.05, DAYS / 28), open_ended(0.05, DAYS)]
)
def test_simulated_paths_cross_as_often_as_is_spent(spent):
    first, later = np.minimum.outer(DAYS, DAYS), np.maximum.outer(DAYS, DAYS)
    brownian = np.sqrt(first / later)
    returning = first + 0.3 * (first**2 * later / 2 - first**3 / 6)  # units keep their own rates
    returning = returning / np.sqrt(np.outer(np.diag(returning), np.diag(returning)))
    for looks, matrix in (
        (MarkovLooks.of_information(DAYS * 1.0), brownian),
        (CorrelatedLooks(brownian), brownian),
        (CorrelatedLooks(returning), returning),
        (MarkovLooks(np.zeros(27)), np.eye(28)),
    ):
        assert _crossed_by(looks.boundary(spent), matrix) == pytest.approx(spent, abs=0.0015)


def test_later_looks_never_move_a_boundary():
    matrix, spent = 0.5 + 0.5 * np.eye(28), open_ended(0.05, DAYS)
    whole, part = CorrelatedLooks(matrix).boundary(spent), CorrelatedLooks(matrix[:9, :9])
    assert part.boundary(spent[:9]) == pytest.approx(whole[:9])


@pytest.mark.parametrize(("z", "today"), [(-0.5, 7), (1.0, 10), (1.5, 20), (1.7, 27)])
@pytest.mark.parametrize("shape", ["obrien_fleming", "pocock"])
def test_the_predictive_probability_is_that_of_simulated_futures(z, today, shape):
    rng, shares = np.random.default_rng(0), DAYS / 28
    boundary, share = Looks(28, shape).spending_z(0.05), today / 28
    drifts = rng.normal(z / np.sqrt(share), 1 / np.sqrt(share), (100_000, 1))
    steps = rng.normal(drifts / 28, np.sqrt(1 / 28), (drifts.size, 28 - today))
    scores = (z * np.sqrt(share) + steps.cumsum(axis=1)) / np.sqrt(shares[today:])
    wins = scores > boundary[today:]
    chance = DailyRule(shape).chance_of_success(z, share, 0.05, boundary[today - 1])
    last = predictive.at_last_look(z, share, boundary[-1])
    assert last == pytest.approx(wins[:, -1].mean(), abs=0.005)
    assert chance == pytest.approx(wins.any(axis=1).mean(), abs=0.035)
    assert predictive.futility_bound(last, share, boundary[-1]) == pytest.approx(z)


@pytest.mark.parametrize("control", [10.0, -10.0])
def test_fiellers_ends_are_where_the_test_of_that_lift_is_just_significant(control):
    means = Means(control, 1.5, control + 3, 2.0, shared_se=0.7)
    scores = stats.norm.ppf([0.01, 0.5, 0.9])
    weights = 1 + means.lift_at(scores) * np.sign(control)
    assert -means.gap(weights, 0.0) / means.contrast_se(weights) == pytest.approx(scores, abs=1e-6)
    assert means.lift_at(np.array([-7.0, 7.0])).tolist() == [-np.inf, np.inf]
