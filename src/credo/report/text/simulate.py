"""A simulated plan in words."""

from credo.core.words import chance, number, threshold_text
from credo.report.document import Document, Table
from credo.report.phrases import interval_name
from credo.simulation.laplace import DRAWS
from credo.simulation.psis import k_threshold
from credo.simulation.result import SimulatedPoint, Simulation


def points_of(result: Simulation) -> list[SimulatedPoint]:
    return [point for point in result.curve if isinstance(point, SimulatedPoint)]


def size_text(result: Simulation, size: float, about: str = "") -> str:
    """Only the user's model knows what a size counts, unless `unit_name` says so."""
    counted = result.noun.count(size) if "unit_name" in result.inputs else f"{size:,.0f}"
    return f"a sample size of {about}{counted}"


def measure_name(point: SimulatedPoint) -> str:
    """What the share of wins is called, which depends on whether the true effect was fixed."""
    if point.false_positive_rate is not None:
        return "false positive rate"
    return "chance of a win" if point.power is None else "power"


def _error(point: SimulatedPoint) -> str:
    return f"{100 * (point.mc_error or 0):.1f}"


def _is_solved(result: Simulation) -> bool:
    """Whether a search for the size was asked for, and got as far as an answer."""
    return result.target is not None and bool(result.complete or result.sample_size)


def headline(result: Simulation) -> str:
    point = points_of(result)[-1]
    size, name = size_text(result, point.n), measure_name(point)
    if result.target is None or not _is_solved(result):
        return f"With {size}, the {name} is {chance(point.assurance)}."
    target = threshold_text(result.target)
    if result.sample_size is not None:
        return (
            f"The {name} reaches {target} with {size_text(result, result.sample_size, 'about ')}."
        )
    if result.limit is not None and result.limit <= result.target:
        return f"No sample size keeps the {name} at {target}."
    return f"The {name} does not reach {target} with {size}, the largest that was simulated."


def _noise(result: Simulation) -> list[str]:
    if not _is_solved(result):
        point = points_of(result)[-1]
        return [
            f"That figure comes from {point.sims - point.failed:,} simulated experiments, and its "
            f"Monte Carlo standard error is {_error(point)} percentage points."
        ]
    if result.sample_size is None:
        return []
    low, high = result.sample_size_range or (None, None)
    reach = f"anywhere from {low or 1:,} to {high:,}" if high else f"{low or 1:,} or more"
    return [f"Allowing for the noise of the simulation, the size that is needed could be {reach}."]


def _answer(result: Simulation) -> list[str]:
    found = _noise(result)
    if result.limit is not None:
        found.append(
            f"As the sample grows, the {measure_name(points_of(result)[-1])} approaches "
            f"{chance(result.limit)}, provided that enough data would reveal the true effect."
        )
    if result.prior_ess is not None:
        found.append(
            "The analysis prior holds as much information as "
            f"{size_text(result, result.prior_ess)}, found by matching variances."
        )
    return found


def _audits(result: Simulation) -> list[str]:
    return [
        f"With {size_text(result, point.n)}, {audit.fits:,} experiments were fitted again by full "
        f"MCMC (NUTS), which changed the decision in {audit.disagreements:,} of them. The "
        f"posterior probabilities differed by {100 * audit.mean_gap:.1f} percentage points on "
        f"average, and by {100 * audit.largest_gap:.1f} at most."
        for point in points_of(result)
        if (audit := point.audit)
    ]


def _chances(points: list[SimulatedPoint]) -> Table:
    name = measure_name(points[-1])
    columns = ["Sample size", name.capitalize(), "Monte Carlo error"]
    rows = [[f"{p.n:,}", chance(p.assurance), f"{_error(p)} points"] for p in points]
    note = (
        "A win is an experiment whose analysis passes the decision rule. The Monte Carlo error is "
        "one standard error, and simulating more experiments reduces it."
    )
    if points[-1].power is None and points[-1].false_positive_rate is None:
        columns.append("Chance of a true win")
        rows = [[*row, chance(p.true_success)] for row, p in zip(rows, points, strict=True)]
        note += " In a true win, the effect really is on the good side."
    return Table(f"The {name} at each sample size", columns, rows, 0, note)


def _estimates(points: list[SimulatedPoint], level: float) -> Table:
    rows = [
        [f"{p.n:,}", number(p.bias, p.width, True), chance(p.coverage), number(p.width)]
        for p in points
    ]
    columns = ["Sample size", "Bias of the estimate", "Interval's coverage", "Interval's width"]
    note = (
        f"The estimate is the posterior mean. Coverage is the share of experiments whose "
        f"{interval_name(level)} held the true effect. Bias and width are on the scale of the "
        "model's effect."
    )
    return Table("How well the effect is estimated", columns, rows, 0, note, for_analysts=True)


def _fit_row(point: SimulatedPoint) -> list[str]:
    k = "none" if point.largest_pareto_k is None else f"{point.largest_pareto_k:.2f}"
    return [
        *(f"{count:,}" for count in (point.n, point.sims, point.laplace)),
        k,
        *(f"{count:,}" for count in (point.nuts, point.doubtful, point.failed)),
    ]


def _fits(points: list[SimulatedPoint]) -> Table:
    columns = ["Sample size", "Experiments", "Laplace's method", "Largest Pareto k"]
    columns += ["NUTS", "Doubtful", "Failed"]
    limits = " or ".join(f"{k_threshold(draws):.2f} with {draws:,} draws" for draws in DRAWS)
    note = (
        "Pareto k checks the fits by Laplace's method, and lower is better. One is kept only "
        f"if its k is at most {limits}, so the largest k shown has passed. Every other experiment "
        "goes to NUTS. A doubtful fit is one where NUTS diverged or mixed badly, and it is still "
        "counted. A failed fit gave no posterior, and is left out."
    )
    rows = [_fit_row(point) for point in points]
    return Table("How the experiments were fitted", columns, rows, 0, note, for_analysts=True)


def _assumptions(result: Simulation) -> list[str]:
    rule = result.rule
    return [
        f"An experiment is a win if the posterior probability that {result.inputs['effect']!r} is "
        f"{rule.side} {rule.margin:g} exceeds {threshold_text(rule.threshold)}.",
        f"Each experiment was fitted by {result.method}. The random seed was "
        f"{result.inputs['seed']}.",
    ]


def describe(result: Simulation) -> Document:
    points, is_unreached = points_of(result), _is_solved(result) and result.sample_size is None
    return Document(
        headline(result),
        _answer(result),
        result.warnings,
        [_chances(points), _estimates(points, result.level), _fits(points)],
        notes=_audits(result),
        assumptions=_assumptions(result),
        tone="unsure" if is_unreached else "plain",
    )
