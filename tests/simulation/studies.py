"""Small studies, in a module that worker processes can import."""

import numpy as np
import pymc as pm

from credo import models


def normal(effect):
    return lambda n: models.two_arm_normal(n, sd=4, effect=effect, baseline="normal(0, 100)")


NORMAL = {
    "design": normal("normal(0.4, 0.5)"),
    "analysis": normal("normal(0, 1)"),
    "observed": ["control", "treatment"],
    "effect": "effect",
}
SES = np.array([15, 10, 16, 11, 9, 11, 10, 18.0])


def funnel(n):
    """Eight schools, centred: its density has no peak, and NUTS diverges in its neck."""
    with pm.Model() as model:
        schools = pm.Normal("schools", pm.Normal("mean", 5, 10), pm.HalfNormal("tau", 10), shape=8)
        pm.Normal("estimate", schools, SES)
    return model
