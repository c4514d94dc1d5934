"""The rule and priors of a saved plan, at one of its looks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from credo.core.beliefs import ANALYSIS_PRIORS
from credo.core.distributions import Distribution
from credo.core.errors import CredoError, listed, whole
from credo.core.result import Check
from credo.core.rule import Rule
from credo.core.scales import Scale, scale_in_use
from credo.core.storage import from_record, intact, read_stored

_LEEWAY = 1.25  # the ratio of actual to planned size that passes without a warning


@dataclass(frozen=True)
class Look:
    """Where an analysis stands in its plan, and what the plan says to do now."""

    number: int
    of: int
    planned_n: int
    relevant: Rule | None
    futility: Rule | None
    action: Literal["stop", "continue"] = "stop"

    def acted_on(self, settled: bool) -> "Look":
        """The plan goes on unless the question is settled or this look is the last."""
        return replace(self, action="stop" if settled or self.number == self.of else "continue")


@dataclass(frozen=True)
class SavedPlan:
    rule: Rule
    scale: Scale
    priors: Mapping[str, Distribution]
    treatments: int
    control_ratio: float
    look: Look
    thresholds: dict[int, float]  # at this look, by each size that was planned for it
    fixes_size: bool
    has_covariate: bool

    def split(self, arms: Sequence[str]) -> list[float]:
        if len(arms) - 1 < self.treatments:
            raise CredoError(
                f"The plan has {self.treatments} treatments, and the data only {listed(arms[1:])}. "
                "Check the export or, if an arm was dropped on purpose, give `split` for the rest."
            )
        return [self.control_ratio] + [1.0] * (len(arms) - 1)

    def at(self, n: int, treatments: int, adjusted: bool) -> tuple[Rule, Look, dict[str, Check]]:
        """For the planned size that is nearest to the data's."""
        if treatments > self.treatments:
            raise CredoError(
                f"The plan's threshold is for {self.treatments} treatment(s), and the data hold "
                f"{treatments}. Plan again with `treatments` {treatments}."
            )
        planned = min(self.thresholds, key=lambda size: abs(math.log(size / n)))
        check = Check("pass", f"The size fits the plan's {planned:,} units an arm.")
        if not 1 / _LEEWAY <= n / planned <= _LEEWAY:
            advice = (
                "check `look`, or plan again" if self.look.of > 1 else "say why the size changed"
            )
            check = Check(
                "warn",
                f"The plan has {planned:,} units an arm at this point, and the data {n:,}. Its "
                f"error rates hold only near the planned size: {advice}.",
            )
        rule = replace(self.rule, threshold=self.thresholds[planned])
        checks = {"planned_size": check} if self.fixes_size else {}
        if self.has_covariate and not adjusted:
            checks["planned_covariate"] = Check(
                "warn",
                "The plan counts on a covariate, and without one the chance of success is lower "
                "than it says. Name that column with `covariate`.",
            )
        return rule, replace(self.look, planned_n=planned), checks


def _rule(record: Mapping[str, Any] | None) -> Rule | None:
    return None if record is None else Rule(**record)


def read_plan(source: object, look: object) -> SavedPlan:
    stored = read_stored(source, "plan")
    with intact(source):
        asked, solved = set(stored["inputs"]), list(filter(None, [stored["at_sample_size"]]))
        points = solved if solved and "n" not in asked else stored["curve"] + solved
        looks = len(points[0]["looks"])
        if look is None and looks > 1:
            raise CredoError(f"The plan has {looks} looks. Say which this is with `look`.")
        number = whole("look", 1 if look is None else look, 1, looks)
        if "bias" in stored["priors"]:
            raise CredoError(
                "The plan allows for a bias, which analyze does not. Analyse without `plan`, "
                "then give the result and that `bias` to stress."
            )
        seen = [point["looks"][number - 1] for point in points]
        names = set(ANALYSIS_PRIORS) & set(stored["priors"])
        return SavedPlan(
            Rule(**stored["rule"]),
            scale_in_use(stored["scale"]),
            {name: from_record(stored["priors"][name]) for name in names},
            stored["treatments"],
            stored["inputs"]["control_ratio"],
            Look(number, looks, 0, _rule(stored["relevant"]), _rule(stored["futility"])),
            {each["n"]: each["threshold"] for each in seen},
            bool(solved or {"n", "alpha"} & asked or looks > 1),
            bool(stored["inputs"].get("variance_removed")),
        )
