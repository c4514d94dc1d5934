"""Random draws from a user's PyMC model: whole experiments, or the effect alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
from pymc import pytensorf
from pymc.distributions.transforms import _default_transform
from pytensor.graph.traversal import ancestors

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array
from credo.simulation.user_models import check_model, transformed

_MOST_VALUES, _PRIOR_DRAWS = 10_000_000, 10_000


def _constrained(model: Any) -> list[str]:
    """Variables that a transform restricts in a fit, though not in forward draws."""
    return [
        variable.name
        for variable in model.free_RVs
        if (transform := model.rvs_to_transforms[variable]) is not None
        and type(transform) is not type(_default_transform(variable.owner.op, variable))
    ]


def _held(model: Any, fixed: Mapping[str, float]) -> Any:
    values = {
        name: np.full(model[name].shape.eval(mode="FAST_COMPILE"), value, model[name].dtype)
        for name, value in fixed.items()
    }
    return transformed(pm.do, model, values) if values else model


def prior_effects(model: Any, effect: str, fixed: Mapping[str, float], seed: int) -> Array:
    """Draws of the effect alone."""
    try:
        return np.asarray(
            pm.draw(_held(model, fixed)[effect], _PRIOR_DRAWS, seed, mode="FAST_COMPILE")
        )
    except NotImplementedError:
        raise CredoError(
            f"{effect!r} has a flat prior, so it has no effective sample size to find. Leave out "
            "`vague`."
        ) from None


class Drawer:
    """Draws the effect, and with it the data of one experiment."""

    def __init__(
        self, model: Any, effect: str, observed: Sequence[str], fixed: Mapping[str, float]
    ) -> None:
        check_model(model, "design", [effect, *observed, *fixed])
        if model.potentials:
            raise CredoError(
                "The design model has a pm.Potential, which random draws would ignore. Express it "
                "with distributions instead."
            )
        if constrained := _constrained(model):
            raise CredoError(
                f"The design model has a transform on {listed(constrained)}, which random draws "
                "would ignore. Build the constraint from distributions, such as a sum of positive "
                "steps."
            )
        causes = set(ancestors([model[name] for name in observed]))
        if idle := [name for name in fixed if model[name] not in causes]:
            raise CredoError(
                f"The data do not depend on {listed(idle)}, so fixing it would change nothing. "
                'Fix the variable that it is computed from, as in fixed={"slope": 0}.'
            )
        model = _held(model, fixed)
        self.observed, outputs = observed, [model[name] for name in (effect, *observed)]
        # Drawing is cheap beside fitting, and so not worth a compiler's time.
        self._function = pytensorf.compile([], outputs, mode="FAST_COMPILE")
        self._streams = pytensorf.find_rng_nodes(outputs)
        try:
            _, example = self.draw([0])
        except NotImplementedError as error:
            raise CredoError(
                f"Experiments cannot be drawn from the design model ({error}). Give each of its "
                "variables a proper prior, not a flat one."
            ) from None
        if sum(values.size for values in example.values()) > _MOST_VALUES:
            raise CredoError(
                f"One simulated experiment may hold at most {_MOST_VALUES:,} values, and this one "
                "has more. Model each arm's count or mean in place of every single outcome."
            )

    def draw(self, seed: Sequence[int]) -> tuple[float, dict[str, Array]]:
        pytensorf.reseed_rngs(self._streams, seed)
        try:
            effect, *values = self._function()
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise CredoError(
                f"The design model drew a value that it does not allow ({cause}). Use a prior that "
                "stays in the allowed range, or clip the value with pm.math.clip."
            ) from None
        return float(effect), dict(zip(self.observed, map(np.asarray, values), strict=True))
