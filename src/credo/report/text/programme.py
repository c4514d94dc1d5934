"""What a programme's winners delivered, and where to set its threshold, in words."""

from credo.core.words import number, plural, threshold_text
from credo.pooling.programme import Impact
from credo.pooling.result import Pooling
from credo.report.document import Table
from credo.report.phrases import SCALE_NAMES, amount, interval_name, span


def is_programme(result: Pooling) -> bool:
    """Whether the history reads as launches, and not as trials of one treatment or as A/A tests."""
    impact = result.impact
    if impact is None or len(result.studies) < 3:
        return False
    is_of_lifts = result.scale in ("relative", "log_ratio") and not result.is_published
    return bool(is_of_lifts or impact.recorded or result.metric or result.backtest)


def effect_scale(result: Pooling) -> str | None:
    if result.one_arm:
        return "rate"
    return "points" if result.is_rate and result.scale == "difference" else result.scale


def gain_scale(result: Pooling) -> str | None:
    return "relative" if result.impact and result.impact.lift else effect_scale(result)


def _who(impact: Impact) -> str:
    passed = impact.experiments - impact.recorded
    if not passed:
        return f"The {plural(impact.recorded, 'experiment')} that shipped"
    if not impact.recorded:
        return f"If shipped, the {plural(passed, 'experiment')} that passed the rule"
    return f"The {impact.recorded:,} that shipped and the {passed:,} more that passed the rule"


def impact_lines(result: Pooling, impact: Impact) -> list[str]:
    if not impact.experiments:
        return ["No experiment shipped or passed the rule, so none delivered anything."]
    scale, true = gain_scale(result), impact.lift or impact.total
    naive = impact.naive_total if impact.naive_lift is None else impact.naive_lift
    width = true.upper - true.lower
    unit = "" if scale in ("relative", "points") else f" ({SCALE_NAMES[scale]})"
    what = "a compounded true lift" if impact.lift else f"a total true effect{unit}"
    most = ", ".join(f"{each.study} ({amount(each.true, scale)})" for each in impact.largest[:3])
    return [
        f"{_who(impact)} gave {what} of {amount(true.median, scale, width)} "
        f"({interval_name(result.level)} {span(true.lower, true.upper, scale)}), against "
        f"{amount(naive, scale, width)} as measured. That is for the test period, and effects "
        "often "
        "fade afterwards." + f" Most came from {most}." * (impact.experiments > 1)
    ]


def threshold_finding(result: Pooling) -> list[str]:
    """The threshold that gains most, and then how a cost changes that."""
    best = sorted(
        ((each.best_for_costs, each) for each in result.thresholds if each.best_for_costs),
        key=lambda pair: pair[0],
    )
    if not best:
        return ["No threshold would have gained anything"]
    scale, (costs, free) = gain_scale(result), best[0]
    or_less = " or less" * (sum(each.ships == free.ships for each in result.thresholds) > 1)
    first = (
        f"A threshold of {threshold_text(free.threshold)}{or_less} would have gained most: "
        f"{amount(free.gain, scale)} from {plural(free.ships, 'launch', 'launches')}"
    )
    if len(best) == 1:
        return [first, f"That holds until a launch costs {amount(costs[1], scale, sign=False)}"]
    costs, strict = best[min(len(best) - 1, (len(best) + 1) // 2)]
    return [
        first,
        f"A cost for each launch raises it, to {threshold_text(strict.threshold)} once that cost "
        f"is worth {amount(costs[0], scale, sign=False)} of the metric",
    ]


def threshold_table(result: Pooling) -> Table:
    scale = gain_scale(result)

    def costs(ends: tuple[float, float] | None) -> str:
        return " to ".join(amount(end, scale, sign=False) for end in ends or ())

    rows = [
        [
            threshold_text(each.threshold),
            f"{each.ships:,}",
            amount(each.gain, scale),
            number(each.harmful, 3),
            costs(each.best_for_costs),
        ]
        for each in result.thresholds
    ]
    columns = ["threshold", "would ship", "expected gain", "harmful", "best if a launch costs"]
    note = (
        "Gain is the expected true improvement from all that would ship, and harmful is how many "
        "of them are expected to do harm. Costs are in the same units as the gain."
    )
    return Table("What other thresholds would have done", columns, rows, 1, note)
