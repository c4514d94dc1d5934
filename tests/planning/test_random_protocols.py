"""Random protocols ship as often as their plans say."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

from tests.random_protocols import random_protocol, random_trial, scored

RUNS = 25


@pytest.mark.slow
@pytest.mark.parametrize(("protocol", "count"), [(random_protocol, 200), (random_trial, 90)])
def test_every_forecast_is_within_simulation_error(protocol, count):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        scores = np.array(list(pool.map(scored, range(count), [RUNS] * count, [protocol] * count)))
    assert np.flatnonzero(np.abs(scores) > 3.5).tolist() == []
    # Together they show an error that is too small for any one of them to show.
    assert abs(scores.mean()) < 3 / np.sqrt(count)
    assert np.mean(scores**2) < 1 + 3 * np.sqrt(2 / count)
