"""A PyTensor mode that evaluates a graph with NumPy, so that nothing waits for a compiler.

On a batch of points, NumPy's vectorised functions are also faster than PyTensor's compiled loops.
PyTensor's own Python mode is not, because it visits each element in Python wherever an operation
has no single NumPy function.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor import scalar
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.graph.rewriting.basic import MergeOptimizer, in2out, node_rewriter
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.link.vm import VMLinker
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.utils import import_func_from_string


def _softplus(x: Any) -> Any:
    # A likelihood often needs it at both x and -x, which can then share the costly term.
    unsigned = x.owner.inputs[0] if x.owner and x.owner.op == pt.neg else x
    return pt.maximum(x, 0) + pt.log1p(pt.exp(-pt.abs(unsigned)))


def _log1mexp(x: Any) -> Any:
    return pt.switch(x < -np.log(2), pt.log1p(-pt.exp(x)), pt.log(-pt.expm1(x)))


def _clip(x: Any, low: Any, high: Any) -> Any:
    return pt.switch(x < low, low, pt.switch(x > high, high, x))


_FORMULAS: dict[type, Callable[..., Any]] = {
    scalar.Softplus: _softplus,
    scalar.Log1mexp: _log1mexp,
    scalar.Clip: _clip,
    scalar.Sigmoid: lambda x: 1 / (1 + pt.exp(-x)),  # SciPy's is not vectorised
}


def _spelled_out(fgraph: Any, node: Any) -> list[Any] | None:
    """The same value, from operations that NumPy has."""
    if (formula := _FORMULAS.get(type(node.op.scalar_op))) is None:
        return None
    dtype = node.outputs[0].dtype
    return [formula(*(x.astype(dtype) for x in node.inputs)).astype(dtype)]


def _switch(condition: Any, chosen: Any, other: Any) -> Any:
    """Most switches guard against an invalid value, and so take the same side throughout."""
    shape, trues = np.broadcast(condition, chosen, other).shape, np.count_nonzero(condition)
    if trues == condition.size and chosen.shape == shape:
        return chosen
    if trues == 0 and other.shape == shape:
        return other
    return np.where(condition, chosen, other)


def _fold(function: Callable[..., Any], node: Any) -> Callable[..., Any]:
    pairwise = partial(function, dtype=node.outputs[0].dtype)
    if len(node.inputs) == 2:
        return pairwise
    # The terms that are broadcast most go first, so that few steps work on a full array.
    order = np.argsort([-sum(x.type.broadcastable) for x in node.inputs], kind="stable").tolist()
    return lambda *terms: reduce(pairwise, [terms[at] for at in order])


def _numpy_function(node: Any) -> Callable[..., Any] | None:
    operation, dtype = node.op.scalar_op, node.outputs[0].dtype
    match operation:
        case scalar.Switch():
            return _switch
        case scalar.Add():
            return _fold(np.add, node)
        case scalar.Mul():
            return _fold(np.multiply, node)
        case scalar.Cast() | scalar.Identity():
            return np.asarray
        case scalar.Second():
            return lambda like, value: np.broadcast_arrays(like, value)[1]
    name, arity, _ = getattr(operation, "nfunc_spec", None) or (None, None, None)
    if arity != len(node.inputs):
        return None
    function: Callable[..., Any] = import_func_from_string(name)
    if dtype == "bool" or any(x.dtype == dtype for x in node.inputs):
        return function
    # NumPy would work on small integers in half precision.
    return lambda *arrays: function(*(array.astype(dtype) for array in arrays))


class _Call(Op):  # type: ignore[misc]
    """An operation that calls a function of arrays, without the checks that Elemwise repeats."""

    def __init__(self, function: Callable[..., Any], dtypes: Sequence[str]) -> None:
        self.function, self.dtypes = function, dtypes

    def perform(self, node: Any, inputs: Any, output_storage: Any) -> None:
        found = self.function(*inputs)
        if len(self.dtypes) == 1:
            output_storage[0][0] = np.asarray(found, self.dtypes[0])
            return
        for storage, array in zip(output_storage, found, strict=True):
            storage[0] = array


def _compiled(node: Any) -> Callable[..., Any]:
    """For the few operations that NumPy lacks, such as an incomplete gamma function's gradient."""

    @cache  # on the first call, because during a rewrite PyTensor's default mode is this one
    def function() -> Any:
        inputs = [x.type() for x in node.inputs]
        return pytensor.function(inputs, node.op(*inputs), on_unused_input="ignore")

    return lambda *arrays: function()(*arrays)


def _as_call(fgraph: Any, node: Any) -> list[Any]:
    call = _Call(_numpy_function(node) or _compiled(node), [y.dtype for y in node.outputs])
    return list(Apply(call, node.inputs, [y.type() for y in node.outputs]).outputs)


_FOR_COMPILERS = [
    "cxx_only",
    "BlasOpt",
    "fusion",
    "inplace",
    "local_pow_to_nested_squaring",  # which fuses operations
    "local_usmm",  # which looks for a BLAS library, and warns if it finds none
]
# Positions are those of PyTensor's rewrite database, where the last merge comes at 100.
_REWRITES = RewriteDatabaseQuery(include=["fast_run"], exclude=_FOR_COMPILERS).register(
    (in2out(node_rewriter([Elemwise])(_spelled_out)), 98),
    (MergeOptimizer(), 98.5),
    (in2out(node_rewriter([Elemwise])(_as_call)), 99),
)
NUMPY = Mode(VMLinker(allow_gc=True, use_cloop=False, c_thunks=False), _REWRITES)
