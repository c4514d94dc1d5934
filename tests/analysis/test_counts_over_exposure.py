"""Negative binomial rates. The outside values are from glm.nb of MASS 7.3.66, on `patients()`."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credo
from tests.support import patients, versus

RATE = "rate(count, years):lower"


def fitted(table, **options):
    found = versus(credo.analyze(table, metric=RATE, split=[3, 2], **options))
    return found.evidence.estimate, found.evidence.se, found.dispersion


@pytest.mark.parametrize(
    ("strata", "expected"),
    [(None, [-0.74995336, 0.21596445, 1.1437021]), ("site", [-0.72928498, 0.20676128, 0.97272434])],
)
def test_the_fit_is_that_of_mass(strata, expected):
    assert fitted(patients(), strata=strata) == pytest.approx(expected, rel=1e-5)


@given(st.sampled_from([12.0, 365.25, 1e-3]), st.integers(0, 99))
def test_units_and_order_change_nothing(factor, seed):
    table = patients().with_columns(pl.col("years") * factor)
    shuffled = table.sample(fraction=1, shuffle=True, seed=seed)
    assert fitted(shuffled) == pytest.approx(fitted(patients()), rel=1e-6)


def test_a_patients_rows_add_up():
    whole = patients().with_row_index("id").with_columns(pl.col("years") / 2)
    table = pl.concat([whole, whole.with_columns(count=0.0)])
    assert fitted(table, unit="id") == pytest.approx(fitted(patients()))


@pytest.mark.parametrize(("treated", "added"), [(1, 0), (0, 0.5)])
def test_counts_that_vary_little_are_poisson(treated, added):
    table = {"arm": ["control"] * 30 + ["treatment"] * 20, "years": [2] * 50}
    events = np.array([60, 20 * treated]) + added
    expected = np.log(events[1] / 20 / (events[0] / 30)), np.sqrt((1 / events).sum()), 0
    assert fitted(table | {"count": [2] * 30 + [treated] * 20}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"count": pl.col("years")}, "not a count"), ({"years": pl.lit(0)}, "no time in which")],
)
def test_refusals(changes, cause):
    with pytest.raises(credo.CredoError, match=cause):
        fitted(patients().with_columns(**changes))


def test_a_count_that_sounds_bad_must_be_given_its_direction():
    with pytest.raises(credo.CredoError, match=":lower"):
        credo.analyze(patients().rename({"count": "infections"}), metric="rate(infections, years)")
