"""Choose the method that a history needs, and the shape of its true effects."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from credo.core.beliefs import logit_prior
from credo.core.distributions import Distribution, NormalMixture
from credo.core.fitting import MOST_COMPONENTS, fit_normals
from credo.core.hierarchy import MANY_STUDIES, LeftOut, NormalHierarchy, Population
from credo.core.mixed_model import Hyperpriors
from credo.data.history.read import Query
from credo.data.history.studies import History
from credo.pooling.gibbs import GibbsHierarchy
from credo.pooling.grid import GridHierarchy, Meetings
from credo.pooling.likelihoods import Likelihoods, likelihoods_of
from credo.pooling.priors import Size, read_priors, size_of
from credo.pooling.propagation import complete_pooling, propagate
from credo.pooling.relations import Relations, read_relations

Tails = Literal["auto", "normal", "heavy"]
Model = NormalHierarchy | GridHierarchy | GibbsHierarchy
_FEWEST_TO_CHOOSE = 10
_CLEAR_GAIN = 1.0  # in log score


def _compact(prior: NormalMixture) -> NormalMixture:
    """Every study meets each component, and a Student-t has about fifty."""
    return fit_normals(prior.quantile, 5e-5) if prior.weights.size > MOST_COMPONENTS else prior


@dataclass(frozen=True)
class Fitted:
    model: Model
    relations: Relations
    method: str

    @cached_property
    def population(self) -> Population:
        return self.model.population(self.relations.target)

    @cached_property
    def left_out(self) -> LeftOut | None:
        return self.model.left_out() if self.relations.survive_leaving_out else None


@dataclass(frozen=True)
class Fitter:
    """A history with its model, before the tails are chosen. It keeps the work that both share."""

    history: History
    likelihoods: Likelihoods
    relations: Relations
    size: Size
    priors: Hyperpriors
    control_logit: NormalMixture | None

    @classmethod
    def of(cls, history: History, query: Query, options: Mapping[str, object]) -> "Fitter":
        """From the options of `pool`, by name."""
        control_logit = logit_prior(options["control_logit_prior"])
        likelihoods = likelihoods_of(history, control_logit and _compact(control_logit))
        relations = read_relations(
            history, likelihoods.experiments, query.moderators, query.group, options["at"]
        )
        size = size_of(history.estimates, history.ses, likelihoods.are_blank)
        priors = read_priors(
            history, size.typical, options, bool(relations.names), bool(query.group)
        )
        return cls(history, likelihoods, relations, size, priors, control_logit)

    @property
    def named_priors(self) -> dict[str, Distribution]:
        """Those in use, under their options' names."""
        found = vars(self.priors) | {"control_logit": self.control_logit}
        return {f"{name}_prior": prior for name, prior in found.items() if prior is not None}

    @cached_property
    def common_effect(self) -> tuple[float, float]:
        return complete_pooling(self.likelihoods)

    @cached_property
    def _meetings(self) -> Meetings:
        return Meetings(self.likelihoods, self.common_effect)

    @cached_property
    def _normal(self) -> NormalHierarchy:
        return propagate(self.likelihoods, self.relations.layout, self.priors)

    def _suits_grid(self, heavy: bool) -> bool:
        prior = self.priors.mean
        has_spike = prior.sds.size > 1 and prior.sds.min() < self.common_effect[1]
        # Many studies pin the mean down, and expectation propagation is then as good as exact.
        is_open = self.likelihoods.normal.ses.size <= MANY_STUDIES or self.history.is_one_sided
        is_needed = heavy or (bool(self.likelihoods.exact) and is_open)
        return is_needed and self.relations.are_none and not has_spike

    def with_tails(self, heavy: bool) -> Fitted:
        model: Model
        is_exact = bool(self.likelihoods.exact)
        if self._suits_grid(heavy):
            model, methods = GridHierarchy(self._meetings, self.priors, heavy), ["quadrature"]
        else:
            model = GibbsHierarchy(self._normal) if heavy else self._normal
            methods = ["seeded Gibbs sampling" if heavy else "quadrature"]
            if is_exact:
                methods.append("expectation propagation")
        method = (
            f"{'Student-t' if heavy else 'normal'} population and "
            f"{'binomial' if is_exact else 'normal'} likelihood, by {' and '.join(methods)}"
        )
        return Fitted(model, self.relations, method)

    def fit(self, tails: Tails) -> tuple[Fitted, str]:
        """The fitted model, and why it has the tails that it has."""
        if self.priors.tau.sd == self.priors.tau.mean == 0:
            return self.with_tails(False), "the shape does not matter when effects do not vary"
        if tails != "auto":
            return self.with_tails(tails == "heavy"), "you asked for that shape"
        normal = self.with_tails(False)
        if self.size.are_informative.sum() < _FEWEST_TO_CHOOSE:
            return (
                normal,
                f"fewer than {_FEWEST_TO_CHOOSE} experiments are too few to choose a shape",
            )
        if normal.left_out is None:
            return normal, "no experiment can be left out to test another shape"
        heavy = self.with_tails(True)
        assert heavy.left_out is not None
        gain = float(heavy.left_out.log_scores.sum() - normal.left_out.log_scores.sum())
        if gain > _CLEAR_GAIN:
            return heavy, (
                "heavy tails predict left-out experiments better than normal ones, by "
                f"{gain:.1f} in log score"
            )
        return normal, (
            "heavy tails do not predict left-out experiments clearly better (they change the log "
            f"score by {gain:+.1f})"
        )
