import numpy as np
from pytest import approx
from scipy import stats

from credo.core.numerics import crossings, gauss_rule, panels, solve


def test_solve_finds_far_roots_jumps_and_range_ends():
    assert solve(lambda x: np.arctan(x - np.array([1e9, -3.0])), 0.0, 1.0) == approx([1e9, -3])
    assert solve(lambda x: np.where(x < 0.3, -1.0, 1.0), 0.0, 1.0) == approx(0.3)
    assert solve(lambda x: x - 5, 0.0, 1.0, high=2) == 2


def test_crossings_finds_two_roots_inside_one_grid_step():
    roots = crossings(lambda x: (x - 0.43) ** 2 - 1e-6, np.linspace(0, 1, 11))
    assert roots == approx([0.429, 0.431])


def test_gauss_rule_matches_gauss_hermite():
    nodes, widths = panels(np.linspace(-12, 12, 40))
    found = gauss_rule(nodes, widths * stats.norm.pdf(nodes), 7)[0]
    assert found == approx(np.polynomial.hermite_e.hermegauss(7)[0], abs=1e-8)
