"""The words for a design that both its warnings and its report use."""

from credo.core.nouns import Noun
from credo.core.protocol import Protocol


def is_trial(protocol: Protocol) -> bool:
    """Whether the design is one that only trials have: a ratio of hazards or rates, or one arm."""
    return protocol.outcome.is_ratio or protocol.priors.is_one_arm


def group_name(protocol: Protocol, noun: Noun) -> str:
    """What the size of one treatment arm counts."""
    if protocol.priors.is_one_arm and protocol.treatments == 1:
        return noun.many
    if protocol.control_ratio == 1:
        return f"{noun.many} per group"
    return f"treated {noun.many}" if protocol.treatments == 1 else f"{noun.many} per treatment arm"


def win_name(is_clinical: bool) -> str:
    """What the test declares."""
    return "success" if is_clinical else "a win"
