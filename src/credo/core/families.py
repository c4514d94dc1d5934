"""The named distributions that users write."""

import numpy as np
from scipy.special import ndtr, ndtri

from credo.core.distributions import FLAT_SD, LOG_ROOT_2PI, BetaMixture, Distribution, NormalMixture
from credo.core.errors import CredoError, finite, fraction, positive
from credo.core.numerics import Values, normalised


class Normal(NormalMixture):
    """A normal distribution, written `normal(mean, sd)` in text.

    Parameters
    ----------
    mean
        Its centre.
    sd
        Its standard deviation. An sd of 0 makes it a single value.

    Examples
    --------
    >>> print(f"{credo.Normal(0.4, 0.5).prob_beyond(0):.1%}")
    78.8%
    """

    def __init__(self, mean: float, sd: float) -> None:
        if finite("A normal's sd", sd) < 0:
            raise CredoError(f"A normal's sd cannot be negative, and it is {sd:g}.")
        super().__init__(1.0, finite("A normal's mean", mean), sd)


class Flat(NormalMixture):
    """The prior that holds no opinion, so that the data alone decide. In text it is `flat`.

    Examples
    --------
    >>> credo.stress(estimate=0.8, se=0.1, prior=credo.Flat()).effect.mean
    0.8
    """

    def __init__(self) -> None:
        super().__init__(1.0, 0.0, FLAT_SD)
        self._define(text="flat")


def t_log_weights(df: Values, log_ratio: Values) -> Values:
    """A Student-t is a mixture of normals: its log weight at a log of sd / scale, unnormalised."""
    return df / 2 * (1 - 2 * log_ratio - np.exp(np.minimum(-2 * log_ratio, 600)))


class StudentT(NormalMixture):
    """A Student-t distribution, written `t(df, location, scale)` in text.

    Its heavy tails allow for the occasional large effect. It is held as a mixture of normals.

    Parameters
    ----------
    df
        The degrees of freedom, 1 or more. Fewer give heavier tails.
    location
        Its centre.
    scale
        Its width, which is less than its standard deviation.

    Examples
    --------
    >>> print(f"{credo.StudentT(3, 0, 1).quantile(0.975):.2f}")
    3.18
    """

    def __init__(self, df: float, location: float, scale: float) -> None:
        if positive("A t's df", df) < 1:
            raise CredoError(f"A t's df must be 1 or more, not {df:g}: t(df, location, scale).")
        step = min(0.25, 0.5 / np.sqrt(df))
        log_ratios = np.arange(-16, min(200, round(max(12, 22 / df) / step))) * step
        log_weights = t_log_weights(df, log_ratios)
        keep = (log_weights > -30) | ((log_ratios > 0) & (log_weights > -300))
        sds = positive("A t's scale", scale) * np.exp(log_ratios[keep])
        super().__init__(normalised(log_weights[keep])[0], finite("A t's location", location), sds)
        self._define(text=f"t({df:g}, {location:g}, {scale:g})")


class Beta(BetaMixture):
    """A beta distribution for a rate, written `beta(a, b)` or `beta(mean=0.1, n=200)` in text.

    Parameters
    ----------
    a
        The first shape, which acts as a count of events.
    b
        The second shape, which acts as a count of units without the event.
    mean
        The expected rate. Give it with `n`, in place of the shapes.
    n
        How many units of data the belief is worth.

    Examples
    --------
    >>> credo.Beta(mean=0.1, n=200) == credo.Beta(20, 180)
    True
    """

    def __init__(
        self,
        a: float | None = None,
        b: float | None = None,
        *,
        mean: float | None = None,
        n: float | None = None,
    ) -> None:
        if mean is not None and n is not None and a is None and b is None:
            a = fraction("A beta's mean", mean) * positive("A beta's n", n)
            b = n - a
        elif a is None or b is None or mean is not None or n is not None:
            raise CredoError("Write a beta as beta(a, b) or as beta(mean=0.1, n=200).")
        super().__init__(1.0, positive("A beta's a", a), positive("A beta's b", b))


class HalfNormal(Distribution):
    """The size of a normal that is centred on zero, written `halfnormal(scale)` in text.

    It suits a belief about a spread, such as how much effects differ between experiments.

    Parameters
    ----------
    scale
        The standard deviation of that normal.

    Examples
    --------
    >>> print(f"{credo.HalfNormal(1).quantile(0.95):.2f}")
    1.96
    """

    width: float

    def __init__(self, scale: float) -> None:
        self._define(width=positive("A halfnormal's scale", scale), text=f"halfnormal({scale:.4g})")

    @property
    def parameters(self) -> tuple[Values, ...]:
        return (self.width,)

    @property
    def mean(self) -> Values:
        return self.width * np.sqrt(2 / np.pi)

    @property
    def sd(self) -> Values:
        return self.width * np.sqrt(1 - 2 / np.pi)

    def logpdf(self, x: Values) -> Values:
        density = np.log(2 / self.width) - LOG_ROOT_2PI - 0.5 * (x / self.width) ** 2
        return np.where(x < 0, -np.inf, density)

    def cdf(self, x: Values) -> Values:
        return 2 * ndtr(np.maximum(x, 0) / self.width) - 1

    def quantile(self, p: Values) -> Values:
        return self.width * ndtri((1 + np.asarray(p)) / 2)


JEFFREYS = Beta(0.5, 0.5)
FLAT = Flat()
NO_BIAS = Normal(0.0, 0.0)
