"""The posterior of a hazard ratio or a rate ratio. Its differences are the ratio less one."""

import numpy as np

from credo.core import scales
from credo.core.distributions import normals
from credo.core.evidence import LogRatio
from credo.core.numerics import Values
from credo.core.posterior.base import Posterior
from credo.core.priors import Priors
from credo.core.scales import Scale


class RatioPosterior(Posterior):
    def __init__(self, data: LogRatio, priors: Priors) -> None:
        """The priors must be on the log ratio."""
        self.logs = priors.effect.update(data.estimate, priors.bias.plus(normals(0.0, data.se)))

    @property
    def has_lift(self) -> bool:
        return True

    def beyond(self, value: Values, scale: Scale, sign: int = 1) -> Values:
        return self.logs.prob_beyond(scales.convert(np.asarray(value), scale, "log_ratio"), sign)

    def quantile(self, p: Values, scale: Scale) -> Values:
        found = self.logs.quantile(p)
        return scales.convert(np.where(np.abs(found) < 1e-9, 0.0, found), "log_ratio", scale)
