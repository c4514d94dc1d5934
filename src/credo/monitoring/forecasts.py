"""The chance that each treatment ends in a win, worked out for many days at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from credo.core.numerics import Array, Values, probit
from credo.core.predictive import Learning, at_last_look
from credo.core.priors import Priors
from credo.monitoring.looks import Look
from credo.monitoring.schedule import Schedule

_MOST_AT_ONCE = 2000  # which bounds memory under a prior with many components
_DEFAULT = Priors()
Entry = tuple[Look, str]  # one treatment on one day


def _priors_of(entry: Entry) -> Priors:
    look, arm = entry
    return look.priors if look.deciding[arm].evidence else _DEFAULT


@dataclass(frozen=True)
class Batch:
    """Entries that have the same priors. Arrays have a value for each of them."""

    entries: Sequence[Entry]

    @property
    def priors(self) -> Priors:
        return _priors_of(self.entries[0])

    @property
    def schedule(self) -> Schedule:
        return self.entries[0][0].schedule

    @property
    def places(self) -> Array:
        return np.array([look.place for look, _ in self.entries])

    @property
    def information(self) -> Array:
        return np.array([look.information for look, _ in self.entries])

    @property
    def _last_z(self) -> float:
        return self.schedule.terms.daily.last_z(self.schedule.terms.alpha)

    def learning(self, information: Values) -> Learning:
        """When the data have these shares of the information."""
        rule = self.schedule.terms.rule.success
        if self.priors.are_default:
            return Learning(self.priors, rule, (1.0, 1.0), information, None)
        seen = (look.deciding[arm].evidence for look, arm in self.entries)
        means = (evidence.data.normal_approximation() for evidence in seen if evidence)
        control, first, second = np.array([(each.control, *each.variances) for each in means]).T
        return Learning(self.priors, rule, (first, second), information, control)

    def scores(self, learning: Learning) -> Values:
        """The probabilities of beating the margin, as the normal scores to forecast from."""
        standings = (look.deciding[arm].standing for look, arm in self.entries)
        return learning.as_if_normal(
            probit([each.prob_success for each in standings]), self._last_z
        )

    def _of_deciding(self) -> Array:
        terms, learning = self.schedule.terms, self.learning(self.information)
        needed = self.schedule.success[self.places]
        chances = terms.daily.chance_of_success(
            self.scores(learning), learning.share, terms.alpha, needed
        )
        if relevant := terms.rule.relevant:
            so_far = [look.deciding[arm].standing.prob_relevant for look, arm in self.entries]
            chances = np.minimum(chances, at_last_look(probit(so_far), learning.share, relevant.z))
        return np.asarray(chances)

    def chances(self) -> list[dict[str, float]]:
        """Of passing by the horizon, for the deciding metric and each guardrail that must hold."""
        terms, deciding = self.schedule.terms, self.entries[0][0].summary.name
        found = [{deciding: chance} for chance in self._of_deciding().tolist()]
        rails = [look.guardrail_scores(arm) for look, arm in self.entries]
        for name in dict.fromkeys(name for scores in rails for name in scores):
            has = [at for at, scores in enumerate(rails) if name in scores]
            chances = terms.daily.chance_of_success(
                np.array([rails[at][name] for at in has]),
                self.information[has],
                1 - terms.rule.safety,
                self.schedule.safety[self.places[has]],
            )
            for at, chance in zip(has, chances.tolist(), strict=True):
                found[at][name] = chance
        return found

    def futility_bounds(self) -> Array:
        """The normal scores at which the chance of a win is just low enough to give up."""
        terms, learning = self.schedule.terms, self.learning(self.information)
        needed = self.schedule.success[self.places]
        as_if = terms.daily.futility_bound(
            terms.predictive_futility, learning.share, terms.alpha, needed
        )
        return np.asarray(learning.real_score(as_if, self._last_z))


def batches(entries: Sequence[Entry]) -> Iterator[Batch]:
    """In the entries' order."""
    for _, run in groupby(entries, _priors_of):
        alike = list(run)
        for start in range(0, len(alike), _MOST_AT_ONCE):
            yield Batch(alike[start : start + _MOST_AT_ONCE])


def with_forecasts(looks: list[Look]) -> list[Look]:
    """A test with no horizon has none."""
    if looks[0].information is None:
        return looks
    entries = [(look, arm) for look in looks for arm in look.deciding]
    chances = (each for batch in batches(entries) for each in batch.chances())
    return [
        replace(look, forecasts={arm: next(chances) for arm in look.deciding}) for look in looks
    ]
