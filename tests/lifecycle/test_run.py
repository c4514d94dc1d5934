import json

import numpy as np
import polars as pl
import pytest

import credo
from credo.cli import main
from tests.support import EIGHT_SCHOOLS, PLACEBO_ARMS, rows

PLAN = '[plan]\nsd = 15\neffect = "normal(5, 5)"\nn = 200\n'
RATES = '[plan]\nbaseline = 0.1\neffect = "normal(0.03, 0.01)"\n'
ANALYZE = '[analyze]\nfile = "data.csv"\nmetric = "y"\n'
POOL = '[pool]\nfile = "history.csv"\nscale = "difference"\n'


@pytest.fixture
def write(tmp_path):
    rng = np.random.default_rng(0)
    rows(rng.normal(50, 15, 200), rng.normal(55, 15, 200)).write_csv(tmp_path / "data.csv")
    pl.DataFrame(EIGHT_SCHOOLS).write_csv(tmp_path / "history.csv")

    def write(text, encoding="utf-8"):
        (tmp_path / "e.toml").write_text(text, encoding)
        return tmp_path / "e.toml"

    return write


def test_the_loop_equals_its_verbs_under_one_rule(write, tmp_path):
    shared = 'threshold = 0.9\nmargin = 1\nprior = "pool"\n'
    stress = '[stress]\nbias = "normal(0, 1)"\n'
    result = credo.run(write(shared + POOL + "[plan]\nsd = 15\nn = 200\n" + ANALYZE + stress))
    past = credo.pool(tmp_path / "history.csv", scale="difference")
    terms = {"threshold": 0.9, "margin": 1, "prior": past}
    analysis = credo.analyze(tmp_path / "data.csv", metric="y", **terms)
    assert result.plan.curve == credo.plan(sd=15, n=200, effect=past, **terms).curve
    assert result.analyze.verdict == analysis.verdict
    assert result.stress.effect.mean == pytest.approx(
        credo.stress(analysis, bias="normal(0, 1)").effect.mean
    )
    assert result.forecast == result.plan.curve[0]
    assert credo.stress(json.loads(result.to_json())["analyze"]).rule == result.stress.rule


def test_before_data_exist_it_gives_the_plan(write):
    result = credo.run(write(PLAN + ANALYZE.replace("data.csv", "later.csv") + "[stress]"))
    assert result.steps == [result.plan] and "later.csv" in str(result)


def test_a_rule_under_one_table_holds_for_all_and_a_second_is_refused(write):
    assert credo.run(write(PLAN + ANALYZE + "threshold = 0.8")).plan.rule.threshold == 0.8
    with pytest.raises(credo.CredoError, match="State it once"):
        credo.run(write(PLAN + "threshold = 0.9\n" + ANALYZE + "threshold = 0.8"))


def test_looks_reach_the_analysis(write):
    result = credo.run(write(PLAN.replace("200", "400") + "looks = 2\n" + ANALYZE + "look = 1"))
    assert result.analyze.rule.threshold == result.plan.curve[0].looks[0].threshold > 0.95


def test_a_win_that_the_stress_test_undoes_is_flagged(write):
    result = credo.run(write(PLAN + ANALYZE + '[stress]\nbias = "normal(0, 9)"'))
    assert "does not survive" in str(result)


def _counts(control, treatment, n):
    return f'counts = ["control={control}/{n}", "treatment={treatment}/{n}"]\n'


def test_a_plan_with_a_bias_keeps_its_threshold_and_decides(write):
    text = 'prior = "normal(0.02, 0.01)"\n' + RATES + 'bias = "normal(0, 0.015)"\nalpha = 0.025\n'
    result = credo.run(write(text + "n = 20000\n[analyze]\n" + _counts(2000, 2450, 20000)))
    assert result.plan.rule.threshold == result.analyze.rule.threshold
    assert result.analyze.verdict.decision == "undecided" and not result.stress.passes
    assert not result.stress.warnings


@pytest.mark.parametrize(
    ("events", "decision", "action"),
    [(290, "ship", "stop"), (244, "undecided", "continue"), (198, "undecided", "stop")],
)
def test_a_look_allows_for_the_plans_bias(write, events, decision, action):
    text = RATES + 'bias = "normal(0.01, 0.005)"\nn = 6000\nlooks = 3\nfutility = 0.2\n'
    found = credo.run(write(text + "[analyze]\nlook = 1\n" + _counts(200, events, 2000))).analyze
    assert (found.verdict.decision, found.look.action) == (decision, action)


def test_counts_under_stress_keep_the_files_scale(write):
    counts = _counts(400, 480, 4000)
    text = f"margin = 0.002\n{RATES}relevant = 0.025\nn = 4000\n[analyze]\n{counts}[stress]\n"
    inherited, own = (credo.run(write(text + more)).stress for more in ("", counts))
    assert vars(own.effect) == pytest.approx(vars(inherited.effect), rel=1e-4)
    assert own.prob_relevant == pytest.approx(inherited.prob_relevant)


def test_all_errors_come_at_once(write, capsys):
    text = 'threshold = 95\n[plan]\neffect = "norml(0, 1)"\ntargt = 0.8\nn = "many"\n[analyse]\n'
    with pytest.raises(SystemExit):
        main(["run", str(write(text + '[stress]\nby = "x"\n[pool]\nfile = "gone.csv"'))])
    lines = capsys.readouterr().err.splitlines()
    expected = [
        "'analyze'?",
        "write 0.95",
        "norml",
        "'target'?",
        "whole number",
        "[analyze].",
        "gone.csv",
    ]
    assert len(lines) == 8 and all(
        words in line for words, line in zip(expected, lines[1:], strict=True)
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(write, encoding):
    assert credo.run(write('title = "Café"\r\n' + PLAN, encoding)).title == "Café"


def test_an_experiment_is_never_its_own_prior(write):
    text = 'prior = "pool"\n' + POOL + ANALYZE
    path = write(text + 'append_to = "history.csv"\nstudy = "now"')
    first, second = credo.run(path), credo.run(path)
    assert second.pool.next == first.pool.next and "left out" in str(second)
    with pytest.raises(credo.CredoError, match="count twice"):
        credo.run(write(text))


@pytest.mark.parametrize(("bias", "decision"), [(0.1, "ship"), (20, "undecided")])
def test_the_history_gets_the_verdict_of_the_whole_run(write, tmp_path, bias, decision):
    text = f'append_to = "new.csv"\nstudy = "now"\n[stress]\nbias = "normal(0, {bias})"'
    result = credo.run(write(ANALYZE + text))
    assert (result.analyze.verdict.decision, result.verdict.decision) == ("ship", decision)
    assert pl.read_csv(tmp_path / "new.csv")["decision"].to_list() == [decision]
    assert "Added 'now'" in str(result)


def test_a_monitored_win_that_fails_its_stress_test_is_not_stored_as_one(write, in_demo_folder):
    text = '[monitor]\nfile = "checkout.csv"\nmetric = "converted"\ndate = "day"\nhorizon = 3078\n'
    credo.run(write(text + 'append_to = "new.csv"\nstudy = "now"\n[stress]\nbias = "normal(0, 1)"'))
    assert pl.read_csv("new.csv").select("decision", "date").rows() == [("undecided", "2026-03-08")]


def test_a_run_that_is_refused_adds_nothing_to_the_history(write, tmp_path):
    with pytest.raises(credo.CredoError, match=r"\[stress\]"):
        credo.run(write(ANALYZE + 'append_to = "new.csv"\nstudy = "now"\n[stress]\nmetric = "z"'))
    assert not (tmp_path / "new.csv").exists()


@pytest.mark.parametrize("plan", ["", PLAN])
@pytest.mark.parametrize(("top", "is_stated"), [("", False), ('direction = "higher"\n', True)])
def test_the_deciding_metrics_direction_says_nothing_of_the_others(write, plan, top, is_stated):
    analyze = ANALYZE.replace('"y"', '["y:lower", "p50(y)"]')
    deciding, other = credo.run(write(top + plan + analyze)).analyze.metrics.values()
    assert (deciding.rule.direction, other.rule.direction) == ("lower", "higher")
    assert other.has_direction == is_stated


def test_one_arms_history_is_the_baseline(write, tmp_path):
    pl.DataFrame(PLACEBO_ARMS).write_csv(tmp_path / "arms.csv")
    text = 'control_prior = "pool"\n[pool]\nfile = "arms.csv"\n[plan]\neffect = 0.3\nn = 24'
    result = credo.run(write(text))
    assert result.plan.priors["baseline"].mean == pytest.approx(result.pool.next.mean, abs=0.005)


def test_adding_a_plan_does_not_move_the_margin_to_the_historys_scale(write):
    text = "margin = 3\n" + POOL.replace("difference", "log_ratio") + ANALYZE
    pl.DataFrame(EIGHT_SCHOOLS).with_columns(pl.col("estimate", "se") / 100).write_csv(
        write("").with_name("history.csv")
    )
    alone, planned = (
        credo.run(write(text + more)).analyze for more in ("", "[plan]\nsd = 15\nbaseline = 50")
    )
    assert (planned.rule, planned.verdict) == (alone.rule, alone.verdict)


def test_a_saved_prior_never_holds_the_experiment_itself(write, tmp_path):
    (tmp_path / "history.csv").write_text("study,estimate,se\nnow,5,1.5\n")
    text = (
        POOL + 'save_prior = "next.json"\n' + ANALYZE + 'append_to = "history.csv"\nstudy = "now"'
    )
    with pytest.raises(credo.CredoError, match="no experiment to pool"):
        credo.run(write(text))
    assert not (tmp_path / "next.json").exists()


@pytest.mark.parametrize(
    ("ids", "top", "under_plan", "under_analyze", "word"),
    [
        ("store_id", "", "", 'unit = "store_id"\n', "stores"),
        ("pupil_id", "", "", "", "pupils"),
        ("pupil_id", 'unit_name = "child"\n', "", "", "children"),
        ("pupil_id", "", 'unit_name = "Filiale/Filialen"\n', "", "Filialen"),
        ("x", "", "", "", "users"),
    ],
)
@pytest.mark.parametrize("stress", ["", "estimate = 5\nse = 1.5\n"])
def test_every_step_uses_one_word(
    write, tmp_path, ids, top, under_plan, under_analyze, word, stress
):
    pl.read_csv(tmp_path / "data.csv").with_row_index(ids).write_csv(tmp_path / "data.csv")
    text = f"{top}{PLAN}{under_plan}{ANALYZE}{under_analyze}[stress]\n{stress}"
    assert [step.noun.many for step in credo.run(write(text)).steps] == [word] * 3


def test_the_plan_has_the_datas_word_before_they_exist(write):
    text = PLAN + ANALYZE.replace("data.csv", "later.csv") + 'unit = "store_id"'
    assert credo.run(write(text)).plan.noun.many == "stores"


def test_a_plans_patients_reach_data_that_name_nobody(write):
    text = '[plan]\nagainst = 0.2\neffect = 0.2\nn = 40\n[analyze]\ncounts = "15/40"\n[stress]'
    assert {step.noun.many for step in credo.run(write(text)).steps} == {"patients"}
