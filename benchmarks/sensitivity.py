"""stress against one PyMC fit for each width of the bias prior."""

import pymc as pm

import credo
from benchmarks.timing import Row, agree, timed, warm_fit

_OPTIONS = {
    "counts": {"control": (100, 1000), "treatment": (160, 1000)},
    "prior": "normal(0, 1)",
    "control_logit_prior": "normal(-2, 1)",
}


def binary_sweep() -> Row:
    ours, sweep = timed(lambda: credo.stress(**_OPTIONS).sweep, 9)
    theirs = 0.0
    for point in sweep[1::7]:
        with pm.Model() as model:
            control, effect = pm.Normal("control", -2, 1), pm.Normal("effect", 0, 1)
            pm.Binomial("before", 1000, logit_p=control, observed=100)
            treated = control + effect + pm.Normal("bias", 0, point.bias_sd)
            pm.Binomial("after", 1000, logit_p=treated, observed=160)
        seconds, draws = warm_fit(model)
        agree(
            "the probability that the effect is real",
            point.prob_success,
            float((draws["effect"] > 0).mean()),
            0.06,
        )
        theirs += seconds
    work = "`stress` of a rate, at 41 sizes of bias and with its tipping point"
    return Row(work, "PyMC, at 6 of those sizes", ours, theirs, 200)


def heavy_tails() -> Row:
    """A Student-t with 200 degrees of freedom is all but normal, so the answers must agree."""

    def whole(shape: str) -> credo.Stress:
        beliefs = {"prior": f"{shape}0%, 20%)", "bias": f"{shape}0%, 5%)"}
        result = credo.stress(counts=_OPTIONS["counts"], scale="relative", **beliefs)
        result.to_json()
        return result

    theirs, normal = timed(lambda: whole("normal("), 3)
    ours, heavy = timed(lambda: whole("t(200, "), 1)  # a second run would reuse the first's tables
    agree("the probability", heavy.effect.prob_success, normal.effect.prob_success, 0.002)
    work = "`stress` of a rate with Student-t priors on the lift and the bias, as JSON"
    return Row(work, "the same with normal priors", ours, theirs, 1 / 10)


COMPARISONS = [binary_sweep, heavy_tails]
