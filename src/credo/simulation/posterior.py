"""A user's analysis model at one size, turned once into plain functions of arrays."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc import pytensorf
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors

from credo.core.errors import CredoError, listed
from credo.core.numerics import Array
from credo.simulation.laplace import Batch
from credo.simulation.numpy_backend import NUMPY
from credo.simulation.user_models import check_model, transformed

Data = Mapping[str, Array]
_CELLS_AT_ONCE = 60_000  # points times data values; small enough for the processor's cache


def _check_observed(model: Any, name: str, values: Array) -> None:
    variable = model[name]
    if variable not in model.free_RVs and variable not in model.data_vars:
        raise CredoError(
            f"{name!r} is in `observed`, so the analysis model must give it a distribution "
            "or declare it with pm.Data."
        )
    if (shape := tuple(map(int, variable.shape.eval(mode="FAST_COMPILE")))) != values.shape:
        raise CredoError(
            f"{name!r} has the shape {values.shape} in the design and {shape} in the "
            "analysis. Give it the same shape in both models."
        )
    if not np.allclose(values.astype(variable.dtype), values, equal_nan=True):
        raise CredoError(
            f"{name!r} has fractions in the design, but whole numbers in the analysis. "
            "Give it a continuous distribution in the analysis, or round it in the design."
        )


class Posterior:
    """The analysis model, with the data as an input."""

    def __init__(self, model: Any, effect: str, example: Data) -> None:
        check_model(model, "analysis", [effect, *example])
        self.effect = effect
        self._values_a_point = sum(values.size for values in example.values())
        for name, values in example.items():
            _check_observed(model, name, values)
        seen = {
            name: pytensor.shared(
                values.astype(model[name].dtype), f"{name}_seen", shape=model[name].type.shape
            )
            for name, values in example.items()
            if model[name] in model.free_RVs
        }
        self.model = transformed(pm.observe, model, seen)
        if self.model.discrete_value_vars:
            raise CredoError(
                f"{listed(v.name for v in self.model.discrete_value_vars)} is discrete and "
                "unobserved, and credo can fit only continuous unknowns. Add it to `observed`, or "
                "marginalise it out, as pm.Mixture does."
            )
        (self._effect,) = self.model.replace_rvs_by_values([self.model[effect]])
        if not set(ancestors([self._effect])) & set(self.model.value_vars):
            raise CredoError(
                f"The effect {effect!r} is a constant in the analysis model, so the data cannot "
                "change it. Give it a prior."
            )
        self._density = self.model.logp()
        used = set(ancestors([self._density, self._effect]))
        self._holders = {
            name: self.model.rvs_to_values.get(self.model[name], self.model[name])
            for name in example
        }
        if idle := [name for name, holder in self._holders.items() if holder not in used]:
            raise CredoError(
                f"The analysis model does not use {listed(idle)}. Leave it out of `observed`."
            )

    def as_inputs(self, data: Data) -> dict[str, Array]:
        """The data, under the names and types that the model holds them by."""
        return {
            holder.name: data[name].astype(holder.dtype) for name, holder in self._holders.items()
        }

    @cached_property
    def _first_point(self) -> dict[str, Array]:
        return dict(self.model.initial_point(random_seed=0))

    @property
    def start(self) -> Array:
        return np.concatenate([np.ravel(self._first_point[v.name]) for v in self.model.value_vars])

    @cached_property
    def _functions(self) -> tuple[Any, Any]:
        """Each takes a matrix of points and then the data."""
        point, points, at = pt.dvector("point"), pt.dmatrix("points"), 0
        inputs = [holder.type() for holder in self._holders.values()]
        swaps = dict(zip(self._holders.values(), inputs, strict=True))
        for variable in self.model.value_vars:
            first = self._first_point[variable.name]
            part = point[at : at + first.size].reshape(first.shape) if first.ndim else point[at]
            swaps[variable] = variable.type.filter_variable(part.astype(variable.dtype))
            at += first.size
        graphs = graph_replace([self._density, self._effect], swaps, strict=False)
        # A failed check of a parameter must give one point no weight, not stop the whole batch.
        graphs = rewrite_graph(
            graphs, include=(), custom_rewrite=in2out(local_check_parameter_to_ninf_switch)
        )
        density, effect = pytensorf.rewrite_pregrad(graphs)
        with_gradient, with_effect = (
            pytensor.function(
                [points, *inputs],
                vectorize_graph([density, other], {point: points}),
                mode=NUMPY,
                on_unused_input="ignore",
                trust_input=True,
            )
            for other in (pt.grad(density, point), effect)
        )
        return with_gradient, with_effect

    def given(self, data: Data) -> tuple[Batch, Batch]:
        """The log density with its gradient, and with the effect."""
        inputs = self.as_inputs(data).values()
        rows = max(_CELLS_AT_ONCE // self._values_a_point, 1)

        def batched(function: Any) -> Batch:
            def evaluate(points: Array) -> tuple[Array, Array]:
                parts = [
                    function(points[at : at + rows], *inputs) for at in range(0, len(points), rows)
                ]
                first, second = map(np.concatenate, zip(*parts, strict=True))
                return first, second

            return evaluate

        return batched(self._functions[0]), batched(self._functions[1])
