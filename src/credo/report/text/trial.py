"""A trial's rule and looks in words, for its plan and for its protocol."""

from collections.abc import Sequence

from credo.core.accrual import RANGE
from credo.core.protocol import Protocol
from credo.core.words import chance, plural, threshold_text
from credo.planning.boundaries import Boundary
from credo.planning.result import CurvePoint, Look
from credo.report.document import Table
from credo.report.outcomes import wording_of
from credo.report.phrases import amount, ratio_text

_SHAPES = {"obrien_fleming": "O'Brien-Fleming", "pocock": "Pocock"}


def rule_sentences(protocol: Protocol) -> list[str]:
    words, rule, looks = wording_of(protocol), protocol.rule, protocol.looks
    bar = threshold_text(rule.success.threshold) + " at the last look" * (looks.count > 1)
    found = [
        f"The trial is a success if the posterior probability that {words.claim(rule.success)} "
        f"exceeds {bar if looks.first_to_ship == looks.count - 1 else 'the threshold of a look'}."
    ]
    if rule.relevant:
        found.append(
            f"The probability that {words.claim(rule.relevant)} must also exceed "
            f"{threshold_text(rule.relevant.threshold)}."
        )
    if looks.spending and looks.count > 1:
        found.append(
            "The thresholds follow a Lan-DeMets spending function of the "
            f"{_SHAPES[looks.spending]} shape, and are solved again for the {words.size_name} that "
            "a look really has."
        )
    if protocol.alpha:
        depends = protocol.priors.arms or protocol.outcome.is_discrete
        where = ", if the true value without the treatment is as planned" * bool(depends)
        found.append(f"The one-sided type I error is held to {100 * protocol.alpha:g}%{where}.")
    if protocol.treatments > 1:
        found.append(f"It is a success if any of its {protocol.treatments} treatments passes.")
    return found + _stops(protocol)


def _stops(protocol: Protocol) -> list[str]:
    words, rule, found = wording_of(protocol), protocol.rule, []
    if rule.futility:
        found.append(
            "It stops for futility if the probability that "
            f"{words.claim(rule.futility.reversed())} is under "
            f"{threshold_text(1 - rule.futility.threshold)}."
        )
    if protocol.predictive_futility:
        found.append(
            "It stops for futility if the predictive probability of success at the last look is "
            f"under {threshold_text(protocol.predictive_futility)}."
        )
    if rule.harm:
        found.append(
            f"It stops for harm if the probability that {words.claim(rule.harm)} exceeds "
            f"{threshold_text(rule.harm.threshold)}."
        )
    if found and protocol.alpha:
        found.append(
            "The type I error holds only if those stops are obeyed."
            if protocol.binding_futility
            else "Those stops do not bind: the type I error holds even if the trial goes on."
        )
    return found


def bound_text(protocol: Protocol, value: float | None, is_success: bool) -> str:
    if value is None:
        return ""
    is_above = (protocol.rule.success.sign > 0) == is_success
    if protocol.outcome.is_discrete:
        return f"{'at least' if is_above else 'at most'} {value:,.0f}"
    scale = wording_of(protocol).scale
    shown = ratio_text(value, abs(value - 1)) if scale == "ratio" else amount(value, scale)
    return f"{'above' if is_above else 'below'} {shown}"


def _bounds(protocol: Protocol, each: Boundary) -> list[str]:
    """For success, futility and harm."""
    stops = each.futility, each.harm
    return [
        bound_text(protocol, each.success, True),
        *(bound_text(protocol, x, False) for x in stops),
    ]


def boundary_sentences(
    protocol: Protocol, point: CurvePoint, found: Sequence[Boundary]
) -> list[str]:
    """One for each look, unless the control's own result matters too."""
    words, sentences = wording_of(protocol), []
    for each in found if all(each.control is None for each in found) else []:
        look, is_last = point.looks[each.look - 1], each.look == len(point.looks)
        if protocol.outcome.is_discrete:
            start, seen = "", f"{{}} of {'all' if is_last else 'the first'} {look.n:,} respond"
        else:
            start = f"At {look.events or look.n:,} {words.size_name}, "
            seen = f"the observed {words.effect_name} is {{}}"
        actions = (
            "declare success" if is_last else "stop for success",
            "stop for futility",
            "stop for harm",
        )
        pairs = zip(actions, _bounds(protocol, each), strict=True)
        text = "; ".join(f"{action} if {seen.format(bound)}" for action, bound in pairs if bound)
        text = start + (
            text
            or ("no result is a success" if is_last else "no result stops the trial at this look")
        )
        sentences.append(f"{text[0].upper()}{text[1:]}.")
    return sentences


def boundary_table(protocol: Protocol, point: CurvePoint, found: Sequence[Boundary]) -> Table:
    words, rows, in_counts = wording_of(protocol), [], protocol.outcome.is_discrete
    for each in found:
        look, control = point.looks[each.look - 1], ""
        if each.control is not None and in_counts:
            control_n = protocol.sizes(point.n)[0][each.look - 1]
            control = f"{each.control:,.0f} of {control_n:,.0f}"
        elif each.control is not None:
            control = words.value(each.control)
        size, threshold = f"{look.events or look.n:,}", threshold_text(look.threshold)
        threshold *= each.look > protocol.looks.first_to_ship
        rows.append([str(each.look), size, threshold, control, *_bounds(protocol, each)])
    what = "Responses on the treatment" if in_counts else f"The observed {words.effect_name}"
    columns = ["look", words.size_name, "threshold", "control", "success", "futility", "harm"]
    note = "The posterior probability decides."
    if any(each.control is not None for each in found):
        note += " These are the values that meet it, for three results that the control may have."
    elif not in_counts:
        note += " These values meet it if the standard error turns out as planned."
    return Table(f"{what} at which each look decides", columns, rows, 0, note)


def _stop_chances(protocol: Protocol, look: Look, is_early: bool) -> list[str]:
    may_give_up = is_early and bool(protocol.rule.futility or protocol.predictive_futility)
    return [
        chance(look.success) * (not (is_early and protocol.looks.first_to_ship)),
        chance(look.futility) * may_give_up,
        chance(look.harm) * bool(is_early and protocol.rule.harm),
        "" if look.assurance_after is None else chance(look.assurance_after),
    ]


def looks_table(protocol: Protocol, point: CurvePoint) -> list[Table]:
    words = wording_of(protocol)
    rows = [
        [
            str(number),
            f"{look.events:,}" if look.events else "",
            f"{look.n:,}" * bool(look.time or not look.events),
            words.when(look),
            *_stop_chances(protocol, look, number < len(point.looks)),
        ]
        for number, look in enumerate(point.looks, 1)
    ]
    columns = ["look", "events", "patients", f"when ({RANGE:.0%} range)", "success", "futility"]
    note = (
        "The last column is the chance of success for someone who knows only that the trial went "
        "on past that look."
    )
    note += " Patients are those in each treatment arm." * (protocol.arm_sizes != 1)
    title = "The chance of stopping at each look, under the design prior"
    return [Table(title, [*columns, "harm", "success later"], rows, 0, note)] * (len(rows) > 1)


def timing(protocol: Protocol, point: CurvePoint) -> list[str]:
    words, last, found = wording_of(protocol), point.looks[-1], []
    if last.time:
        how = "on" if last.time.date else "after"
        found.append(
            f"The {'last look' if point.looks[1:] else 'analysis'} is expected {how} "
            f"{words.when(last)}, where the brackets hold a {RANGE:.0%} range."
        )
    if point.looks[1:]:
        size = point.expected_events or point.expected_n
        time = f", after {words.time(point.expected_duration)}" * bool(point.expected_duration)
        found.append(f"On average the trial ends at {size:,.0f} {words.size_name}{time}.")
    return found


def allocation(protocol: Protocol) -> list[str]:
    if protocol.priors.is_one_arm:
        return []
    arms, ratio = plural(protocol.treatments, "treatment"), protocol.control_ratio
    shares = f"1:{1 / ratio:.3g}" if ratio < 1 else f"{ratio:.3g}:1"
    return [f"Patients are randomised to the control and {arms}, in the ratio {shares}."]
