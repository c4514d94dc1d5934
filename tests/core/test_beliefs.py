import json

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from credo.core.beliefs import distribution, effect_belief, on_scale, pinned
from credo.core.errors import CredoError
from credo.core.outcomes import Binary
from credo.core.storage import save_prior


@pytest.mark.parametrize(
    ("text", "mean", "sd", "scale"),
    [
        ("Normal(mean=1, sd=2e-1)", 1, 0.2, None),
        ("-0.4", -0.4, 0, None),
        ("2%", 0.02, 0, "relative"),
        ("between(0, 2%)", 0.01, 0.01 / 1.6448536, "relative"),
        ("beta(mean=0.1, n=200)", 0.1, np.sqrt(0.09 / 201), None),
        ("0.5*-1 + 0.5*1e+0", 0, 1, None),
        ("80%*normal(0, 1) + 20%*normal(0, 5)", 0, np.sqrt(5.8), None),
    ],
)
def test_notation(text, mean, sd, scale):
    belief = distribution("effect", text)
    assert (belief.mean, belief.sd, belief.scale) == (approx(mean), approx(sd), scale)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("nromal(0, 1)", "Did you mean 'normal'"),
        ("normal(0,5, 1,2)", r"normal\(mean, sd\)"),
        ("normal(0, -1)", "negative"),
        ("normal(0.01, 2%)", "percentages"),
        ("0.5*normal(0, 1) + 0.2*normal(0, 2)", "sum to 0.7"),
        ("0.5*normal(0, 1) + 0.5*beta(1, 1)", "betas alone"),
        ("__import__('os')", "no distribution"),
        ("normal(0, 1) +", "Write a number"),
        ("absent.json", "Cannot read"),
        ([1.0, 2.0], "100 or more"),
        (float("nan"), "finite"),
    ],
)
def test_bad_beliefs_name_the_cause(given, words):
    with pytest.raises(CredoError, match=words):
        distribution("effect", given)


@pytest.mark.parametrize(
    "frozen", [stats.norm(1, scale=2), stats.t(4, 1, 2), stats.gamma(3), stats.halfnorm(scale=2)]
)
def test_scipy_distributions_keep_their_shape(frozen):
    p = np.array([0.02, 0.3, 0.9, 0.999])
    assert effect_belief("effect", frozen).cdf(frozen.ppf(p)) == approx(p, abs=1e-3)


def test_draws_become_a_mixture_of_the_family_that_the_role_needs():
    rng = np.random.default_rng(1)
    bumps = np.append(rng.normal(0, 1, 7000), rng.normal(6, 0.5, 3000))
    assert effect_belief("effect", bumps).cdf([0, 3, 6]) == approx([0.35, 0.7, 0.85], abs=0.015)
    control, _ = Binary().arm_priors(None, rng.beta(20, 180, 20000))
    assert control.a + control.b == approx([200], rel=0.06)


@pytest.mark.parametrize("text", ["normal(0.1, 0.3)", "0.3*0 + 0.7*t(2, 0, 0.1)"])
def test_a_log_ratio_belief_converts_through_the_baseline(text):
    belief = pinned(effect_belief("effect", text), "log_ratio")
    converted = on_scale("effect", belief, "difference", 50)
    logs = np.array([-0.4, -0.1, 0.05, 0.5])
    assert converted.cdf(50 * np.expm1(logs)) == approx(belief.cdf(logs), abs=1e-3)
    with pytest.raises(CredoError, match="baseline="):
        on_scale("effect", belief, "difference", None)


def test_saved_priors_round_trip_and_guard_other_files(tmp_path):
    path = tmp_path / "prior.json"
    prior = effect_belief("effect", "0.8*normal(0, 1) + 0.2*normal(1, 5)").labelled(
        None, "log_odds"
    )
    save_prior(path, prior)
    loaded = distribution("effect", str(path))
    assert (loaded.scale, loaded.sd) == ("log_odds", approx(prior.sd))
    with pytest.raises(CredoError, match="not about one arm"):
        Binary().arm_priors(path, None)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(CredoError, match="Upgrade"):
        distribution("effect", path)
    path.write_text("study,estimate,se\n")
    with pytest.raises(CredoError, match="not a saved prior"):
        save_prior(path, prior)
    assert path.read_text() == "study,estimate,se\n"
