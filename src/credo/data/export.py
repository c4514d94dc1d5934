"""What the user says about a table: which columns mean what, and what a row is."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from credo.core.errors import CredoError, fraction, one_of, several


@dataclass(frozen=True)
class Export:
    """The options on a table's rows, under the names that `analyze` gives them."""

    arm: str
    control: object
    metrics: Sequence[str]
    unit: str | None = None
    totals: str | None = None
    cumulative: bool = False
    frequency: str | None = None
    as_is: bool = False
    strata: Sequence[str] = ()
    by: str | None = None
    date: str | None = None
    covariates: Sequence[str] = ()
    categories: Sequence[str] = ()
    received: str | None = None
    missing: str | None = None
    cap: float | None = None
    guardrails: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.missing is not None:
            one_of("missing", self.missing, ("drop", "zero"))
        if self.cap is not None and fraction("cap", self.cap) < 0.5:
            raise CredoError(f"cap is a quantile such as 0.99; {self.cap:g} would cut most values.")
        if self.unit and self.totals:
            raise CredoError(
                f"`totals` says that the units are counted in {self.totals!r}, and `unit` that "
                f"they are the values of {self.unit!r}. If each {self.unit!r} was randomised, "
                f"leave out `totals` and write the metric as a ratio, such as orders/{self.totals}."
            )
        if self.frequency and (self.unit or self.totals):
            raise CredoError(
                "`frequency` says that a row stands for several identical units, so it cannot go "
                "with `unit` or `totals`. Keep the one that describes the rows."
            )

    @property
    def needs_units(self) -> list[str]:
        """The options in use that only rows of units can serve."""
        options = {
            "`unit`": self.unit,
            "`frequency`": self.frequency,
            "`covariate`": self.covariates,
            "`category`": self.categories,
            "`received`": self.received,
            "`cap`": self.cap,
        }
        return [flag for flag, value in options.items() if value]


def texts(given: object) -> tuple[str, ...]:
    """An option that takes one name or several."""
    return tuple(dict.fromkeys(map(str, several(given))))


def column_key(name: str, kind: str = "number") -> str:
    """A user's column under a name that is safe in every engine's queries."""
    return f"{kind}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:12]}"
