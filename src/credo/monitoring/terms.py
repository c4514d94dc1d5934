"""The rule that `monitor` applies, from its options or from a plan."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from credo.analysis.planned import SavedPlan
from credo.core.daily_rule import HARM, PREDICTIVE_FUTILITY, DailyRule, checked_futility
from credo.core.decision import DecisionRule
from credo.core.errors import CredoError, listed, whole
from credo.core.evidence import MOST_UNITS
from credo.core.protocol import Protocol
from credo.core.result import Check
from credo.core.rule import Rule
from credo.core.spending import Spending
from credo.core.words import plural


class DailyOptions(NamedTuple):
    """The options that `monitor` was given on its daily rule."""

    horizon: int | None
    boundary: Spending | None
    min_days: int | None
    predictive_futility: float | None
    harm: float | None


@dataclass(frozen=True)
class Terms:
    """The thresholds of `rule` are those of a single analysis. The days share their error rates."""

    rule: DecisionRule
    daily: DailyRule
    horizon: int | None
    predictive_futility: float

    @property
    def alpha(self) -> float:
        """One treatment's false positive rate."""
        return round(1 - self.rule.success.threshold, 14)


def _planned_horizon(saved: SavedPlan) -> int:
    if len(saved.thresholds) > 1:
        raise CredoError(
            f"The plan compares several sample sizes ({listed(saved.thresholds)}), so it does not "
            "say where the test ends. Give the one that the test will reach as `horizon`."
        )
    return next(iter(saved.thresholds))


def planned_rule(protocol: Protocol) -> DecisionRule:
    """Without what the plan added to its thresholds for its own looks."""
    protocol.refuse_unless_monitorable()
    rule = protocol.with_threshold(1 - protocol.false_win_rate).rule
    return replace(rule, safety=1 - (1 - rule.breach) / protocol.treatments)


def terms_of(
    rule: DecisionRule,
    guardrails: Mapping[str, Rule],
    saved: SavedPlan | None,
    options: DailyOptions,
) -> Terms:
    """An option that is given takes the place of the plan's."""
    horizon, boundary, min_days, predictive_futility, harm = options
    daily, least_chance = DailyRule(), PREDICTIVE_FUTILITY
    if saved:
        protocol = saved.protocol
        daily = protocol.daily or DailyRule(protocol.looks.spending or daily.boundary)
        if protocol.daily or protocol.predictive_futility or rule.futility:
            least_chance = protocol.predictive_futility
        horizon = _planned_horizon(saved) if horizon is None else horizon
    if horizon is None and (boundary or predictive_futility):
        raise CredoError(
            f"`{'boundary' if boundary else 'predictive_futility'}` is for a test with an end, and "
            "this test has none. Give the largest sample size that each treatment will reach as "
            "`horizon`, or give `plan`."
        )
    if harm is not None or not rule.harm:
        rule = rule.with_harm(HARM if harm is None else harm)
    stated = [each.threshold for each in guardrails.values() if not each.adjustable]
    chance = checked_futility(least_chance if predictive_futility is None else predictive_futility)
    return Terms(
        replace(rule, safety=max([rule.safety, *stated])),
        DailyRule(boundary or daily.boundary, daily.min_days if min_days is None else min_days),
        None if horizon is None else whole("horizon", horizon, 1, MOST_UNITS),
        0.0 if horizon is None else chance,
    )


def changes_to_plan(saved: SavedPlan | None, terms: Terms) -> dict[str, Check]:
    if saved is None:
        return {}
    is_resized = len(saved.thresholds) == 1 and terms.horizon not in saved.thresholds
    if not (is_resized or saved.protocol.daily not in (None, terms.daily)):
        return {}
    changed = "horizon" if is_resized else "boundary or the minimum number of days"
    message = (
        f"The {changed} differs from that in the plan. The false positive rate holds only if this "
        "change was decided before anyone saw the results."
    )
    return {"planned_rule": Check("warn", message)}


def about_plan(saved: SavedPlan | None) -> list[str]:
    if not saved or saved.protocol.daily:
        return []
    analyses = plural(saved.protocol.looks.count, "analysis", "analyses")
    return [
        f"The plan was made for {analyses}, and its false positive rate is spread over daily looks "
        "instead. The chance that the test declares a win is therefore a little lower than the "
        "plan says, and the test is usually shorter."
    ]
