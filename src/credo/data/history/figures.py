"""The numbers in one row of a history, as evidence."""

import math

from scipy.special import gammaln

from credo.core import scales
from credo.core.errors import CredoError, finite, positive, whole
from credo.core.evidence import SCORE_95, Counts, Evidence, Means, arm_counts
from credo.core.scales import Scale
from credo.data.history.columns import ARMS
from credo.data.queries import Row

_CLEAR_OF_ZERO = 4  # standard errors of a control's mean, for a lift on it to mean something


def _each_arm(row: Row, *parts: str) -> list[float]:
    """The control's value and the treatment's, from the first of the parts that both have."""
    for part in parts:
        control = row.get("control_" + part)
        if control is not None and (treatment := row.get("treatment_" + part)) is not None:
            return [control, treatment]
    return []


def sizes_in(row: Row) -> tuple[float, float] | None:
    sizes = _each_arm(row, "n")
    if not sizes and (non_events := _each_arm(row, "non_events")):
        sizes = [yes + no for yes, no in zip(_each_arm(row, "events"), non_events, strict=False)]
    return (sizes[0], sizes[1]) if sizes and min(sizes) > 0 else None


def is_rate(row: Row) -> bool:
    return bool(_each_arm(row, "events"))


def recorded(row: Row, arm: str) -> tuple[float, ...]:
    """An arm's size, and its events or else its mean, before any adjustment."""
    sizes, values = sizes_in(row), _each_arm(row, "events", "mean")
    return (sizes[ARMS.index(arm)], values[ARMS.index(arm)]) if sizes and values else ()


def arms_in(row: Row) -> Counts | Means | None:
    sizes, events = _each_arm(row, "n") or sizes_in(row), _each_arm(row, "events")
    values, ses = _each_arm(row, "adjusted", "mean"), _each_arm(row, "se")
    if events and sizes and not (values and ses):
        pairs = zip(ARMS, events, sizes, strict=True)
        return Counts(*(count for arm, *pair in pairs for count in arm_counts(arm, pair)))
    if not ses and sizes:
        ses = [
            positive(f"Its {arm}_sd", sd) / math.sqrt(whole(f"Its {arm}_n", n, 2))
            for arm, sd, n in zip(ARMS, _each_arm(row, "sd"), sizes, strict=False)
        ]
    if not (values and ses):
        return None
    control, treatment = (finite("An arm's mean", value) for value in values)
    return Means(control, ses[0], treatment, ses[1], row.get("shared_se") or 0.0)


def baseline_in(row: Row, arms: Counts | Means | None) -> float | None:
    if isinstance(arms, Counts):
        return float((arms.control_events or 0.5) / arms.control_n)
    return row.get("control_mean") if arms is None else float(arms.control)


def has_lift(arms: Counts | Means | None, is_rate: bool) -> bool:
    if not isinstance(arms, Means):
        return arms is not None
    least_control = 0.0 if is_rate else _CLEAR_OF_ZERO * arms.control_se
    return bool(arms.treatment > 0 and arms.control > least_control)


def estimate_in(row: Row, scale: Scale) -> Evidence | None:
    """The row's own estimate, which is on this scale."""
    lower, upper = row.get("lower"), row.get("upper")
    ends = None if lower is None or upper is None else (lower, upper)
    if row.get("ratio") is not None and ends:
        if not 0 < ends[0] <= row["ratio"] <= ends[1] or ends[0] == ends[1]:
            raise CredoError(
                f"Its ratio is {row['ratio']:g}, with an interval from {lower:g} to {upper:g}. A "
                "ratio must lie inside its interval, and all three numbers must be above 0. "
                "Correct the row or, if the numbers are logarithms, name the column estimate."
            )
        return Evidence.from_ratio(row["ratio"], ends, scale)
    if row.get("estimate") is None:
        return None
    estimate = finite("Its estimate", row["estimate"])
    if row.get("se") is not None:
        return Evidence(estimate, positive("Its standard error (se)", row["se"]), scale)
    if row.get("variance") is not None:
        return Evidence(estimate, math.sqrt(positive("Its variance", row["variance"])), scale)
    if ends and not (ends[0] <= estimate <= ends[1] and ends[0] < ends[1]):
        raise CredoError(
            f"Its estimate, {estimate:g}, is not inside its interval of {lower:g} to {upper:g}. "
            "Correct the row."
        )
    return Evidence(estimate, (ends[1] - ends[0]) / 2 / SCORE_95, scale) if ends else None


def evidence_in(
    row: Row, arms: Counts | Means | None, stated: Evidence | None, scale: Scale
) -> Evidence:
    """An estimate that differs from the arms' own has been adjusted, and the arms follow it."""
    if arms is None:
        assert stated is not None
        return stated.on(scale, row.get("control_mean"))
    own = Evidence.of(arms, stated.scale if stated else scale)
    if stated is None or _agree(own, stated, 1e-3):
        return own.on(scale)
    return own.adjusted_to(stated).on(scale)


def _agree(own: Evidence, stated: Evidence, tolerance: float) -> bool:
    return max(abs(own.estimate - stated.estimate), abs(own.se - stated.se)) <= tolerance * own.se


def follows_from(row: Row, arms: Counts | Means, stated: Evidence, scale: str) -> bool:
    """Whether a published estimate is what the arms give on this scale, but for rounding."""
    try:
        own = (
            standardised(row, arms)
            if scale == "smd"
            else Evidence.of(arms, scales.scale_in_use(scale))
        )
    except CredoError:  # the arms have no effect on that scale
        return False
    return _agree(own, stated, 0.03)


def sd_in(row: Row) -> float | None:
    """The arms' pooled sd."""
    sds, sizes = _each_arm(row, "sd"), sizes_in(row)
    if not (sds and sizes) or is_rate(row):
        return None
    control, treatment = (max(n - 1, 1) for n in sizes)
    return math.sqrt((control * sds[0] ** 2 + treatment * sds[1] ** 2) / (control + treatment))


def standardised(row: Row, arms: Counts | Means | None) -> Evidence:
    """Hedges' g, with its exact correction and its large-sample variance (Hedges 1981)."""
    sd, sizes = sd_in(row), sizes_in(row)
    if not (isinstance(arms, Means) and sd and sizes):
        raise CredoError(
            "A standardised mean difference needs each arm's mean, standard deviation (sd) and "
            "size (n). Add those columns, or choose another `scale`."
        )
    half = sum(sizes) / 2 - 1
    effect = math.exp(gammaln(half) - gammaln(half - 0.5)) / math.sqrt(half)
    effect *= (arms.treatment - arms.control) / sd
    is_adjusted = bool(_each_arm(row, "adjusted"))
    noise = (arms.contrast_se(1.0) / sd) ** 2 if is_adjusted else 1 / sizes[0] + 1 / sizes[1]
    return Evidence(effect, math.sqrt(noise + effect**2 / 2 / sum(sizes)))
