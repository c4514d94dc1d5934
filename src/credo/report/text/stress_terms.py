"""The words and units in which a stress test's text, charts and sliders all speak."""

import math
from dataclasses import dataclass

from credo.core.families import NO_BIAS
from credo.core.rule import Rule
from credo.core.words import RATIO_NAMES, number
from credo.report.phrases import amount, estimate, exactly, spelled_out, with_unit
from credo.sensitivity.result import Stress


@dataclass(frozen=True)
class Units:
    """How effects and biases on one scale are shown. A bias in a ratio is a factor."""

    name: str  # of an effect, such as "lift" or "odds ratio"
    scale: str  # as `phrases.amount` and `style.tick_units` take it
    metric: str | None = None  # for a plain difference, whose numbers have no other unit

    @property
    def is_ratio(self) -> bool:
        return self.scale == "ratio"

    @property
    def full_name(self) -> str:
        return f"{self.name} in {self.metric}" if self.metric else self.name

    def effect(self, value: float, noise: float | None = None) -> str:
        """For a sentence, to the digits that matter beside `noise`."""
        return spelled_out(amount(value, self.scale, noise))

    def interval(self, median: float, lower: float, upper: float) -> str:
        return estimate(median, lower, upper, self.scale)

    def bias_cell(self, value: float, noise: float | None = None, sign: bool = True) -> str:
        """For a table or a slider. Without `noise`, to two significant digits."""
        if not self.is_ratio:
            return amount(value, self.scale, noise or 3 * abs(value), sign)
        factor = math.exp(min(value, 99))
        step = min(factor * noise, 3 * factor) if noise else 3 * min(abs(factor - 1), factor)
        return f"\N{MULTIPLICATION SIGN}{number(factor, step)}"

    def bias(self, value: float, noise: float | None = None, sign: bool = True) -> str:
        """For a sentence."""
        cell = self.bias_cell(value, noise, sign)
        return spelled_out(cell.replace("\N{MULTIPLICATION SIGN}", "a factor of "))

    def size(self, sd: float, noise: float | None = None) -> str:
        """A standard deviation, for a sentence."""
        return self.bias(sd, noise, sign=False)

    def effect_label(self, adjective: str) -> str:
        return with_unit(f"{adjective} {self.full_name}", self.scale)

    def bias_label(self, text: str) -> str:
        return f"{text} (factor)" if self.is_ratio else with_unit(text, self.scale)


def units_of(result: Stress, scale: str | None = None) -> Units:
    """Those of the result, or of a margin or a prior that was stated on another `scale`."""
    scale, kind = scale or result.scale, result.metric_kind
    if scale == "difference" and kind == "rate":
        return Units("difference", "points")
    if scale == "difference":
        return Units("difference", "difference", result.metric)
    if scale == "relative":
        return Units("lift", "relative")
    if scale == "log_odds":
        return Units("odds ratio", "ratio")
    if kind in RATIO_NAMES:
        return Units(RATIO_NAMES[kind], "ratio")
    if result.evidence.arms and scale == result.scale:
        return Units("lift", "log_ratio")
    return Units("risk ratio" if kind == "rate" else "ratio", "ratio")


def can_win(result: Stress) -> bool:
    """A secondary metric cannot, nor can a rise in what may well be something bad."""
    return result.is_deciding and result.has_direction


def win_word(result: Stress) -> str:
    """What to call a result that meets the rule."""
    if can_win(result):
        return "win"
    if result.rule.margin:
        return "pass"
    return "clear rise" if result.rule.sign > 0 else "clear fall"


def condition(result: Stress, rule: Rule) -> str:
    """Such as "the true lift is above -3%"."""
    units = units_of(result, rule.scale if rule.margin else None)
    if units.is_ratio:
        margin = f"{math.exp(min(rule.margin, 99)):.4g}"
    elif rule.margin:
        margin = exactly(rule.margin, units.scale)
    else:
        margin = "zero"
    return f"the true {units.name} is {rule.side} {margin}"


def has_bias(result: Stress) -> bool:
    return not result._model.bias.is_zero


def is_blocked(result: Stress) -> bool:
    return bool(result.checks or result.obstacles)


def blocked_title(result: Stress) -> str:
    """What a chart says in place of its finding, when no belief about the bias can give a win."""
    if result.checks:
        return "These figures cannot be trusted, because the analysis failed a check"
    if not result.obstacles:
        return ""
    reason = result.obstacles[0].rpartition(":")[0] or result.obstacles[0].removesuffix(".")
    return f"No belief about the bias gives a {win_word(result)}: {reason[0].lower()}{reason[1:]}"


def wins_with_bias(result: Stress) -> bool:
    """On the effect alone, whatever else may block it."""
    return result._model.passes(result._model.bias, result.effect.prob_success)


def wins_without_bias(result: Stress) -> bool:
    """On the effect alone, whatever else may block it."""
    return result._model.passes(NO_BIAS, result.prob_success_unbiased)


def decision(result: Stress, passes: bool) -> str:
    """For one belief, under which the effect `passes` the rule or does not."""
    if result.checks:
        return "Invalid"
    win = win_word(result)
    return win.capitalize() if passes and not result.obstacles else f"Not a {win}"


def left_out(result: Stress) -> dict[str, float]:
    """How far the estimate moves without each measured covariate, the largest move first."""
    covariates = result.robustness.covariates if result.robustness else {}
    moves = {
        name: each.estimate_without - result.evidence.estimate
        for name, each in covariates.items()
        if each.estimate_without is not None
    }
    return dict(sorted(moves.items(), key=lambda item: -abs(item[1])))
