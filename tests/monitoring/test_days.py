"""Each day is what `analyze` says of the data up to it, whatever comes later."""

import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credo
from credo.data.daily.reading import opened_timeline
from credo.data.daily.timeline import day_of
from credo.data.export import export_from
from credo.data.reading import Dialect
from tests import random_days as simulated
from tests.random_days import on_day

UNITS = simulated.units(np.random.default_rng(0), 6000, 12, buying=0.3)
UNITS = UNITS.with_columns(
    past=pl.when(pl.int_range(6000) % 9 > 0).then("past"), times=pl.int_range(6000) % 3
)
VISITS = simulated.visits(np.random.default_rng(1), 1500, 12)
VISITS = VISITS.with_columns(
    rating=pl.when(pl.col("orders") > 0).then("views"), zone=pl.col("user") % 3
)
TOTALS = simulated.daily_totals(np.random.default_rng(2), [0.1, 0.1], 12)
OF_TOTALS = {"metric": "orders", "totals": "visitors"}
CASES = {
    "rate": (UNITS, {"metric": "bought"}),
    "covariates": (
        UNITS,
        {"metric": "revenue", "covariate": ["past", "views"], "category": "country"},
    ),
    "ratio in strata": (
        UNITS,
        {"metric": "revenue/views", "strata": "country", "covariate": "past"},
    ),
    "frequencies": (UNITS, {"metric": "revenue", "frequency": "times", "where": "country!=UK"}),
    "cap": (UNITS, {"metric": "revenue", "cap": 0.9}),
    "quantile": (UNITS, {"metric": "p90(revenue)"}),
    "returning": (VISITS, {"metric": "sum(spend)", "unit": "user", "covariate": "past"}),
    "ever": (VISITS, {"metric": "any(orders)", "unit": "user", "strata": "zone"}),
    "their ratio": (VISITS, {"metric": "spend/views", "unit": "user"}),
    "a mean with gaps": (VISITS, {"metric": "mean(rating)", "unit": "user", "missing": "drop"}),
    "a sum with gaps": (VISITS, {"metric": "sum(rating)", "unit": "user", "missing": "drop"}),
    "a quantile of rows": (VISITS, {"metric": "p95(spend)", "unit": "user"}),
    "daily totals": (TOTALS, OF_TOTALS),
    "running totals": (simulated.running_totals(TOTALS), {**OF_TOTALS, "cumulative": True}),
    "summaries": (simulated.running_summaries(VISITS, "spend"), {"cumulative": True}),
}


def _up_to(table, day):
    return table.filter(pl.col("date") <= datetime.date.fromisoformat(on_day(day)))


def _figures(days):
    names = ("n", "estimate", "lower", "upper", "prob_success", "threshold", "chance_of_success")
    return np.array([getattr(day, name) for day in days for name in names], float)


@pytest.mark.parametrize("name", CASES)
def test_a_day_is_the_analysis_of_the_data_up_to_it(name):
    table, options = CASES[name]
    options = {"date": "date", "as_is": True, **options}
    whole = credo.monitor(table, horizon=9000, as_of=on_day(13), **options)
    that_morning = credo.monitor(_up_to(table, 8), horizon=9000, as_of=on_day(9), **options)
    assert _figures(that_morning.days) == pytest.approx(_figures(whole.days[:8]), 1e-5, nan_ok=True)
    analysis, day = credo.analyze(_up_to(table, 8), **options), whole.days[7]
    assert day.n == analysis.deciding[1].arms["b"].n
    assert day.estimate == pytest.approx(analysis.evidence.estimate, rel=1e-6, abs=1e-9)
    versus = analysis.deciding[1].comparisons["b"]
    assert day.prob_success == pytest.approx(versus.prob_success, abs=0.02)


@pytest.mark.parametrize("more", [{}, {"window": "3d"}, {"window": "3d", "before": "2d"}])
def test_a_day_of_a_log_is_its_analysis_as_of_that_day(more):
    rng = np.random.default_rng(3)
    hours = pl.duration(seconds=pl.Series(rng.integers(0, 86_400, VISITS.height)))
    events = VISITS.select("user", "spend", "arm", at=pl.col("date").cast(pl.Datetime) + hours)
    assigned = (
        events.sort("at").group_by("user", "arm").agg(pl.col("at").head(2).last()).sort("user")
    )
    options = {
        "metric": "sum(spend)",
        "unit": "user",
        "date": "at",
        "event_log": events.drop("arm"),
        **more,
    }
    day = next(d for d in credo.monitor(assigned, **options).days if d.date == on_day(9))
    analysis = credo.analyze(assigned, as_of=on_day(10), **options)
    assert day.n == analysis.deciding[1].arms["b"].n
    assert day.estimate == pytest.approx(analysis.evidence.estimate)


def _correlations(table, metric, **options):
    export = export_from({"date": "date", "as_is": True, **options}, "arm", "control", metric)
    with opened_timeline([table], export, Dialect(), on_day(13)) as timeline:
        days = [day_of(on_day(day)) for day in range(1, 13)]
        return next(iter(timeline.series.values())).correlations(days)


@pytest.mark.parametrize(
    ("metric", "has_covariate"), [("sum", False), ("any", False), ("sum", True)]
)
def test_the_correlation_from_rows_is_that_of_the_units_residuals(metric, has_covariate):
    users = VISITS.group_by("user", "arm").agg(pl.first("past")).sort("user")
    residuals = np.zeros((12, users.height))
    for day in range(12):
        so_far = _up_to(VISITS, day + 1).group_by("user").agg(pl.sum("orders"))
        values = users.join(so_far, on="user", how="left", maintain_order="left")[
            "orders"
        ].to_numpy()
        seen = ~np.isnan(values)
        values = np.minimum(values, 1) if metric == "any" else values
        columns = [users["arm"] == "b", users["arm"] != "b", *[users["past"]] * has_covariate]
        design = np.array(columns, float).T[seen]
        residuals[day, seen] = (
            values[seen] - design @ np.linalg.lstsq(design, values[seen], rcond=None)[0]
        )
    more = {"covariate": "past"} if has_covariate else {}
    found = _correlations(VISITS, [f"{metric}(orders)"], unit="user", **more)
    assert found.matrix == pytest.approx(np.corrcoef(residuals), abs=1e-6)


@pytest.mark.parametrize("metric", ["spend", "orders"])
def test_running_summaries_never_assume_more_correlation_than_the_rows_have(metric):
    real = _correlations(VISITS, [f"sum({metric})"], unit="user")
    assumed = _correlations(simulated.running_summaries(VISITS, metric), [], cumulative=True)
    gaps = [real.between(j, k) - assumed.between(j, k) for k in range(12) for j in range(k)]
    assert 0 < min(gaps) < max(gaps) < 0.3


@settings(max_examples=5)
@given(st.sampled_from([1e-6, 7.0, 1e6]), st.integers(0, 99))
def test_units_of_measure_and_the_order_of_rows_change_only_what_they_must(factor, seed):
    options = {"metric": "sum(spend)", "unit": "user", "date": "date", "horizon": 900}
    changed = VISITS.with_columns(pl.col("spend") * factor).sample(
        fraction=1, shuffle=True, seed=seed
    )
    pairs = zip(
        credo.monitor(changed, **options).days, credo.monitor(VISITS, **options).days, strict=True
    )
    for new, old in pairs:
        assert (new.decision, new.threshold) == (old.decision, pytest.approx(old.threshold))
        assert (new.lower, new.upper) == pytest.approx(
            (old.lower * factor, old.upper * factor), 1e-4
        )


def test_swapped_arms_with_the_other_direction_give_the_same_days():
    options = {**OF_TOTALS, "date": "date", "horizon": 10**5}
    usual, swapped = (
        credo.monitor(TOTALS, **options),
        credo.monitor(TOTALS, control="b", direction="lower", **options),
    )
    for one, other in zip(usual.days, swapped.days, strict=True):
        assert one.decision == other.decision
        assert (one.lower, one.upper, one.harm_at) == pytest.approx(
            (-other.upper, -other.lower, -other.harm_at), abs=3e-5
        )


def test_a_huge_value_on_the_last_day_leaves_the_earlier_days_as_they_were():
    is_whale = pl.int_range(pl.len()) == pl.col("date").arg_max()
    with_whale = UNITS.with_columns(revenue=pl.when(is_whale).then(1e14).otherwise("revenue"))
    found, expected = (
        credo.monitor(t, metric="revenue", date="date").days[:-1] for t in (with_whale, UNITS)
    )
    assert _figures(found) == pytest.approx(_figures(expected), nan_ok=True)
