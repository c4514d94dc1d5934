"""The `protocol` verb."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from credo.analysis.planned import SavedPlan
from credo.analysis.saved_plan import plan_in
from credo.analysis.stage import solved_for
from credo.core.beliefs import Belief, name_and_belief, named_beliefs
from credo.core.distributions import Distribution, NormalMixture
from credo.core.errors import CredoError, listed, several
from credo.core.nouns import PATIENTS, Noun
from credo.core.outcomes import TimeToEvent
from credo.core.progress import progress
from credo.core.protocol import Protocol
from credo.core.result import Result, stated
from credo.core.scales import Scale, scale_in_use
from credo.core.storage import check_report_name, read_stored
from credo.core.writing import PathLike
from credo.forecasting.design import Design
from credo.planning import review
from credo.planning.boundaries import Boundary, boundaries
from credo.planning.curve import Forecast
from credo.planning.event_driven import EventDrivenForecast
from credo.planning.logistics import Logistics
from credo.planning.result import CurvePoint
from credo.planning.review import Performance, PriorWorth


@dataclass(frozen=True, repr=False)
class StatisticalSection(Result):
    """The statistical section of a trial's protocol, as `protocol` returns it.

    Printing it gives a summary. `save_report` writes the whole section as HTML, and
    `save_markdown` writes it as Markdown.

    Attributes
    ----------
    title
        The heading of the section.
    fingerprint
        A hash of the design and its size. An analysis that is given the same plan repeats it.
    protocol
        The design: its outcome, priors, decision rule, looks and allocation.
    effect
        The design prior, which is the belief about the effect that the trial was sized under.
    forecast
        The trial's size, its looks and its assurance.
    boundaries
        The observed values that would end the trial at each look.
    sources
        Where each prior comes from, by the name of its option.
    worth
        The effective sample size of each informative prior, by the name of its option. For a
        mixture it also holds how much is borrowed at each result that the trial may observe.
    performance
        The power, the type I error and the other operating characteristics. They are given under
        several design priors, and for other values of what the plan assumed, such as the control's
        response rate.
    without_borrowing
        The same figures for a design of this size with no informative prior. It is None if the
        trial itself has no informative prior.
    planned_with
        The versions of the software that made the plan.
    inputs
        The options that were given.
    noun
        The section's word for whoever is randomised, such as patients.
    dropout
        The share of those recruited who are expected to give no outcome. It is 0 where the plan
        has dropout over time, which is part of its outcome.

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
    noun: Noun = PATIENTS
    dropout: float = 0.0
    _scenarios: dict[str, NormalMixture] = field(default_factory=dict, compare=False)  # the user's

    def rows(self) -> list[dict[str, Any]]:
        return [vars(each) for each in self.performance.characteristics.scenarios]

    def save_markdown(self, path: PathLike) -> None:
        """Write the section as Markdown, with its figures in a folder beside the file."""
        self._report().save_markdown(self, path)


def _sources(given: object, known: Sequence[str]) -> dict[str, str]:
    pairs = given.items() if isinstance(given, Mapping) else map(name_and_belief, several(given))
    found = {str(name).replace("-", "_"): str(text) for name, text in pairs}
    if set(found) - set(known):
        raise CredoError(
            f"Each `source` must begin with the name of one of this plan's priors "
            f'({listed(known)}) and a colon, as in "effect: the phase II trial".'
        )
    return found


def _size_and_threshold(saved: SavedPlan) -> tuple[int, float]:
    if saved.protocol.daily:
        raise CredoError(
            "A protocol needs one size and fixed looks, but this plan has daily looks. Plan again "
            "with `looks` in place of `monitor`."
        )
    if len(saved.thresholds) > 1:
        raise CredoError(
            f"A protocol needs one size, but this plan compares the sizes "
            f"{listed(saved.thresholds)}. Plan again with a single `n` or `events`, or with a "
            "`target` that can be reached."
        )
    return next(iter(saved.thresholds.items()))


def _scenarios(
    given: object, scale: Scale | None, planned: Protocol, inputs: Mapping[str, Any]
) -> dict[str, NormalMixture]:
    """The design priors that were given here, or else those that the plan was given."""
    outcome = planned.outcome
    usual = inputs.get("scale") if outcome.is_ratio else planned.scale
    texts = inputs.get("scenario") if given is None else given
    beliefs = named_beliefs("scenario", texts, scale_in_use(scale, usual))
    return {name: outcome.as_effect("scenario", each) for name, each in beliefs.items()}


def _forecast(design: Design, dropout: float, size: int) -> CurvePoint:
    """With the plan's own threshold, which is not solved again."""
    kind = EventDrivenForecast if isinstance(design.stated.outcome, TimeToEvent) else Forecast
    return kind(design, Logistics(None, dropout)).points(np.array([float(size)]))[0]


@progress("Assessing the design")
def protocol(
    plan: object,
    *,
    report: PathLike | None = None,
    save_markdown: PathLike | None = None,
    title: str = "Statistical section of the protocol",
    source: str | Sequence[str] | Mapping[str, str] | None = None,
    scenario: str | Sequence[str] | Mapping[str, Belief] | None = None,
    scale: Scale | None = None,
    unit_name: str | None = None,
) -> StatisticalSection:
    """Write the statistical section of a trial's protocol from its plan.

    The section states the design, the decision rule at each look, the priors and the operating
    characteristics. It ends with a fingerprint of the design, which the analysis repeats.

    Parameters
    ----------
    plan
        The plan, which must have a single size. Give the file that `credo plan --json` wrote or,
        in Python, what `credo.plan` returned.
    report
        Write the whole section to this HTML file, which works offline and can be printed.
    save_markdown
        Write the whole section to this Markdown file, with its figures in a folder beside it.
    title
        The heading of the section. The default is "Statistical section of the protocol".
    source
        Where a prior comes from. Write the name of its option, a colon and your text, as in
        "effect: the phase II trial". Give one for each prior.
    scenario
        Further beliefs about the effect under which to assess the design, each with a name, as in
        "hopeful: ratio(0.6)". The default is the scenarios that the plan was given.
    scale
        The scale of plain numbers in `scenario`. The default is the plan's own scale.
    unit_name
        The word for whoever is randomised, such as participants. The default is the word that the
        plan was given, or else patients.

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
    inputs, stored = stated(locals()), read_stored(plan, "plan")
    saved = plan_in(stored, plan)
    if report is not None:
        check_report_name(report)
    if save_markdown is not None and not str(save_markdown).lower().endswith(".md"):
        raise CredoError(
            f"`save_markdown` needs a file name that ends in .md, and {save_markdown} does not."
        )
    size, threshold = _size_and_threshold(saved)
    word = stored["inputs"].get("unit_name") if unit_name is None else unit_name
    noun = (saved.noun or PATIENTS) if word is None else Noun.named(word)
    planned = saved.protocol.with_threshold(threshold)
    design = Design.of(replace(planned, alpha=None), saved.effect)
    scenarios = _scenarios(scenario, scale, planned, stored["inputs"])
    others = {"pessimistic": review.pessimistic(design)} | scenarios
    dropout = 0.0 if "dropout_by" in stored["inputs"] else stored["inputs"].get("dropout", 0.0)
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
        _forecast(design, dropout, size),
        boundaries(design, size, design.rule.z),
        _sources(source, ["effect", *planned.priors.named]),
        review.prior_worths(design, size),
        assessed(design),
        assessed(Design.of(simpler, saved.effect)) if simpler else None,
        dict(stored.get("versions", {})),
        inputs,
        noun,
        dropout,
        scenarios,
    )
    if report is not None:
        result.save_report(report)
    if save_markdown is not None:
        result.save_markdown(save_markdown)
    return result
