"""Whether small studies show other effects than large ones, as when failures go unreported."""

import numpy as np
from scipy.special import stdtr

from credo.core.numerics import Array
from credo.core.result import Check
from credo.core.words import p_value_text
from credo.data.history.studies import History

_FALSE_ALARMS = 0.05
_FEWEST, _AMPLE = 3, 10


def egger(estimates: Array, ses: Array) -> tuple[float, float] | None:
    """The intercept of the regression of estimate / se on 1 / se, and its two-sided p-value.

    This is the classical test of Egger and others (1997).
    """
    if ses.size < _FEWEST or np.ptp(ses) < 1e-6 * ses.max():
        return None
    scores, precisions = estimates / ses, 1 / ses
    gaps = precisions - precisions.mean()
    slope = gaps @ scores / (gaps @ gaps)
    intercept = float(scores.mean() - slope * precisions.mean())
    residuals, dof = scores - intercept - slope * precisions, ses.size - 2
    variance = residuals @ residuals / dof * (1 / ses.size + precisions.mean() ** 2 / (gaps @ gaps))
    if variance < 1e-20 * (scores @ scores) or not variance:  # all on one line, as made-up data are
        return None
    return intercept, float(2 * stdtr(dof, -abs(intercept) / np.sqrt(variance)))


def _scores(history: History) -> tuple[Array, Array]:
    """For counts, log odds ratios from the score and its variance (Harbord and others 2006).

    The usual standard error of few events moves with the estimate, which looks like asymmetry.
    """
    counts = [study.counts for study in history.studies]
    if not all(counts):
        return history.estimates, history.ses
    control, control_n, treatment, treatment_n = np.array(counts, float).T
    events, units = control + treatment, control_n + treatment_n
    score = treatment - events * treatment_n / units
    variance = control_n * treatment_n * events * (units - events) / (units**2 * (units - 1))
    varies = variance > 0
    return score[varies] / variance[varies], variance[varies] ** -0.5


def _is_confirmed(history: History) -> bool:
    found = egger(*_scores(history))
    return found is not None and found[1] < 2 * _FALSE_ALARMS


def small_study_check(history: History) -> Check:
    found = egger(history.estimates, history.ses)
    if found is None:
        return Check(
            "pass",
            "The studies are too few, or too alike in size, to test for small-study effects.",
        )
    intercept, p_value = found
    test = f"Egger's test gives {p_value_text(p_value)}"
    if p_value >= _FALSE_ALARMS:
        weak = f" With under {_AMPLE} studies it can see little." * (len(history.names) < _AMPLE)
        return Check(
            "pass", f"Small studies show no other effects than large ones: {test}.{weak}", p_value
        )
    if not _is_confirmed(history):
        message = f"{test}, but few events alone can cause that, and Harbord's test finds nothing."
        return Check("pass", message, p_value)
    return Check(
        "warn",
        f"Small studies show {'higher' if intercept > 0 else 'lower'} effects than large ones: "
        f"{test}. That happens when disappointing results are left out, so this prior may flatter "
        "the next experiment. Add the missing results, or rely on the large studies.",
        p_value,
    )
