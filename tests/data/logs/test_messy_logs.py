"""Times, ids and logs as they are really exported give the clean result, or name the cause."""

import pandas as pd
import pytest
from pytest import approx

import credo
from credo.data.logs import audit
from tests.random_logs import NAMES, START, logs

BERLIN = "Europe/Berlin"  # whose summer time starts within these logs


def analyze(assignments, log, metric="count()", **options):
    return credo.analyze(
        assignments, event_log=log, metric=metric, **NAMES | {"window": "2d"} | options
    )


def figures(result):
    return [(arm.n, arm.mean) for arm in result.deciding[1].arms.values()]


@pytest.fixture(scope="module")
def clean():
    return figures(analyze(*logs()))


def _utc(times):
    return times.dt.tz_localize("UTC")


PLAIN = {
    "iso": lambda t: t.dt.strftime("%Y-%m-%dT%H:%M:%S"),
    "american": lambda t: t.dt.strftime("%m/%d/%Y %I:%M:%S %p"),
    "german": lambda t: t.dt.strftime("%d.%m.%Y %H:%M:%S"),
    "compact": lambda t: t.dt.strftime("%Y%m%dT%H%M%S"),
    "spreadsheet": lambda t: (t - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D"),
}
ZONED = {
    "typed": lambda t: _utc(t).dt.tz_convert(BERLIN),
    "offsets": lambda t: _utc(t).dt.tz_convert(BERLIN).astype(str),
    "z": lambda t: t.dt.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
    "bigquery": lambda t: t.dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
    "india": lambda t: _utc(t).dt.tz_convert("Asia/Kolkata").dt.strftime("%d/%m/%Y %H:%M:%S %z"),
    "seconds": lambda t: (t - pd.Timestamp(0)) // pd.Timedelta("1s"),
    "nanoseconds": lambda t: (t - pd.Timestamp(0)) // pd.Timedelta("1ns"),
}


@pytest.mark.parametrize("form", [*PLAIN, *ZONED])
def test_times_keep_their_time_of_day_and_their_zone(form, clean, tmp_path):
    assignments, log = logs()
    log["at"] = (PLAIN | ZONED)[form](log["at"])
    log.to_csv(tmp_path / "log.csv", index=False)
    if form in ZONED:
        with pytest.raises(credo.CredoError, match=r"time zone in the event log.*time_zone='UTC'"):
            analyze(assignments, log)
        assignments["exposed"] = _utc(assignments["exposed"]).dt.tz_convert("America/New_York")
    assert figures(analyze(assignments, log)) == clean
    assert figures(analyze(assignments, tmp_path / "log.csv")) == clean


def test_plain_times_take_the_zone_that_is_given_with_its_summer_time():
    assignments, log = logs(events=20_000)
    options = {"window": "1h", "time_zone": BERLIN, "as_of": "2026-04-02T12:00+02:00"}

    def local(times):
        return _utc(times).dt.tz_convert(BERLIN).dt.tz_localize(None)

    exposed, at = assignments["exposed"], log["at"]
    found = [
        figures(
            analyze(
                assignments.assign(exposed=first(exposed)), log.assign(at=second(at)), **options
            )
        )
        for first, second in ((_utc, _utc), (local, _utc), (_utc, local))
    ]
    assert found[0] == found[1] == found[2]


def test_a_log_of_days_counts_all_of_the_first_day_and_none_of_it_as_before():
    assignments, log = logs()
    log["at"] = log["at"].dt.strftime("%Y-%m-%d")
    by_day = assignments.assign(exposed=assignments["exposed"].dt.floor("D"))
    found = analyze(assignments, log, before="3d")
    assert found.metrics == analyze(by_day, log, before="3d").metrics
    assert "has no times of day" in " ".join(found.notes)
    with pytest.raises(credo.CredoError, match="whole days"):
        analyze(assignments, log, window="36h")


IDS = {
    "text": (str, int),
    "padded": (int, "{:06}".format),
    "spaced": ("{:04}".format, " {} ".format),
    "floats": (str, float),
    "case": ("ab{}f".format, "AB{}F".format),
}


@pytest.mark.parametrize("forms", IDS.values(), ids=IDS)
def test_ids_meet_whatever_their_type_and_padding(forms, clean):
    tables = (t.assign(user=t["user"].map(form)) for t, form in zip(logs(), forms, strict=True))
    assert figures(analyze(*tables)) == [approx(each) for each in clean]


def test_ids_that_differ_only_in_case_stay_apart_if_both_were_assigned(clean):
    def name(user):
        return f"{'Aa'[user % 2]}{user // 2}"

    tables = (table.assign(user=table["user"].map(name)) for table in logs())
    assert figures(analyze(*tables)) == [approx(each) for each in clean]


def _set(table, column, value):
    return table.astype({column: str}).assign(**{column: lambda t: [value, *t[column][1:]]})


REFUSALS = {
    "strangers": (lambda a, e: (a, e.assign(user="u" + e["user"].astype(str))), {}, "'user'.*'u1"),
    "misspelt": (lambda a, e: (a, e), {"metric": "any(kind=bay)"}, "Did you mean 'buy'"),
    "mixed": (lambda a, e: (a, _set(e, "at", "2026-03-20 10:00:00Z")), {}, "row 2.*no time zone"),
    "zone": (lambda a, e: (a, _set(e, "at", "2026-03-20 10:00:00 CST")), {}, "cannot be read"),
    "undated": (lambda a, e: (a, _set(e, "at", "")), {}, "row 1.*when the event"),
    "unexposed": (lambda a, e: (_set(a, "exposed", "NA"), e), {}, "when the unit entered"),
    "last year": (
        lambda a, e: (a, e.assign(at=e["at"] - pd.Timedelta("365D"))),
        {"window": None},
        "2025-03",
    ),
    "future": (lambda a, e: (a, _set(e, "at", "2031-01-01 00:00:00")), {}, "wrong clock.*as_of="),
    "too soon": (lambda a, e: (a, e), {"window": "5w"}, "completed a window of 35 days"),
    "number": (lambda a, e: (a, e), {"window": 7}, "such as 36h"),
    "no past": (
        lambda a, e: (a.assign(exposed=START), e[e["at"] > START]),
        {"before": "7d"},
        "nothing to go on",
    ),
    "of events": (lambda a, e: (a, e), {"where": "kind=buy"}, "column of the event log"),
    "no date": (lambda a, e: (a, e), {"date": None}, "date="),
    "no time": (lambda a, e: (a, e), {"event_date": None}, "event_date="),
    "as of": (lambda a, e: (a, e), {"as_of": "2026-03-30T00:00Z"}, "time zone in as_of="),
}


@pytest.mark.parametrize(("change", "options", "words"), REFUSALS.values(), ids=REFUSALS)
def test_a_fault_is_named(change, options, words):
    with pytest.raises(credo.CredoError, match=words):
        analyze(*change(*logs()), **options)


def test_a_condition_that_no_event_meets_is_pointed_out():
    found = analyze(*logs(), ["count()", "count(amount>5000)"])
    assert "count(amount>5000)" in found.checks["unmet_condition"].message


def test_exact_duplicates_are_counted_and_reported(monkeypatch):
    assignments, log = logs()
    assert analyze(assignments, log).checks["duplicate_events"].status == "pass"
    twice = pd.concat([log, log[:1000]])
    assert "1,000 (20%)" in analyze(assignments, twice).checks["duplicate_events"].message
    numbered = twice.assign(event_id=range(len(twice)))
    assert analyze(assignments, numbered).checks["duplicate_events"].status == "pass"
    monkeypatch.setattr(audit, "_MOST_COMPARED", 1000)
    monkeypatch.setattr(audit, "_SAMPLED", 500)
    sampled = analyze(assignments, twice).checks["duplicate_events"]
    assert sampled.status == "warn" and "that were sampled" in sampled.message


def test_a_log_that_ends_early_for_one_arm_is_invalid_and_the_remedy_works():
    assignments, log = logs(units=1000, events=20_000)
    of_b = log["user"].isin(assignments[assignments["arm"] == "b"]["user"])
    cut = log[~of_b | (log["at"] < "2026-04-01")]
    found = analyze(assignments, cut, window="7d")
    assert (
        found.verdict.decision == "invalid" and "ends early for the arm 'b'" in found.verdict.reason
    )
    as_of = found.verdict.reason.split("as_of='")[1].split("'")[0]
    assert "2026-03-31" < as_of < "2026-04-01"
    mended, whole = (analyze(assignments, each, window="7d", as_of=as_of) for each in (cut, log))
    assert mended.verdict == whole.verdict and mended.verdict.decision != "invalid"
    assert analyze(assignments, log[~of_b]).verdict.decision == "invalid"
    rarer = log[~of_b | (log.index % 20 == 0)]  # a treatment may well do that
    assert analyze(assignments, rarer).verdict.decision == "reject"


def test_days_that_are_missing_from_a_busy_log_are_named():
    assignments, log = logs()
    assert analyze(assignments, log).checks["log_coverage"].status == "pass"
    holed = log[log["at"].dt.day != 20]
    assert "2026-03-20" in analyze(assignments, holed).checks["log_coverage"].message


def test_a_workbook_may_hold_both_tables(tmp_path, clean):
    with pd.ExcelWriter(tmp_path / "test.xlsx", engine="xlsxwriter") as book:
        for name, table in zip(("Users", "Events"), logs(), strict=True):
            table.to_excel(book, sheet_name=name, index=False)
    found = analyze(tmp_path / "test.xlsx", None, event_table="Events")
    assert figures(found) == [approx(each) for each in clean]
