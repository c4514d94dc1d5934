"""What a programme's winners delivered, and where to set its threshold, in words."""

from dataclasses import dataclass
from statistics import median

from credo.core.result import Interval
from credo.core.words import plural, threshold_text
from credo.pooling.programme import Impact, Threshold
from credo.pooling.result import Pooling
from credo.report.document import Table
from credo.report.phrases import amount, ends, exactly, interval_name, spelled_out, with_interval
from credo.report.text.pool_effects import (
    effect_name,
    effect_scale,
    likely_true_note,
    no_effect,
    row_noun,
)

_FEWEST_FOR_TOTALS, _FEWEST_FOR_THRESHOLDS = 3, 20
_READABLE_LIFTS = -0.9, 10.0  # hundreds of winners compound to a total that means nothing
_ROUGH = 3  # a headline needs fewer digits than a table
MOST_WINNERS = 20


def is_programme(result: Pooling) -> bool:
    """Whether the report leads with the winners."""
    return result.read_as == "programme" and len(result.studies) >= _FEWEST_FOR_TOTALS


def can_advise_on_thresholds(result: Pooling) -> bool:
    return is_programme(result) and result.experiments >= _FEWEST_FOR_THRESHOLDS


def gain_scale(result: Pooling) -> str | None:
    return "relative" if result.impact and result.impact.lift else effect_scale(result)


def gain_name(result: Pooling) -> str:
    return "lift" if gain_scale(result) == "relative" else effect_name(result)


def _is_readable(lift: float) -> bool:
    least, most = _READABLE_LIFTS
    return least < lift < most


@dataclass(frozen=True)
class Delivered:
    """The winners' total, or their average where the total is too large to read."""

    true: Interval
    measured: float
    is_average: bool

    @classmethod
    def of(cls, impact: Impact) -> "Delivered":
        if len(impact.winners) == 1:  # so that the headline and the table agree to the last digit
            (only,) = impact.winners
            return cls(Interval(only.true, only.lower, only.upper), only.measured, False)
        if impact.lift is None or impact.naive_lift is None:
            return cls(impact.total, impact.naive_total, False)
        if _is_readable(impact.lift.median):
            return cls(impact.lift, impact.naive_lift, False)
        return cls(impact.average, impact.naive_average, True)


def _who(impact: Impact) -> str:
    count = len(impact.winners)
    if all(each.won for each in impact.winners):
        kind = "winner"
    elif impact.recorded == impact.experiments:
        kind = "shipped change"
    else:
        kind = "shipped or winning change"
    return f"one {kind}" if count == 1 else plural(count, kind)


def delivered_finding(result: Pooling, impact: Impact, has_interval: bool = False) -> str:
    """One sentence, without its full stop, for a headline or a chart's title."""
    history = plural(result.experiments, "past experiment")
    if not impact.winners:
        return f"None of the {history} counts as a winner"
    delivered, scale = Delivered.of(impact), gain_scale(result)
    true = delivered.true
    width = _ROUGH * (true.upper - true.lower)
    if has_interval:
        size = with_interval(true, scale, result.level, _ROUGH)
    else:
        size = spelled_out(amount(true.median, scale, width))
    if delivered.is_average:
        verb = "delivered an average"
    else:
        verb = "delivered a total" if len(impact.winners) > 1 else "delivered a true"
    metric = f" in {result.metric}" if result.metric else ""
    return (
        f"The {_who(impact)} from {history} {verb} {gain_name(result)}{metric} of about {size}, "
        f"against {amount(delivered.measured, scale, width)} as measured"
    )


def _winning_effect(result: Pooling) -> str:
    rule = result.rule
    if not rule.margin:
        return f"{rule.side} {no_effect(result)}"
    if rule.scale == result.scale:
        scale = effect_scale(result)
    elif rule.scale == "difference" and result.is_rate:
        scale = "points"
    else:
        scale = "ratio" if rule.scale == "log_odds" else rule.scale
    return f"{rule.side} {exactly(rule.margin, scale)}"


def win_definition(result: Pooling) -> str:
    return (
        f"its own data gave a probability of over {threshold_text(result.rule.threshold)} that its "
        f"effect is {_winning_effect(result)}"
    )


def who_counts(result: Pooling, impact: Impact) -> str:
    wins = f"counts as a winner if {win_definition(result)}"
    if not impact.recorded:
        return f"A change {wins}, unless the history says that it was not shipped."
    shipped = f"The history records {plural(impact.recorded, 'experiment')} as shipped"
    if impact.recorded == impact.experiments:
        return f"{shipped}, and the figures for winners count exactly those."
    return f"{shipped}. Where it records no decision, a change {wins}."


def how_to_read_total(impact: Impact) -> str:
    sentences = [
        "Winners are picked partly for their luck, so they tend to measure better than they are. "
        "The figure for what they delivered takes that luck out."
    ]
    if len(impact.winners) > 1 and not Delivered.of(impact).is_average:
        verb = "compounds" if impact.lift else "adds up"
        sentences.append(f"It {verb} the winners as if all were shipped and none affects another.")
    sentences.append("It holds for the test period, and effects often fade afterwards.")
    return " ".join(sentences)


def losers_line(result: Pooling, impact: Impact) -> str:
    worst = impact.losers[0]
    size = spelled_out(amount(worst.true, gain_scale(result), worst.upper - worst.lower))
    count = len(impact.losers)
    there_were = "There was one loser" if count == 1 else f"There were {count:,} losers"
    which = "It was" if count == 1 else "The worst was"
    return (
        f"{there_were}, whose own data showed harm. {which} {worst.study}, with a likely true "
        f"{gain_name(result)} of {size}."
    )


def winners_table(result: Pooling, impact: Impact, most: int = MOST_WINNERS) -> Table:
    listed, scale, name = impact.winners[:most], gain_scale(result), gain_name(result)
    width = median(each.upper - each.lower for each in listed)
    all_won = all(each.won for each in impact.winners)
    rows = [
        [
            each.study,
            "" if all_won else "won" if each.won else "shipped without a win",
            amount(each.measured, scale, width),
            amount(each.true, scale, width),
            ends(each.lower, each.upper, scale, width),
        ]
        for each in listed
    ]
    columns = [
        row_noun(result)[0].capitalize(),
        "Result",
        f"Measured {name}",
        f"Likely true {name}",
        interval_name(result.level),
    ]
    note = likely_true_note(name)
    if len(listed) == len(impact.winners):
        title = f"The {_who(impact)}" + (", biggest first" if len(listed) > 1 else "")
    else:
        title = f"The {len(listed)} biggest of the {_who(impact)}"
        note += " The JSON lists every winner."
    return Table(title, columns, rows, 2, note)


def threshold_gains(result: Pooling) -> tuple[str, list[float], int]:
    """A name, each threshold's gain, and among how many experiments a huge total is shared."""
    totals, name = [each.gain for each in result.thresholds], gain_name(result)
    if name != "lift" or all(_is_readable(result.rule.sign * total) for total in totals):
        return f"total {name}", totals, 1
    shares = [each.gain_per_experiment for each in result.thresholds]
    return f"{name} per experiment", shares, result.experiments


def _best(result: Pooling) -> list[tuple[float, Threshold]]:
    """Each threshold that gains most at some cost of a launch, with the least such cost."""
    return [(each.best_for_costs[0], each) for each in result.thresholds if each.best_for_costs]


def example_cost(result: Pooling) -> float:
    """A cost at which another threshold takes over, or 0 if there is none."""
    best = _best(result)
    return best[len(best) // 2][0] if best else 0.0


def threshold_finding(result: Pooling) -> str:
    """The threshold that gains most, as a sentence without its full stop."""
    if not (best := _best(result)):
        return "No threshold for a win would have gained anything"
    free = best[0][1]
    threshold = threshold_text(free.threshold)
    if sum(each.ships == free.ships for each in result.thresholds) > 1:
        threshold += " or less"
    return f"If launches cost nothing, a threshold of {threshold} would have gained most"


def threshold_advice(result: Pooling) -> str:
    finding = f"{threshold_finding(result)}."
    if not (best := _best(result)):
        return finding
    free = best[0][1]
    harmful = f"about {free.harmful:,.0f}" if free.harmful >= 0.5 else "probably none"
    ships = f"It would have shipped {plural(free.ships, 'change')}, {harmful} of them harmful."
    if not (cost := example_cost(result)):
        return f"{finding} {ships} A cost for each launch would not favour a stricter threshold."
    size = spelled_out(amount(cost, gain_scale(result), sign=False))
    return (
        f"{finding} {ships} If a launch has to move the metric by {size} to pay for itself, the "
        f"best threshold is {threshold_text(dict(best)[cost].threshold)}."
    )


def threshold_table(result: Pooling) -> Table:
    scale = gain_scale(result)
    name, gains, _ = threshold_gains(result)

    def costs(ends: tuple[float, float] | None) -> str:
        return " to ".join(amount(end, scale, sign=False) for end in ends or ())

    rows = [
        [
            threshold_text(each.threshold),
            f"{each.ships:,}",
            f"{each.harmful:,.1f}",
            amount(result.rule.sign * gain + 0.0, scale),  # with the sign of the effects
            costs(each.best_for_costs),
        ]
        for each, gain in zip(result.thresholds, gains, strict=True)
    ]
    columns = [
        "Threshold",
        "Would ship",
        "Expected to do harm",
        name.capitalize(),
        "Best if a launch costs",
    ]
    note = (
        "Each row replays the history with a different probability needed for a win. The "
        f"{name} comes from the likely true effects of all that would ship. A launch's cost is the "
        "change in the metric that would just pay for it."
    )
    title = "What other thresholds would have done"
    return Table(title, columns, rows, 1, note, for_analysts=True)
