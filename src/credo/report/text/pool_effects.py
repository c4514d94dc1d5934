"""The units and the names in which a pooled history's effects are shown."""

from scipy.special import expit

from credo.core.distributions import Summary
from credo.core.numerics import Values
from credo.pooling.result import Pooling
from credo.report.phrases import estimate

_NAMES = {
    "relative": "lift",
    "log_ratio": "lift",
    "points": "difference",
    "difference": "difference",
    "smd": "standardised mean difference",
    "rate": "rate",
    None: "effect",
}


def effect_scale(result: Pooling) -> str | None:
    """As `phrases.amount` takes it. A programme speaks of lifts, and a meta-analysis of ratios."""
    if result.one_arm:
        return "rate"
    if result.scale == "log_odds":
        return "ratio"
    if result.scale == "log_ratio" and result.read_as == "meta-analysis":
        return "ratio"
    return "points" if result.is_rate and result.scale == "difference" else result.scale


def effect_name(result: Pooling) -> str:
    """Such as "lift" or "odds ratio"."""
    scale = effect_scale(result)
    if scale != "ratio":
        return _NAMES[scale]
    if result.scale == "log_odds":
        return "odds ratio"
    return result.ratio_name or ("risk ratio" if result.is_rate else "ratio")


def no_effect(result: Pooling) -> str:
    return "1" if effect_scale(result) == "ratio" else "zero"


def row_noun(result: Pooling) -> tuple[str, str]:
    """What one row of the history is called, and what several are."""
    if result.one_arm:
        return "arm", "arms"
    if result.experiments < len(result.studies):
        return "treatment", "treatments"
    return experiment_noun(result)


def experiment_noun(result: Pooling) -> tuple[str, str]:
    if result.one_arm:
        return "arm", "arms"
    is_research = result.read_as == "meta-analysis" and effect_name(result) != "lift"
    return ("study", "studies") if is_research else ("experiment", "experiments")


def likely_true_note(name: str) -> str:
    return (
        f"Part of any measurement is noise, so the likely true {name} is the measured one moved "
        "towards what is usual in this history. The noisier the measurement, the further it moves."
    )


def cell(summary: Summary, scale: str | None, sign: bool = True) -> str:
    return estimate(summary.median, summary.lower, summary.upper, scale, sign)


def shown(result: Pooling, value: Values) -> Values:
    """A value of the model in the units of `effect_scale`. Single arms are fitted as log odds."""
    return expit(value) if result.one_arm else value


def average(result: Pooling) -> tuple[float, float, float]:
    """The median of the mean effect, and the ends of its interval."""
    mean = result.mean
    return shown(result, mean.median), shown(result, mean.lower), shown(result, mean.upper)


def step_scale(result: Pooling) -> str | None:
    """That of a spread or a slope, which multiplies a ratio or the odds, and adds to the rest."""
    return "ratio" if result.one_arm else effect_scale(result)
