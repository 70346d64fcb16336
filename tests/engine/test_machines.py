"""Machines as they really behave: modes, cycles, counters, wandering values, and sensors that die or wear."""

import numpy as np
import pandas as pd
import pytest

from stream_od.config.settings import Rule
from tests.engine.streams import START, fleet, run, run_fleet


def timed(seconds, rules=(), **fields):
    frame = pd.DataFrame(fields)
    return run(frame.assign(at=START + seconds * frame.index), time="at", rules=rules)


def pages(result, start=0, stop=np.inf, kind=None):
    told = (alert for alert in result.alerts if alert.status != "resolved" and kind in (None, alert.kind))
    return [alert for alert in told if start <= alert.source.offset < stop]


def compressor(rng, rows=24_000):
    """It first runs for longer than the warm-up, so standing still is news."""
    running = np.repeat(np.arange(300) % 2 == 0, np.r_[700, rng.integers(80, 300, 299)])[:rows]
    return running, np.where(running, rng.normal(8, 0.1, rows), rng.normal(1, 0.02, rows))


def test_a_regular_mode_is_learned_and_a_fault_within_it_is_found(rng):
    running, bar = compressor(rng)
    fault = 20_000 + np.argmax(np.convolve(~running[20_000:], np.ones(30), "valid") == 30) + 15
    bar[fault] = 2.5
    result = timed(60, bar=bar)
    assert "adopted" in [alert.resolution for alert in result.alerts if alert.source.offset < 4000]
    assert result.flagged[4000:fault].sum() <= 15
    usual = result.at(fault).reasons[0].usual
    assert 0.9 < usual.low < 1 < usual.high < 1.1


def test_a_rare_fault_that_repeats_never_goes_quiet(rng):
    values = rng.normal(size=(30_000, 2))
    rows = np.arange(2000, 30_000, 333)
    values[rows, 0] = 25
    result = run(values)
    assert result.flagged[rows].all() and all(pages(result, row, row + 1) for row in rows)


def test_a_cycle_of_its_own_is_forecast(rng):
    swing = 10 * np.sin(np.arange(9000) * 2 * np.pi / 83.7)
    swing[8000:8300] = 0
    result = timed(1, level=30 + swing + rng.normal(0, 0.2, 9000))
    assert len(pages(result, 1500, 8000)) <= 2
    assert result.flagged[8100:8300].mean() > 0.3


def test_a_job_that_the_clock_foretells_is_ordinary_and_its_absence_is_not(rng):
    rows = np.arange(30 * 144)
    load = rng.normal(5, 0.5, len(rows)) + 80 * (rows % 144 // 6 == 3) * (rows // 144 != 28)
    result = timed(600, load=load)
    assert len(pages(result, 8 * 144, 28 * 144)) <= 2
    assert pages(result, 28 * 144 + 18, 28 * 144 + 26)


def test_a_random_walk_is_ordinary_but_for_a_leap(rng):
    walk = rng.normal(size=30_000).cumsum()
    walk[28_000:] += 20
    result = timed(60, depth=walk)
    assert result.flagged[:28_000].sum() <= 25 and result.flagged[28_000]


def test_a_change_across_a_pause_is_no_jump(rng):
    at = START + 60 * np.arange(6000) + 400_000 * (np.arange(6000) >= 5000)
    level = 50 * np.sin(np.arange(6000) / 130 + 2 * (np.arange(6000) >= 5000)) + rng.normal(0, 0.3, 6000)
    result = run(pd.DataFrame({"at": at, "level": level}), time="at")
    assert not any("jumped" in alert.summary for alert in pages(result, 5000, 5002))


def test_one_step_of_a_sensor_is_no_news(rng):
    temp = np.full(8000, 19.0)
    temp[[3000, 5000]], temp[7000] = (20, 18), 26
    assert np.flatnonzero(timed(60, temp=temp).flagged).tolist() == [7000]


def test_a_counter_is_a_rate_through_missed_readings_and_a_reset(rng):
    rise = rng.normal(600, 12, 5000)
    rise[4500] *= 3
    total = rise.cumsum().round()
    total[2500:] -= total[2499]
    frame = pd.DataFrame({"at": START + 60 * np.arange(5000), "litres": total}).drop([1800, 1801, 3300])
    result = run(frame, time="at")
    assert not result.flagged[[1800, 2498, 3298]].any()
    (reason,) = result.at(4497).reasons
    assert (reason.value, reason.usual.low) == pytest.approx((30, 9.5), rel=0.1)


def test_columns_that_restate_the_time_are_left_out(rng):
    hours = np.arange(70 * 24)
    calendar = {"hour": hours % 24, "weekday": hours // 24 % 7, "day": hours // 24, "month": 1 + hours // 720}
    result = timed(3600, load=rng.normal(size=len(hours)), **calendar)
    assert {field.name for field in result.engine.describe_fields() if field.kind == "time"} == calendar.keys()
    assert {reason.field for alert in result.alerts for reason in alert.reasons} <= {"load"}


@pytest.mark.parametrize("dead", [None, "ERR"])
def test_a_field_that_always_came_is_missed_until_it_returns(rng, dead):
    records = [{"rpm": rpm, "temp": temp} for rpm, temp in rng.normal(size=(5000, 2)).tolist()]
    for row, record in enumerate(records):
        record["temp"] = dead if 1500 <= row < 4000 else record["temp"]
        record["battery"] = 3.0 if rng.random() < 0.2 else None
    result = run(records)
    told = [(a.status, a.source.offset, a.reasons[0].field) for a in result.alerts if a.kind == "missing"]
    assert told == [("open", 1511, "temp"), ("resolved", 4000, "temp")]
    assert result.flagged[1500:4000].sum() <= 3


def test_wear_is_one_drift_that_says_when_it_reaches_its_limit(rng):
    days = np.arange(30 * 144) / 144
    temp = 60 + np.clip(days - 10, 0, None) * 0.8 + rng.normal(0, 1, len(days))
    result = timed(600, [Rule(field="temp", max=90)], temp=temp)
    first, *later = (alert for alert in result.alerts if alert.kind == "drift")
    assert {alert.status for alert in later} <= {"escalated"} and result.flagged.sum() <= 25
    said = float(first.summary.partition("its limit of 90 in about ")[2].removesuffix(" days"))
    assert said == pytest.approx(47.5 - days[first.source.offset], rel=0.5)


def test_wear_shows_on_keys_that_are_too_young_for_a_baseline_of_their_own(rng):
    flight, engine = np.divmod(np.arange(20 * 180), 20)
    wear = np.where(engine < 5, (flight / 180) ** 3 * 4, 0)
    frame = pd.DataFrame(rng.normal(size=(len(flight), 6)) + wear[:, None] + engine[:, None]).assign(engine=engine)
    assert {alert.key for alert in pages(run(frame, key="engine"), kind="drift")} == set("01234")


def test_a_new_category_that_lasts_is_adopted_once(rng):
    frame = fleet(rng, 2, 6000, every=60).assign(version="1.0a")
    frame.loc[2700:, "version"] = "1.1a"
    result = run_fleet(frame)
    told = [alert for alert in result.alerts if "version" in alert.summary]
    assert sorted(alert.resolution or alert.status for alert in told) == ["adopted", "adopted", "open", "open"]


def test_a_key_is_silent_only_within_its_own_hours(rng):
    frame = fleet(rng, 3, 17 * 144, every=600)
    hour, day = (frame["at"] - START) // 3600 % 24, (frame["at"] - START) // 86_400
    at_work = hour.between(7, 15) & (day % 7 < 5) & ~((day == 15) & (hour >= 10))
    silences = pages(run_fleet(frame[(frame["sensor"] != "s0") | at_work]), kind="silent")
    assert [alert.time[:13] for alert in silences if alert.time > "2026-06-08"] == ["2026-06-16T11"]


def test_a_fast_clock_makes_no_other_key_silent(rng):
    frame = fleet(rng, 12, 2500)
    ahead = frame["sensor"].isin(["s9", "s10", "s11"])
    frame = frame[~ahead | (frame["at"] % 60 == 30)].assign(at=frame["at"] + 900 * ahead)
    assert not pages(run_fleet(frame), kind="silent")


@pytest.mark.parametrize("wait", [{"for_seconds": 600}, {"for_records": 11}])
def test_a_rule_can_ask_that_a_fault_lasts(rng, wait):
    temp = rng.normal(60, 1, 4000)
    temp[2000:2005] += 30
    temp[3000:3030] += 30
    assert [a.source.offset for a in timed(60, [Rule(field="temp", **wait)], temp=temp).opened] == [3010]


def test_a_rule_can_score_a_field_only_while_another_has_a_value(rng):
    running, bar = compressor(rng, 6000)
    fault = 5000 + np.argmax(running[5000:])
    bar[~running], bar[fault] = rng.uniform(-50, 50, (~running).sum()), 3
    rule = Rule(field="bar", min=2, only_while={"state": ("run", "boost")})
    result = timed(60, [rule], bar=bar, state=np.where(running, "run", "off"))
    about_bar = [alert.source.offset for alert in pages(result) if alert.reasons[0].field == "bar"]
    assert fault in about_bar and running[about_bar].all() and not pages(result, kind="missing")


def test_a_value_that_a_rule_leaves_out_is_no_gap(rng):
    running, bar = compressor(rng, 2000)
    bar[np.flatnonzero(running)[[500, 600]]] = bar[np.flatnonzero(~running)[::2]] = np.nan
    rule = Rule(field="bar", only_while={"state": "run"})
    assert timed(60, [rule], bar=bar, state=np.where(running, "run", "off")).engine.counts["gaps"] == 2


def test_a_field_that_goes_missing_under_a_mute_alerts_when_that_ends(rng):
    temp = np.where(np.arange(3000) < 1000, rng.normal(size=3000), np.nan)
    mute = Rule(mute=True, end=pd.Timestamp(START + 60 * 2000, unit="s").to_pydatetime())
    (alert,) = pages(timed(60, [mute], temp=temp, rpm=rng.normal(size=3000)), kind="missing")
    assert alert.source.offset == 2000


@pytest.mark.parametrize("fold", [True, False])
def test_a_rule_waits_for_its_field_while_another_is_wrong(rng, fold):
    temp, flow = rng.normal(60, 1, 3000), rng.normal(50, 1, 3000)
    temp[2000:2100] += 30
    flow[2020:2023] = flow[2050:2080] = 20
    frame = pd.DataFrame({"at": START + 60 * np.arange(3000), "temp": temp, "flow": flow})
    result = run(frame, time="at", fold=fold, rules=[Rule(field="flow", min=30, for_seconds=600)])
    assert min(alert.source.offset for alert in result.alerts if "limit" in alert.summary) == 2060


def shifts(rng, days=10):
    """A record every two minutes from a machine that runs from 6 to 18, and so is off when the stream begins."""
    hours = np.arange(days * 720) / 30
    running = (hours % 24 >= 6) & (hours % 24 < 18)
    return pd.DataFrame(
        {
            "at": START + 3600 * hours,
            "state": np.where(running, "run", "off"),
            "flow": running * rng.normal(50, 1, len(hours)),
            "temp": rng.normal(25, 0.5, len(hours)) + 35 * running,
            "kwh": 1000 + np.cumsum(running * rng.normal(1, 0.03, len(hours))),
        }
    )


def test_a_mode_in_which_the_stream_began_is_learned(rng):
    result = run(shifts(rng), time="at", rules=[Rule(field="flow", min=30, only_while={"state": ("run",)})])
    assert pages(result) and not pages(result, 5 * 720)


def test_a_key_adopts_the_rate_of_its_counter_and_not_the_total(rng):
    machines = [shifts(rng, 4).assign(machine=name) for name in "abcd"]
    for steady in machines[1:]:
        steady["state"], steady["flow"], steady["temp"] = "run", rng.normal(50, 1, 2880), rng.normal(60, 0.5, 2880)
        steady["kwh"] = 1000 + np.cumsum(rng.normal(1, 0.03, 2880))
    result = run(pd.concat(machines).sort_values("at", kind="stable"), key="machine", time="at", fold=False)
    ranges = [reason.usual for alert in result.alerts for reason in alert.reasons if reason.field == "kwh"]
    assert ranges and max(usual.high for usual in ranges if usual) < 0.1  # it rises by 0.008 a second


def test_gross_outliers_among_events_do_not_hide_later_ones(rng):
    frame = pd.DataFrame(rng.normal(50, 2, (6000, 3)), columns=["temp", "flow", "load"])
    spikes = rng.random(6000) < 0.01
    frame.loc[spikes, "temp"] += rng.uniform(50, 200, spikes.sum())
    result = run(frame.assign(pump=rng.choice(list("abc"), 6000), at=START + 30 * frame.index), key="pump", time="at")
    assert result.flagged[1000:][spikes[1000:]].mean() > 0.9


def test_the_usual_range_of_an_amount_starts_no_lower_than_any_amount(rng):
    amounts = np.where(rng.random(6000) < 0.7, 10.0, 10 + rng.exponential(20, 6000))
    amounts[5000] = 50_000
    frame = pd.DataFrame({"at": START + 600 * np.arange(6000), "card": rng.integers(0, 200, 6000), "paid": amounts})
    result = run(frame, key="card", time="at", fields={"paid": "amount"})
    assert result.at(5000).reasons[0].usual.low >= 10


def test_a_spike_that_is_forgotten_leaves_no_ordinary_value_looking_new():
    temp = np.random.default_rng(1).normal(size=76_000)
    temp[5000] = 9999.0
    assert timed(60, temp=temp).flagged[73_000:].sum() <= 4


@pytest.mark.parametrize("sensors", [1, 20])
def test_a_rise_on_a_daily_cycle_is_found_on_the_fourth_day_with_a_key_too(sensors, rng):
    turn, sensor = np.divmod(np.arange(1440 * sensors), sensors)
    temp = 60 + 3 * np.sin(turn / 288 * 2 * np.pi) + rng.normal(0, 0.5, len(turn))
    temp += 0.03 * (turn - 1000).clip(0) * (sensor == 0)
    result = run(pd.DataFrame({"at": START + 300 * turn, "sensor": sensor, "temp": temp}), key="sensor", time="at")
    assert {alert.key for alert in pages(result) if alert.source.offset > 1000 * sensors} == {"0"}
