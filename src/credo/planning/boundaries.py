"""The decision rule at each look, as the values that would have to be observed."""

from dataclasses import dataclass, replace

import numpy as np

from credo.core.numerics import Values
from credo.core.outcomes import Totals
from credo.forecasting.arm_boundaries import Case, arm_boundaries
from credo.forecasting.design import Design
from credo.forecasting.estimate_trials import EstimateTrials, rests_on_one_estimate

_MOST_GUARDED = 200  # counts past an edge that may still be too few for a verdict


@dataclass(frozen=True)
class Boundary:
    """What the treatment must show at one `look` for `success`, `futility` or `harm`.

    For a yes/no outcome they are counts of responses, given so many in the `control`. Otherwise
    they are the observed ratio, or the observed difference. Each is the mildest value that stops
    the trial that way, and is None if no value does.
    """

    look: int
    control: float | None
    success: float | None
    futility: float | None
    harm: float | None


def _of_estimates(design: Design, n: float, z: float) -> list[Boundary]:
    trials = EstimateTrials(design, np.array([n]), np.array([z]), sd_varies=False)
    edges = np.array([each[0, 0, :, 0] for each in (trials.success, trials.futility, trials.harm)])
    edges = np.where(np.isfinite(edges), trials.sign * np.minimum(edges, edges[0]), np.nan)
    shown = np.exp(np.clip(edges, -300, 300)) if design.original else edges
    return [
        Boundary(look, None, *(None if np.isnan(value) else value for value in values))
        for look, values in enumerate(shown.T.tolist(), 1)
    ]


def _count(design: Design, seen: Totals, side: int, guard: Values) -> float | None:
    """The first whole count on this side of the edge in `seen`, at which a verdict is given."""
    first = np.floor(seen.treatment) + (side > 0)
    counts = np.clip(first, 0, seen.treatment_n) + side * np.arange(_MOST_GUARDED)
    counts = counts[(counts >= 0) & (counts <= seen.treatment_n) & (side * (counts - first) >= 0)]
    if guard:
        cells, among = seen._replace(treatment=counts), np.ones(counts.size, bool)
        counts = counts[~design.outcome.is_withheld(cells, design.priors, guard, among)]
    return float(counts[0]) if counts.size else None


def _of_arms(design: Design, n: float, z: float, shifts: tuple[float, ...]) -> list[Boundary]:
    outcome, sign, baseline = design.outcome, design.rule.sign, design.baseline_mean
    case, found = Case.typical(design, n, z), []
    (solved,) = arm_boundaries(design.at_baseline(baseline), [case], thorough=True)
    for look, (control_n, treated_n) in enumerate(solved.sizes):
        se = np.sqrt(outcome.unit_variance(baseline) / control_n)
        controls = outcome.whole(control_n * outcome.possible(baseline + se * np.array(shifts)))
        for control in np.unique(controls).tolist():
            success, harm, futility = solved.edges(look, control)
            guards = design.rule.at_z(solved.z[look]), None, design.protocol.rule.harm
            values: list[float | None] = []
            for edge, side, guard in zip(
                (success, futility, harm), (1, -1, -1), guards, strict=True
            ):
                if edge is not None and outcome.is_discrete:
                    seen = Totals(control, control_n, edge, treated_n)
                    values.append(_count(design, seen, side * sign, guard))
                else:
                    values.append(
                        edge and float(edge / treated_n - _control(design, control / control_n))
                    )
            shown = control if outcome.is_discrete else control / control_n
            found.append(Boundary(look + 1, None if design.priors.is_one_arm else shown, *values))
    return found


def _control(design: Design, seen: float) -> float:
    arms = design.priors.arms
    return float(arms[0].mean) if arms and design.priors.is_one_arm else seen


def boundaries(design: Design, n: float, z: float) -> list[Boundary]:
    """Where the control's own result matters: as expected, and two standard errors each side."""
    shifts = (0.0,) if design.priors.is_one_arm else (-2.0, 0.0, 2.0)
    is_plain, first = rests_on_one_estimate(design), design.protocol.looks.first_to_ship
    found = _of_estimates(design, n, z) if is_plain else _of_arms(design, n, z, shifts)
    found = [each if each.look > first else replace(each, success=None) for each in found]
    last = design.protocol.looks.count  # which stops whatever it shows
    return [replace(b, futility=None, harm=None) if b.look == last else b for b in found]
