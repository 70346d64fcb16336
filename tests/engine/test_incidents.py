"""Flagged records become few alerts that hide nothing."""

import numpy as np
import pytest

from stream_od.alerting.storms import ALONE
from tests.engine.streams import fleet, run, run_fleet


def test_a_run_is_one_incident_and_is_not_learned(rng):
    values = rng.normal(size=(9000, 4))
    values[4000:4300, 1] += 15
    values[7000:7300, 1] += 15
    result = run(values)
    resolved = [alert for alert in result.alerts if alert.status == "resolved" and alert.count > 10]
    assert [(alert.resolution, alert.offsets[0], len(alert.offsets)) for alert in resolved] == [
        ("recovered", 4000, 100),
        ("recovered", 7000, 100),
    ]
    assert all(300 <= alert.count <= 310 for alert in resolved)
    assert len({alert.id for alert in result.alerts}) == len(result.alerts) <= 12


def test_a_second_cause_is_not_hidden_by_the_first(rng):
    values = rng.normal(size=(6000, 1)) + 0.5 * rng.normal(size=(6000, 6))
    values[4000:4400, 0] += 40
    values[4100, 5] -= 14
    result = run(values)
    first, second = result.at(4000), result.at(4100)
    assert (second.status, second.incident, second.reasons[0].field) == ("escalated", first.incident, "5")


def test_a_fault_that_spreads_is_one_incident_and_one_page(rng):
    values = rng.normal(size=(5000, 9))
    for field in range(7):
        values[4000 + 3 * field : 4150, field] += 30
    result = run(values)
    assert [alert.status for alert in result.alerts if 4000 <= alert.source.offset < 4250] == ["open", "resolved"]


def test_a_resolution_gives_the_duration_and_the_worst_value(rng):
    frame = fleet(rng, 1, 3000, every=60).drop(columns="sensor")
    frame.loc[2000:2030, "temp"] = np.linspace(55, 60, 31)
    frame.loc[2012, "temp"] = 77.5
    (end,) = (alert for alert in run(frame, time="at").alerts if alert.status == "resolved" and alert.count > 30)
    assert (end.started, end.worst) == ("2026-06-02T09:20:00Z", 77.5)
    assert 1800 <= end.duration <= 2100 and " min, at worst 77.5)" in end.summary


def test_an_incident_that_gets_much_worse_escalates(rng):
    values = rng.normal(size=(5000, 2))
    values[[4000, 4010, 4020], 0] = 8, 8, 5000
    result = run(values)
    assert (result.at(4020).status, result.at(4020).incident) == ("escalated", result.at(4000).incident)
    assert (result.at(4020).count, result.at(4020).severity) == (3, "critical")


def test_without_folding_each_flagged_record_is_an_alert(rng):
    values = rng.normal(size=(3000, 2))
    values[2000:2020, 0] = 20
    result = run(values, fold=False)
    assert [alert.source.offset for alert in result.alerts] == np.flatnonzero(result.flagged).tolist()
    assert {alert.status for alert in result.alerts} == {"open"}


def test_a_busy_stream_does_not_page_by_chance_but_does_for_a_fault(rng):
    frame = fleet(rng, 1000, 400)
    frame.loc[350_007, "temp"] += 9
    result = run_fleet(frame)
    assert result.flagged.sum() > 5
    assert [alert.key for alert in result.opened] == ["s7"]
    eager = run_fleet(frame, false_alerts_per_day=1e6)  # beyond ALONE, they are folded into one summary
    assert len(eager.opened) >= min(result.flagged.sum(), ALONE)


def test_repeated_evidence_alerts_where_one_record_would_not(rng):
    frame = fleet(rng, 1000, 400)
    frame.loc[(frame.index > 350_000) & (frame["sensor"] == "s7"), "temp"] += 2
    (alert,) = (alert for alert in run_fleet(frame).opened if alert.key == "s7")
    assert alert.count > 1


def test_a_dead_gateway_is_a_summary_that_names_every_key(rng):
    frame = fleet(rng, 500, 300)
    behind = frame["sensor"].str[1:].astype(int) < 300
    away = frame.index.to_series().between(50_000, 100_000) & behind
    for_good = (frame.index > 50_000) & (frame["sensor"] == "s250")
    result = run_fleet(frame[~(away | for_good)])
    silences = [alert for alert in result.alerts if alert.kind == "silent"]
    told = [alert for alert in silences if alert.status != "resolved"]
    assert len(told) <= 16
    assert {key for alert in told for key in alert.keys or [alert.key]} == {f"s{number}" for number in range(300)}
    assert [incident.key for incident in result.engine.open_incidents()] == ["s250"]
    assert (silences[-1].status, silences[-1].key) == ("open", "s250")


def test_the_incident_of_a_key_that_never_returns_expires(rng):
    frame = fleet(rng, 10, 600, every=600)
    frame.loc[2000, ["sensor", "temp"]] = ["visitor", 900]
    assert run_fleet(frame).story("visitor") == ["open", "expired"]


@pytest.mark.parametrize(("then", "endings"), [(np.nan, ["expired"]), (55.0, [])])
def test_a_hot_sensor_that_dies_or_freezes_has_not_recovered(rng, then, endings):
    frame = fleet(rng, 1, 3000).assign(hum=rng.normal(size=3000))
    frame.loc[2000:, "temp"] += 15
    frame.loc[2020:, "temp"] = then
    result = run_fleet(frame, adopt=False)
    hot = result.at(2000).incident
    assert [alert.resolution for alert in result.alerts if alert.incident == hot and alert.resolution] == endings
