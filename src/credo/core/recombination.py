"""Replace many weighted nodes by a few of them that give the same averages."""

import numpy as np

from credo.core.numerics import Array


def _eliminated(features: Array, weights: Array) -> Array:
    """Other weights with the same sums of the features, most of them zero (Caratheodory)."""
    count = features.shape[1]
    # Moving the weights along any of these directions changes none of the sums.
    directions = np.linalg.qr(features, mode="complete")[0][:, count:].T
    while len(directions):
        move, directions = directions[0], directions[1:]
        room = np.where(move > 1e-14, weights / np.maximum(move, 1e-14), np.inf)
        gone = np.argmin(room)
        weights = np.maximum(weights - room[gone] * move, 0.0)
        directions = directions - np.outer(directions[:, gone] / move[gone], move)
        weights[gone] = directions[:, gone] = 0.0
    return weights


def recombined(features: Array, weights: Array) -> tuple[Array, Array]:
    """At most as many nodes as there are features, and weights that keep each feature's sum.

    `features` has a row for each node, and one of its columns must be constant. Nodes are
    eliminated in blocks, so that each round halves them.
    """
    nodes, count = np.arange(weights.size), features.shape[1]
    while nodes.size > count:
        blocks = np.arange(nodes.size) * min(2 * count, nodes.size) // nodes.size
        masses = np.bincount(blocks, weights)
        starts = np.searchsorted(blocks, np.arange(masses.size))
        means = np.add.reduceat(weights[:, None] * features[nodes], starts) / masses[:, None]
        weights = weights * (_eliminated(means, masses) / masses)[blocks]
        nodes, weights = nodes[weights > 0], weights[weights > 0]
    return nodes, weights


def polynomials(first: Array, second: Array, degree: int) -> Array:
    """A column for each polynomial of up to this total degree in those of the two that vary."""
    bases = [
        np.polynomial.chebyshev.chebvander(2 * (x - x.min()) / np.ptp(x) - 1, degree)
        if np.ptp(x)
        else np.ones((x.size, 1))
        for x in (first, second)
    ]
    powers = [
        (i, j)
        for i in range(bases[0].shape[1])
        for j in range(bases[1].shape[1])
        if i + j <= degree
    ]
    return np.column_stack([bases[0][:, i] * bases[1][:, j] for i, j in powers])
