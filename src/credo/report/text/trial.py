"""A trial's rule and looks in words, for its plan and for its protocol.

Each function takes the plan's `noun`, since a time to an event may be that of users who churn.
"""

from collections.abc import Sequence

from credo.core.accrual import RANGE
from credo.core.nouns import Noun
from credo.core.protocol import Protocol
from credo.core.words import capitalised, chance, threshold_text
from credo.planning.boundaries import Boundary
from credo.planning.result import CurvePoint, Look
from credo.report.document import Table
from credo.report.outcomes import Wording, wording_of
from credo.report.phrases import SHAPE_NAMES, spelled_out


def _success(words: Wording) -> list[str]:
    protocol = words.protocol
    rule, looks = protocol.rule, protocol.looks
    probability = f"the posterior probability that {words.claim(rule.success)}"
    threshold = threshold_text(rule.success.threshold)
    if looks.count == 1:
        found = [f"The trial declares success if {probability} exceeds {threshold}."]
    elif looks.first_to_ship == looks.count - 1:
        found = [
            f"The trial declares success if, at the final analysis, {probability} exceeds "
            f"{threshold}. It cannot stop early for success."
        ]
    else:
        found = [
            f"The trial declares success at any look where {probability} exceeds that look's "
            "threshold."
        ]
    if rule.relevant:
        found.append(
            f"The probability that {words.claim(rule.relevant)} must also exceed "
            f"{threshold_text(rule.relevant.threshold)}."
        )
    if protocol.treatments > 1:
        found.append(f"It is enough for one of the {protocol.treatments} treatments to pass.")
    return found


def _error_control(words: Wording) -> list[str]:
    protocol, found = words.protocol, []
    if protocol.looks.spending and protocol.looks.count > 1:
        found.append(
            "The thresholds come from a Lan-DeMets alpha-spending function of the "
            f"{SHAPE_NAMES[protocol.looks.spending]} type. At each look they are recalculated for "
            f"the number of {words.size_name} actually reached."
        )
    if protocol.alpha:
        held = f"The one-sided type I error is held to at most {100 * protocol.alpha:g}%"
        if protocol.priors.arms or protocol.outcome.is_discrete:
            held += f", provided that the {words.baseline_name} is as planned"
        found.append(f"{held}.")
    return found


def _stops(words: Wording) -> list[str]:
    protocol, rule, found = words.protocol, words.protocol.rule, []
    if rule.futility:
        found.append(
            "The trial stops for futility at an interim analysis if the posterior probability that "
            f"{words.claim(rule.futility.reversed())} is under "
            f"{threshold_text(1 - rule.futility.threshold)}."
        )
    if protocol.predictive_futility:
        found.append(
            "The trial stops for futility at an interim analysis if the predictive probability of "
            "success at the final analysis is under "
            f"{threshold_text(protocol.predictive_futility)}."
        )
    if rule.harm:
        found.append(
            f"The trial stops for harm if the posterior probability that {words.claim(rule.harm)} "
            f"exceeds {threshold_text(rule.harm.threshold)}."
        )
    if found and protocol.alpha:
        found.append(
            "Such a stop is binding: the type I error is held only if the trial obeys it."
            if protocol.binding_futility
            else "Such a stop is non-binding: the type I error is held even if the trial continues."
        )
    return found


def rule_sentences(protocol: Protocol, noun: Noun) -> list[str]:
    words = wording_of(protocol, noun)
    return [*_success(words), *_error_control(words), *_stops(words)]


def rule_paragraphs(protocol: Protocol, noun: Noun) -> list[str]:
    words = wording_of(protocol, noun)
    paragraphs = [*_success(words), *_error_control(words)], _stops(words)
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def bound_text(protocol: Protocol, value: float | None, is_success: bool) -> str:
    if value is None:
        return ""
    return wording_of(protocol).bound(value, (protocol.rule.success.sign > 0) == is_success)


def _bounds(protocol: Protocol, boundary: Boundary) -> dict[str, str]:
    return {
        "success": bound_text(protocol, boundary.success, True),
        "futility": bound_text(protocol, boundary.futility, False),
        "harm": bound_text(protocol, boundary.harm, False),
    }


def _boundary_sentence(words: Wording, point: CurvePoint, boundary: Boundary) -> str:
    look, is_last = point.looks[boundary.look - 1], boundary.look == len(point.looks)
    clauses: list[str] = []
    for ending, bound in _bounds(words.protocol, boundary).items():
        if bound:
            seen = words.seen(spelled_out(bound), look, is_last, again=bool(clauses))
            clauses.append(f"{ending} if {seen}")
    if is_last:
        action = f"declare {clauses[0]}" if clauses else "no result can be declared a success"
    else:
        action = f"stop for {', or for '.join(clauses)}" if clauses else "no result stops the trial"
    if len(point.looks) == 1:
        return f"{capitalised(action)}."
    name = "the final analysis" if is_last else f"interim analysis {boundary.look}"
    if words.protocol.outcome.is_discrete and clauses:  # which then give the size themselves
        return f"At {name}, {action}."
    return f"At {name} ({look.size:,} {words.size_name}), {action}."


def boundary_sentences(
    protocol: Protocol, point: CurvePoint, found: Sequence[Boundary], noun: Noun
) -> list[str]:
    """One for each look, unless the control's own result matters too."""
    if any(each.control is not None for each in found):
        return []
    return [_boundary_sentence(wording_of(protocol, noun), point, each) for each in found]


def _look_name(point: CurvePoint, number: int) -> str:
    return f"Look {number} ({'final' if number == len(point.looks) else 'interim'})"


def boundary_table(
    protocol: Protocol, point: CurvePoint, found: Sequence[Boundary], noun: Noun
) -> Table:
    words, rows, control_sizes = wording_of(protocol, noun), [], protocol.sizes(point.n)[0]
    for each in found:
        look, control = point.looks[each.look - 1], ""
        if each.control is not None:
            control = words.control_result(each.control, control_sizes[each.look - 1])
        may_succeed = each.look > protocol.looks.first_to_ship
        rows.append(
            [
                _look_name(point, each.look) if point.looks[1:] else "",
                f"{look.size:,}",
                threshold_text(look.threshold) if may_succeed else "",
                control,
                *_bounds(protocol, each).values(),
            ]
        )
    columns = ["Analysis", capitalised(words.size_name), "Probability needed", "Control's result"]
    columns += ["Declare success", "Stop for futility", "Stop for harm"]
    note = "The decision rests on the posterior probability, which must exceed the one shown."
    if any(each.control is not None for each in found):
        note += " The boundary moves with the control's result, so several results are shown."
    elif not protocol.outcome.is_discrete:
        note += " The boundaries match it if the standard error turns out as planned."
    return Table(f"Decision boundaries, as the {words.observed_name}", columns, rows, 1, note)


def schedule_table(protocol: Protocol, point: CurvePoint, noun: Noun) -> list[Table]:
    """Empty unless there are several looks, whose times can be forecast."""
    if not (point.looks[1:] and point.looks[0].time):
        return []
    words = wording_of(protocol, noun)
    rows = [
        [_look_name(point, number), f"{look.events:,}", f"{look.n:,}", words.when(look)]
        for number, look in enumerate(point.looks, 1)
    ]
    when = "date" if point.looks[0].time.date else "time"
    columns = [
        "Analysis",
        capitalised(words.size_name),
        f"{capitalised(words.group_name)} so far",
        f"Expected {when} ({RANGE:.0%} range)",
    ]
    note = (
        "Each look is taken when its events are reached. Recruitment is assumed to go as planned."
    )
    return [Table("When each look is expected", columns, rows, 1, note)]


def _stop_chances(protocol: Protocol, look: Look, is_early: bool) -> list[str]:
    may_succeed = not (is_early and protocol.looks.first_to_ship)
    may_give_up = is_early and (protocol.rule.futility or protocol.predictive_futility)
    return [
        chance(look.success) if may_succeed else "",
        chance(look.futility) if may_give_up else "",
        chance(look.harm) if is_early and protocol.rule.harm else "",
        "" if look.assurance_after is None else chance(look.assurance_after),
    ]


def stops_table(protocol: Protocol, point: CurvePoint) -> list[Table]:
    """Empty unless there are several looks."""
    if len(point.looks) == 1:
        return []
    rows = [
        [_look_name(point, number), *_stop_chances(protocol, look, number < len(point.looks))]
        for number, look in enumerate(point.looks, 1)
    ]
    columns = ["Analysis", "Declares success", "Stops for futility", "Stops for harm"]
    columns.append("Assurance if it continues")
    note = (
        "These chances are averaged over the design prior. The assurance if it continues is the "
        "chance of a later success, for someone who learns only that the trial went past that look."
    )
    return [Table("The chance that the trial ends at each look", columns, rows, 1, note)]


def looks_table(protocol: Protocol, point: CurvePoint, noun: Noun) -> list[Table]:
    return [*schedule_table(protocol, point, noun), *stops_table(protocol, point)]


def timing(protocol: Protocol, point: CurvePoint, noun: Noun) -> list[str]:
    words, last, found = wording_of(protocol, noun), point.looks[-1], []
    name = "final analysis" if point.looks[1:] else "analysis"
    if last.time and last.time.median is None:
        found.append(f"The trial is not expected ever to reach the events of its {name}.")
    elif last.time:
        when = words.when(last).replace("(", f"({RANGE:.0%} range ")
        found.append(f"The {name} is expected {'on' if last.time.date else 'after'} {when}.")
    if point.looks[1:]:
        size = f"{point.expected_events or point.expected_n:,.0f} {words.size_name}"
        if point.expected_duration:
            size += f" and {words.time(point.expected_duration)}"
        found.append(f"Allowing for early stops, the trial ends after {size} on average.")
    return found


def allocation(protocol: Protocol, noun: Noun) -> list[str]:
    if protocol.priors.is_one_arm:
        return []
    ratio = protocol.control_ratio
    shares = f"{1 / ratio:.3g}:1" if ratio < 1 else f"1:{ratio:.3g}"
    arms = "the treatment"
    if protocol.treatments > 1:
        arms = f"each of the {protocol.treatments} treatments"
    return [
        f"{capitalised(noun.many)} are randomised to {arms} and to the control in the ratio "
        f"{shares}."
    ]
