"""The chance of a win that no sample size passes, and why there is one."""

from credo.core.beliefs import as_normals
from credo.core.words import chance
from credo.report.text.plan_words import PlanWords

NO_CEILING = 0.999  # a limit above this is as good as certainty
_NOTICEABLE = 0.005  # a difference between two chances


def _why_a_ceiling(words: PlanWords, limit: float) -> str:
    plan, priors = words.plan, words.protocol.priors
    more = f"more {plan.noun.many}"
    if priors.is_biased:
        return (
            f"The reason is that {more} do not remove hidden bias, so only an effect that stands "
            "clear of the bias can pass."
        )
    if priors.is_one_arm and priors.by_arm["against"].sd:
        return (
            f"The reason is that {more} do not make the reference any more certain, so only a "
            "result that stands clear of it can pass."
        )
    has_margins = any(rule.margin for rule in words.protocol.rule.conditions.values())
    other = words.outcome.comparator
    if has_margins:
        failure = "every effect falls" if plan.treatments > 1 else "the effect falls"
        failure += " short of what the rule requires"
    elif plan.treatments > 1:
        failure = f"no treatment is better than the {other}"
    else:
        failure = f"the treatment is no better than the {other}"
    effect = as_normals(plan.priors["effect"])
    if not effect.sd:
        return f"The reason is that, with this effect, {failure}."
    if effect.points[0].size:  # an effect just at the margin still wins now and then
        return f"Your belief allows that {failure}, and {more} cannot change that."
    return (
        f"Your belief leaves a probability of {chance(1 - limit)} that {failure}, and {more} "
        "cannot change that."
    )


def ceiling(words: PlanWords) -> list[str]:
    plan, limit = words.plan, words.plan.limit
    if limit is None:
        return []
    if limit > NO_CEILING:
        if plan.target is not None and plan.sample_size is None:
            return ["The effect is too small to detect with any sample that could be collected."]
        found = [f"With a large enough sample, the {words.chance} approaches 100%."]
        if not plan.priors["effect"].sd:
            found.append(
                "That is because the effect is taken as certain. For a more realistic forecast, "
                "state a range of effects."
            )
        return found
    if max(point.assurance for point in plan.curve) > limit + _NOTICEABLE:
        return [
            f"As the {words.test} grows, the {words.chance} settles at {chance(limit)}.",
            _why_a_ceiling(words, limit),
            "Some smaller sizes show more than that only because they include false positives.",
        ]
    return [
        f"However large the {words.test}, the {words.chance} levels off at a ceiling of "
        f"{chance(limit)}.",
        _why_a_ceiling(words, limit),
    ]


def remedy(words: PlanWords) -> str:
    """For a target that no sample size reaches."""
    start = "Lower the target"
    if words.plan._direction_hint:
        start = f"If {words.plan.rule.direction} values really are better, lower the target"
    if words.protocol.priors.is_biased:
        return f"{start}, or use a design that leaves less room for bias."
    change = "treatment" if words.test == "trial" else "change"
    return f"{start}, or test a {change} that you expect to have a larger effect."
