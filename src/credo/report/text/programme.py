"""What a programme's winners delivered, and where to set its threshold, in words."""

from credo.core.words import number, plural, threshold_text
from credo.pooling.programme import Impact, Threshold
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
    helpful = [each for each in impact.largest[:3] if result.rule.sign * each.true > 0]
    most = ", ".join(f"{each.study} ({amount(each.true, scale)})" for each in helpful)
    return [
        f"{_who(impact)} gave {what} of {amount(true.median, scale, width)} "
        f"({interval_name(result.level)} {span(true.lower, true.upper, scale)}), against "
        f"{amount(naive, scale, width)} as measured. That is for the test period, and effects "
        "often "
        "fade afterwards." + f" Most came from {most}." * bool(most and impact.experiments > 1)
    ]


def _gain(result: Pooling, row: Threshold) -> str:
    """As a change in the metric, so that it has the sign of the effects."""
    return amount(result.rule.sign * row.gain + 0.0, gain_scale(result))


def _best(result: Pooling) -> list[tuple[float, Threshold]]:
    """Each threshold that gains most at some cost of a launch, with the least such cost."""
    return [(each.best_for_costs[0], each) for each in result.thresholds if each.best_for_costs]


def example_cost(result: Pooling) -> float:
    """A cost at which another threshold takes over, or 0 if there is none."""
    best = _best(result)
    return best[len(best) // 2][0] if best else 0.0


def threshold_finding(result: Pooling) -> list[str]:
    """The threshold that gains most, and then how a cost changes that."""
    if not (best := _best(result)):
        return ["No threshold would have gained anything"]
    scale, free = gain_scale(result), best[0][1]
    or_less = " or less" * (sum(each.ships == free.ships for each in result.thresholds) > 1)
    first = (
        f"A threshold of {threshold_text(free.threshold)}{or_less} would have gained most: "
        f"{_gain(result, free)} from {plural(free.ships, 'launch', 'launches')}"
    )
    if not (cost := example_cost(result)):
        return [first, "No cost for each launch would make a stricter one better"]
    return [
        first,
        f"A cost for each launch raises it, to {threshold_text(dict(best)[cost].threshold)} once "
        f"that cost is worth a change of {amount(cost, scale, sign=False)} in the metric",
    ]


def threshold_table(result: Pooling) -> Table:
    scale = gain_scale(result)

    def costs(ends: tuple[float, float] | None) -> str:
        return " to ".join(amount(end, scale, sign=False) for end in ends or ())

    rows = [
        [
            threshold_text(each.threshold),
            f"{each.ships:,}",
            _gain(result, each),
            number(each.harmful, 3),
            costs(each.best_for_costs),
        ]
        for each in result.thresholds
    ]
    columns = ["threshold", "would ship", "expected gain", "harmful", "best if a launch costs"]
    note = (
        "Gain is the expected true change from all that would ship, and harmful is how many "
        "of them are expected to do harm. Costs are in the same units as the gain."
    )
    return Table("What other thresholds would have done", columns, rows, 1, note)
