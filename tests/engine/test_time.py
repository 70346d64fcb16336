"""Cycles, drift, and faults in when records come."""

import numpy as np
import pandas as pd
import pytest

from stream_od.config.settings import Rule, Settings
from stream_od.engine import Engine
from stream_od.records.batch import Batch
from tests.engine.streams import DAY, START, fleet, run, run_fleet


def office(rng, local):
    """Ten-minute readings that follow the working day."""
    busy = np.clip(np.sin((local.hour + local.minute / 60 - 7) / 11 * np.pi), 0, None)
    return np.array(50 + 300 * busy * np.where(local.day_of_week < 5, 1, 0.2) + rng.normal(0, 5, len(local)))


def test_daily_and_weekly_cycles(rng):
    at = pd.to_datetime(START + 600 * np.arange(42 * 144), unit="s", utc=True)
    load, night, sunday = office(rng, at), 38 * 144 + 12, slice(41 * 144, None)
    load[night], load[sunday] = 250, load[37 * 144 : 38 * 144]
    result = run(pd.DataFrame({"at": at, "load": load}), time="at")
    assert result.flagged[night]
    assert result.at(night).time == "2026-07-09T02:00:00Z"
    assert result.flagged[sunday].sum() >= 40
    assert "at this time" in next(alert for alert in result.opened if alert.source.offset > sunday.start).summary
    assert sum(28 * 144 < alert.source.offset < sunday.start for alert in result.opened) <= 3


def test_cycles_follow_the_local_clock_when_it_changes(rng):
    at = pd.date_range("2026-09-21", "2026-10-31", freq="10min", tz="Europe/Berlin")
    frame, changed = pd.DataFrame({"at": at, "load": office(rng, at)}), at >= "2026-10-25"
    assert run(frame, time="at", timezone="Europe/Berlin").flagged[changed].sum() <= 8
    assert run(frame, time="at").flagged[changed].sum() > 30


def test_slow_drift_is_followed(rng):
    values = rng.normal(size=(50_000, 3))
    values[10_000:] += np.linspace(0, 20, 40_000)[:, None] * [1, 0, -1]
    values[47_000, 0] -= 14
    result = run(values)
    assert result.flagged[47_000]
    assert result.flagged.sum() <= 30


def test_a_lasting_shift_alerts_once_and_is_adopted(rng):
    values = rng.normal(size=(20_000, 4))
    values[8000:, 3] += 15
    values[16_000, 3] = 0
    result = run(values)
    assert result.story(since=8000) == ["open", "adopted"]
    assert result.flagged[8700:].sum() <= 8
    assert result.flagged[16_000]


@pytest.mark.parametrize("change", ["spread", "category", "relation"])
def test_other_lasting_changes_are_adopted_too(rng, change):
    load = rng.normal(size=20_000)
    frame = pd.DataFrame({"load": load, "amps": load + rng.normal(0, 0.1, 20_000), "hum": rng.normal(size=20_000)})
    frame["firmware"] = np.where((frame.index >= 8000) & (change == "category"), "v2", "v1")
    frame.loc[8000:, "hum"] *= 20 if change == "spread" else 1
    frame.loc[8000:, "amps"] *= -1 if change == "relation" else 1
    result = run(frame)
    assert result.story(since=8000) == ["open", "adopted"]
    assert result.flagged[10_000:].sum() <= 10


@pytest.mark.parametrize("sensors", [1, 40])
@pytest.mark.parametrize(
    ("settings", "story"),
    [
        ({"adopt_after_minutes": 10}, ["open", "adopted"]),
        ({}, ["open"]),
        ({"adopt": False, "adopt_after_minutes": 0}, ["open"]),
    ],
)
def test_an_overheating_bearing_never_looks_recovered(rng, sensors, settings, story):
    frame, onset = fleet(rng, sensors, 3000), 800 * sensors
    frame.loc[(frame.index >= onset) & (frame["sensor"] == "s0"), "temp"] += 8
    assert run_fleet(frame, **settings).story("s0", since=onset) == story


def test_a_stuck_value(rng):
    frame = fleet(rng, 4, 3000)
    frame.loc[(frame["sensor"] == "s1") & frame.index.to_series().between(8000, 9000), "temp"] = 42.2
    (alert,) = (alert for alert in run_fleet(frame).opened if alert.kind == "stuck")
    assert alert.summary.startswith("s1: temp is stuck at 42.2")
    assert alert.source.offset < 8200


def test_a_field_that_often_repeats_is_not_stuck(rng):
    frame = fleet(rng, 4, 5000).assign(valve=np.repeat(rng.integers(3, size=100), 200))
    assert "stuck" not in {alert.kind for alert in run_fleet(frame).alerts}


def test_a_silent_key_and_its_return(rng):
    frame = fleet(rng, 5, 2000, every=60)
    result = run_fleet(frame[(frame["sensor"] != "s2") | ~frame.index.to_series().between(5000, 6000)])
    silence, ending = (alert for alert in result.alerts if alert.kind == "silent")
    assert silence.summary == "s2: silent for 11 min, usually heard every 60 s"
    assert (ending.incident, ending.resolution) == (silence.incident, "recovered")
    assert ending.summary == "s2: back to normal: silent for 3.35 h, usually heard every 60 s"


def test_a_pause_of_the_whole_stream_silences_no_key(rng):
    frame = fleet(rng, 50, 400)
    frame.loc[10_000:, "at"] += DAY
    assert "silent" not in {alert.kind for alert in run_fleet(frame).alerts}


def test_a_burst_of_ordinary_payments(rng):
    at = START + np.r_[rng.uniform(0, 40 * DAY, 20_000), 35 * DAY + rng.uniform(0, 90, 25)]
    frame = pd.DataFrame({"at": at, "card": np.r_[rng.integers(400, size=20_000), [3] * 25]}).sort_values("at")
    result = run(frame.assign(amount=rng.lognormal(3, 0.5, len(frame))), key="card", time="at")
    (burst,) = (alert for alert in result.opened if alert.kind == "burst" and alert.key == "3")
    assert burst.source.offset - np.argmax(frame.index >= 20_000) < 10
    assert len(result.opened) <= 12


SPOILED = {
    "late": lambda rng, at: at - 30 * (rng.random(len(at)) < 0.05),
    "absurd": lambda rng, at: np.where(rng.random(len(at)) < 0.002, rng.choice([0, 4e9], len(at)), at),
    "repeated": lambda rng, at: np.full(len(at), START),
    "newest first": lambda rng, at: at[::-1],
    "shuffled": lambda rng, at: rng.permutation(at),
    "missing": lambda rng, at: np.where(rng.random(len(at)) < 0.3, np.nan, at),
}


@pytest.mark.parametrize("how", SPOILED)
def test_odd_timestamps_cause_no_storm(rng, how):
    frame = fleet(rng, 8, 2500)
    assert len(run_fleet(frame.assign(at=SPOILED[how](rng, frame["at"].to_numpy()))).opened) <= 8


@pytest.mark.parametrize("how", ["late", "absurd"])
def test_odd_timestamps_do_not_hide_a_silence(rng, how):
    frame = fleet(rng, 8, 2500)
    frame["at"] = SPOILED[how](rng, frame["at"].to_numpy())
    result = run_fleet(frame[(frame.index < 16_000) | (frame["sensor"] != "s5")])
    assert [(alert.key, alert.source.offset < 17_000) for alert in result.opened if alert.kind == "silent"] == [
        ("s5", True)
    ]


def test_a_stuck_value_that_was_adopted_does_not_alert_again(rng):
    values = rng.normal(size=(9000, 2))
    values[1000:, 0] = -200
    assert [alert.kind for alert in run(values).opened if alert.source.offset > 2000].count("stuck") == 0


def test_a_message_timestamp_beyond_the_calendar_is_no_time():
    batch = Batch.from_records([{"x": 2}], np.arange(1), times=np.array([9e15]))
    (alert,) = Engine(Settings(timezone="Asia/Tokyo", rules=(Rule(max=1),))).process(batch).alerts
    assert alert.time is None


@pytest.mark.parametrize("every", [60, 300])
def test_a_cycle_of_steps_is_quiet_until_the_day_value_comes_at_night(rng, every):
    at = START + np.arange(0, 12 * DAY, every)
    by_day = (at % DAY >= 8.2 * 3600) & (at % DAY < 20 * 3600)
    odd = (at - START >= 11 * DAY + 7200) & (at - START < 11 * DAY + 9000)
    result = run(pd.DataFrame({"at": at, "temp": 60 + 15 * (by_day | odd) + rng.normal(size=len(at))}), time="at")
    assert result.flagged[odd].mean() >= 0.5
    assert sum(at[alert.source.offset] > START + 4 * DAY for alert in result.opened) <= 3


def test_an_ordinary_payment_after_a_burst_is_no_burst(rng):
    at = START + np.r_[rng.uniform(0, 40 * DAY, 20_000), 30 * DAY + rng.uniform(0, 90, 25)]
    frame = pd.DataFrame({"at": at, "card": np.r_[rng.integers(400, size=20_000), [3] * 25]}).sort_values("at")
    bursts = [alert for alert in run(frame, key="card", time="at", fold=False).alerts if alert.key == "3"]
    assert len(bursts) >= 15
    assert max(alert.reasons[0].value for alert in bursts) < 3600
