"""Choose the method that a history needs, and the shape of its true effects."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from credo.core.hierarchy import MANY_STUDIES, LeftOut, NormalHierarchy, Population
from credo.core.mixed_model import Hyperpriors
from credo.pooling.gibbs import GibbsHierarchy
from credo.pooling.grid import GridHierarchy, Meetings
from credo.pooling.likelihoods import Likelihoods
from credo.pooling.propagation import complete_pooling, propagate
from credo.pooling.relations import Relations

Tails = Literal["auto", "normal", "heavy"]
Model = NormalHierarchy | GridHierarchy | GibbsHierarchy
_FEWEST_TO_CHOOSE = 10
_CLEAR_GAIN = 1.0  # in log score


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
    """It keeps the work that normal and heavy tails share."""

    likelihoods: Likelihoods
    relations: Relations
    priors: Hyperpriors
    is_one_sided: bool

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
        is_open = self.likelihoods.normal.ses.size <= MANY_STUDIES or self.is_one_sided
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
            methods += ["expectation propagation"] * is_exact
        method = (
            f"{'Student-t' if heavy else 'normal'} population and "
            f"{'binomial' if is_exact else 'normal'} likelihood, by {' and '.join(methods)}"
        )
        return Fitted(model, self.relations, method)

    def fit(self, tails: Tails, informative: int) -> tuple[Fitted, str]:
        """The fitted model, and why it has the tails that it has."""
        if self.priors.tau.sd == self.priors.tau.mean == 0:
            return self.with_tails(False), "with a tau of 0, tails make no difference"
        if tails != "auto":
            return self.with_tails(tails == "heavy"), "as asked"
        normal = self.with_tails(False)
        if informative < _FEWEST_TO_CHOOSE:
            return normal, f"fewer than {_FEWEST_TO_CHOOSE} experiments are too few to tell"
        if normal.left_out is None:
            return normal, "no experiment can be spared to test another shape"
        heavy = self.with_tails(True)
        assert heavy.left_out is not None
        gain = float(heavy.left_out.log_scores.sum() - normal.left_out.log_scores.sum())
        if gain > _CLEAR_GAIN:
            return heavy, f"they predict left-out experiments better, by {gain:.1f} in log score"
        return (
            normal,
            f"heavy ones predict left-out experiments no clearly better ({gain:+.1f} in log score)",
        )
