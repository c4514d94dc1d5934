"""The `protocol` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from credo.analysis.saved_plan import read_plan
from credo.analysis.stage import solved_for
from credo.core.beliefs import Belief, name_and_belief, named_beliefs
from credo.core.distributions import Distribution
from credo.core.errors import CredoError, listed, several
from credo.core.outcomes import TimeToEvent
from credo.core.protocol import Protocol
from credo.core.result import Result, stated
from credo.core.scales import Scale, scale_in_use
from credo.core.storage import check_report_name, read_stored
from credo.core.writing import PathLike
from credo.forecasting.design import Design
from credo.planning import review
from credo.planning.boundaries import Boundary, boundaries
from credo.planning.curve import Forecast, Logistics
from credo.planning.event_driven import EventDrivenForecast
from credo.planning.result import CurvePoint
from credo.planning.review import Performance, PriorWorth


@dataclass(frozen=True, repr=False)
class StatisticalSection(Result):
    """The statistical section of a trial's protocol. Save it as HTML or as Markdown.

    Attributes
    ----------
    title
        Its heading.
    fingerprint
        A hash of the design and its size, which an analysis under the same plan repeats.
    protocol
        The design: outcome, priors, decision rule, looks and allocation.
    effect
        The design prior.
    forecast
        The size, the looks and the chance of success.
    boundaries
        The values that would stop the trial at each look.
    sources
        Where each prior comes from, by option.
    worth
        Each informative prior's effective sample size, also over the outcomes that may be seen.
    performance
        The operating characteristics, under several design priors and nuisance values.
    without_borrowing
        The same for a design of this size with no informative prior, if this one has any.
    planned_with
        The versions that made the plan.
    inputs
        The options that were given.

    Examples
    --------
    >>> plan = credo.plan(median=12, effect="ratio(0.7)", events=300, threshold=0.975)
    >>> print(f"{credo.protocol(plan).performance.power:.0%}")
    87%
    """

    FORMAT: ClassVar[str] = "protocol"

    title: str
    fingerprint: str
    protocol: Protocol
    effect: Distribution
    forecast: CurvePoint
    boundaries: list[Boundary]
    sources: dict[str, str]
    worth: dict[str, PriorWorth]
    performance: Performance
    without_borrowing: Performance | None
    planned_with: dict[str, str]
    inputs: dict[str, Any]

    def rows(self) -> list[dict[str, Any]]:
        return [vars(each) for each in self.performance.characteristics.scenarios]

    def save_markdown(self, path: PathLike) -> None:
        """Write it as Markdown, with its figures in a folder beside it."""
        self._report().save_markdown(self, path)


def _sources(given: object, known: Sequence[str]) -> dict[str, str]:
    pairs = given.items() if isinstance(given, Mapping) else map(name_and_belief, several(given))
    found = {str(name).replace("-", "_"): str(text) for name, text in pairs}
    if set(found) - set(known):
        raise CredoError(
            f"Each `source` begins with one of {listed(known)}, and then a colon, as in "
            '"effect: the phase II trial".'
        )
    return found


def _forecast(design: Design, inputs: Mapping[str, Any], size: int) -> CurvePoint:
    """With the plan's own threshold, which is not solved again."""
    kind = EventDrivenForecast if isinstance(design.stated.outcome, TimeToEvent) else Forecast
    logistics = Logistics(None, 0.0 if "dropout_by" in inputs else inputs.get("dropout", 0.0))
    return kind(design, logistics).points(np.array([float(size)]))[0]


def protocol(
    plan: object,
    *,
    report: PathLike | None = None,
    save_markdown: PathLike | None = None,
    title: str = "Statistical section of the protocol",
    source: str | Sequence[str] | Mapping[str, str] | None = None,
    scenario: str | Sequence[str] | Mapping[str, Belief] | None = None,
    scale: Scale | None = None,
) -> StatisticalSection:
    """Turn a plan into the statistical section of a trial's protocol.

    Parameters
    ----------
    plan
        A plan of one size: its JSON file or, in Python, its result.
    report
        Write the section to this HTML file.
    save_markdown
        Write it to this Markdown file, with its figures in a folder beside it.
    title
        Its heading.
    source
        Where each prior comes from, after its option's name: "effect: the phase II trial".
    scenario
        Further design priors, such as "hopeful: ratio(0.6)". Without it, those of the plan.
    scale
        The scale of plain numbers in those priors, if it is not the plan's.

    Returns
    -------
    StatisticalSection
        The rule at each look, the priors, the operating characteristics and the fingerprint.

    Examples
    --------
    >>> plan = credo.plan(against=0.2, effect=0.2, n=43, looks=[0.3, 1], futility=0.5)
    >>> section = credo.protocol(plan, report="protocol.html")
    >>> [(each.futility, each.success) for each in section.boundaries]
    [(2.0, 6.0), (None, 14.0)]
    """
    inputs, saved, stored = stated(locals()), read_plan(plan), read_stored(plan, "plan")
    if report is not None:
        check_report_name(report)
    if save_markdown is not None and not str(save_markdown).lower().endswith(".md"):
        raise CredoError(f"`save_markdown` takes a name that ends in .md, not {save_markdown}.")
    if len(saved.thresholds) > 1 or saved.protocol.daily:
        has = "daily looks" if saved.protocol.daily else f"the sizes {listed(saved.thresholds)}"
        raise CredoError(
            f"A protocol has one size and fixed looks, and this plan has {has}. Plan again with "
            "`looks`, and with one size or a `target` that can be reached."
        )
    ((size, threshold),) = saved.thresholds.items()
    planned = saved.protocol.with_threshold(threshold)
    design, outcome = Design.of(replace(planned, alpha=None), saved.effect), planned.outcome
    given = stored["inputs"].get("scenario") if scenario is None else scenario
    usual = stored["inputs"].get("scale") if outcome.is_ratio else planned.scale
    others = named_beliefs("scenario", given, scale_in_use(scale, usual))
    others = {name: outcome.as_effect("scenario", each) for name, each in others.items()}
    others = {"pessimistic": review.pessimistic(design)} | others
    level, nuisances = planned.rule.success.level(), review.nuisances_of(design, size)
    assessed = partial(review.performance, n=size, level=level, others=others, values=nuisances)
    simpler = review.without_borrowing(planned)
    if simpler and simpler.alpha:
        simpler = solved_for(simpler, size)
    result = StatisticalSection(
        title,
        saved.fingerprint(size),
        planned,
        saved.effect,
        _forecast(design, stored["inputs"], size),
        boundaries(design, size, design.rule.z),
        _sources(source, ["effect", *planned.priors.named]),
        review.prior_worths(design, size),
        assessed(design),
        assessed(Design.of(simpler, saved.effect)) if simpler else None,
        dict(stored.get("versions", {})),
        inputs,
    )
    if report is not None:
        result.save_report(report)
    if save_markdown is not None:
        result.save_markdown(save_markdown)
    return result
