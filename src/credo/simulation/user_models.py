"""Build a user's PyMC models, and refuse those that cannot be simulated."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pymc as pm
from pymc.distributions.mixture import MixtureTransformWarning

from credo.core.errors import CredoError, listed, suggestion

Builder = Callable[[int], Any]


def built(builder: Builder, n: int) -> Any:
    with warnings.catch_warnings():
        # PyMC cannot know that the variable in question will be observed.
        warnings.filterwarnings("ignore", category=MixtureTransformWarning)
        return builder(n)


def check_model(model: Any, role: str, names: Sequence[str]) -> None:
    """`names` are the variables that it must have, of which the first is the effect."""
    if not isinstance(model, pm.Model):
        raise CredoError(
            f"The {role} function must return a PyMC model, but it returned {type(model).__name__}."
        )
    if model.observed_RVs:
        raise CredoError(
            f"The {role} model already observes {listed(v.name for v in model.observed_RVs)}. "
            "credo supplies the simulated data itself, so remove observed= from the model and name "
            "that variable in simulate's `observed`."
        )
    for name in names:
        if name not in model.named_vars:
            raise CredoError(
                f"The {role} model has no variable "
                f"{name!r}.{suggestion(str(name), model.named_vars)} "
                f"Its variables are {listed(model.named_vars)}."
            )
    if model[names[0]].ndim:
        raise CredoError(
            f"The effect {names[0]!r} must be a single number, but it is an array. Define the "
            "one number that the decision is about with pm.Deterministic."
        )


def transformed(transform: Callable[..., Any], model: Any, values: Mapping[str, Any]) -> Any:
    """pm.do or pm.observe, which refuse a model that has initial values."""
    starts = dict(model.rvs_to_initial_values)
    model.rvs_to_initial_values.update(dict.fromkeys(starts))
    try:
        changed = transform(model, values)
    finally:
        model.rvs_to_initial_values.update(starts)
    for variable, start in starts.items():
        if not hasattr(start, "owner") and changed[variable.name] in changed.free_RVs:
            changed.set_initval(changed[variable.name], start)
    return changed


def refuse_placeholders(design: Any, analysis: Any, observed: Sequence[str]) -> None:
    drawn = {variable.name for variable in design.free_RVs}
    held = {variable.name for variable in getattr(analysis, "data_vars", ())}
    if forgotten := sorted((drawn & held) - set(observed)):
        raise CredoError(
            f"The design model draws {listed(forgotten)} at random, but the analysis model holds "
            "it as fixed data. Add it to `observed`, so that the analysis sees each draw. If it is "
            "meant to stay fixed, give it another name in the analysis model."
        )
