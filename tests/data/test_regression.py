import numpy as np
import polars as pl
import pytest

from credo.data.export import export_from
from credo.data.reading import Dialect
from credo.data.regression import regress


def test_each_of_many_covariates_is_left_out_as_a_new_fit_would():
    rng = np.random.default_rng(0)
    treated, covariates = rng.integers(0, 2, 200), rng.normal(size=(200, 14))
    covariates[:, 13] = covariates[:, 11] + covariates[:, 12]
    outcome = treated + covariates.sum(axis=1) + rng.normal(size=200)
    columns = {f"c{at}": values for at, values in enumerate(covariates.T)}
    table = pl.DataFrame({"arm": np.where(treated, "b", "a"), "y": outcome, **columns})
    export = export_from({"covariate": list(columns)}, "arm", "a", ["y"])
    found = regress([table], export, Dialect(), None)

    def effect(others):
        return np.linalg.lstsq(np.column_stack([treated, np.ones(200), others]), outcome)[0][0]

    assert found.estimate == pytest.approx(effect(covariates))
    without = [effect(np.delete(covariates, at, axis=1)) for at in range(14)]
    assert [each.estimate_without for each in found.covariates.values()] == pytest.approx(without)
