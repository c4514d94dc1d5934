"""The kinds of outcome, and which of them a plan's options describe."""

from collections.abc import Mapping
from typing import Any

from credo.core import beliefs
from credo.core.distributions import BetaMixture, Distribution, NormalMixture
from credo.core.errors import CredoError, subject
from credo.core.follow_up import FollowUp
from credo.core.outcomes.base import REACH, ROUGH_REACH, Outcome, SdEstimate, Totals
from credo.core.outcomes.binary import Binary, Rate
from credo.core.outcomes.continuous import Continuous
from credo.core.outcomes.count import Count
from credo.core.outcomes.time_to_event import TimeToEvent
from credo.core.storage import from_record

__all__ = [
    "REACH",
    "ROUGH_REACH",
    "Binary",
    "Continuous",
    "Count",
    "Outcome",
    "Rate",
    "SdEstimate",
    "TimeToEvent",
    "Totals",
]
_RATIO_OUTCOMES = {each.kind: each for each in (Count, TimeToEvent)}


def _read_baseline(given: object, is_rate: bool) -> Distribution | None:
    if given is None:
        if is_rate:
            raise CredoError(
                "The plan needs to know what kind of outcome you measure. For a yes/no outcome, "
                "give the control's rate as `baseline`. For a mean, give the standard deviation "
                "as `sd`. For a time to an event give `median`, and for a count of events give "
                "`rate`."
            )
        return None
    baseline = beliefs.arm_belief("baseline", given, for_rate=is_rate)
    if isinstance(baseline, NormalMixture) and baseline.is_flat:
        raise CredoError(
            "`baseline` cannot be flat, because the plan needs to know roughly what value to "
            "expect. Give a number, or a distribution such as beta(20, 180)."
        )
    if is_rate and baseline.cdf(0.0) + 1 - baseline.cdf(1 - 1e-12) > 0.02:
        raise CredoError(
            f"{subject('baseline', baseline)} is not a rate between 0 and 1, which a yes/no "
            "outcome needs. Write a rate of 10% as 0.1, or an uncertain rate as a beta "
            "distribution such as beta(20, 180). If the metric is a mean, give `sd` as well."
        )
    return baseline if isinstance(baseline, BetaMixture) else beliefs.as_normals(baseline)


def outcome_from(
    baseline: object = None,
    sd: float | None = None,
    known_sd: bool = False,
    variance_removed: float = 0.0,
) -> Outcome:
    """The outcome that plan's options describe: yes/no, unless there is an sd."""
    control = _read_baseline(baseline, sd is None)
    if sd is not None:
        return Continuous(
            baseline=control, variance_removed=variance_removed, sd=sd, known_sd=known_sd
        )
    if known_sd:
        raise CredoError(
            "`known_sd=true` needs `sd` as well. Give the standard deviation that is known."
        )
    return Binary(baseline=control).with_covariate(variance_removed)


def outcome_from_dict(record: Mapping[str, Any]) -> Outcome:
    options: dict[str, Any] = {name: value for name, value in record.items() if name != "kind"}
    options |= {k: from_record(record[k]) for k in ("baseline", "median") if record.get(k)}
    if record["kind"] in _RATIO_OUTCOMES:
        options["follow_up"] = FollowUp(**record["follow_up"])
        return _RATIO_OUTCOMES[record["kind"]](**options)
    return outcome_from(**options)
