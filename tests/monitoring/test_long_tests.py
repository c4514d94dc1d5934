"""The quick ways through many days, each against the plain way."""

import numpy as np
import pytest
from pytest import approx

import credo
from credo.core import spending
from credo.data.splits import Breakdown, running_p_values, split_p_value
from credo.monitoring import replay
from tests import random_days as simulated


@pytest.mark.parametrize("daily", [1, 7, 900])
def test_running_p_values_are_those_of_the_dates_up_to_each(daily):
    rng, shares = np.random.default_rng(daily), np.array([0.5, 0.3, 0.2])
    counts = np.array([rng.multinomial(1 + rng.poisson(daily), shares) for _ in range(30)], float)
    overall, on_dates = running_p_values(counts, shares)
    for last in range(30):
        table = {str(day): counts[day] for day in range(last + 1)}
        assert on_dates[last] == approx(Breakdown("", [*"abc"], [table], True).p_value(shares))
        assert overall[last] == approx(split_p_value(counts[: last + 1].sum(axis=0), shares))


def test_blocks_of_old_looks_leave_the_boundary_as_it_was(monkeypatch):
    days = np.arange(1.0, 201)
    covariance = np.minimum.outer(days, days) ** 2 * (1 + 0.02 * np.maximum.outer(days, days))
    sds = np.sqrt(np.diag(covariance))
    looks = spending.CorrelatedLooks(covariance / np.outer(sds, sds))
    found = looks.boundary(spending.open_ended(0.05, days))
    monkeypatch.setattr(spending, "_BLOCK", days.size)
    assert found == approx(looks.boundary(spending.open_ended(0.05, days)), abs=1e-3)


@pytest.mark.parametrize("prior", [None, "t(3, 0%, 5%)", "0.5*0 + 0.5*normal(0%, 20%)"])
@pytest.mark.parametrize("visitors", [30, 3000])
def test_quick_looks_are_within_a_thousandth(monkeypatch, prior, visitors):
    table = simulated.daily_totals(np.random.default_rng(0), [0.1, 0.105], 12, visitors)
    options = {"metric": "orders", "totals": "visitors", "date": "date", "prior": prior}
    fine = credo.monitor(table, horizon=20 * visitors, **options)
    monkeypatch.setattr(replay, "_MOST_FINE", 0)
    quick = credo.monitor(table, horizon=20 * visitors, **options)
    assert quick.verdict == fine.verdict
    assert [d.prob_success for d in quick.days] == approx(
        [d.prob_success for d in fine.days], abs=1e-3
    )


def test_a_days_cap_keeps_out_a_huge_value():
    table = simulated.units(np.random.default_rng(0), 3000, 10, buying=0.5)
    table[table["date"].arg_min(), "revenue"] = 1e14
    options = {"metric": "revenue/views", "cap": 0.95, "date": "date", "as_is": True}
    day = credo.monitor(table, as_of=simulated.on_day(11), **options).days[-1]
    assert day.estimate == approx(credo.analyze(table, **options).evidence.estimate)
