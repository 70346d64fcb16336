"""What an alert tells of its field's earlier values, and of its record's ids."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest

from stream_od.alerting import recent
from stream_od.alerting.course import LEAD_IN, MOST_POINTS
from stream_od.alerting.recent import DEPTH, RecentRecords, SavedRecords
from stream_od.config.settings import Rule
from stream_od.engine import Engine
from stream_od.model.fields import Stretch
from tests.engine.streams import START, batch_of, fleet, run, run_fleet

LIMIT = (Rule(field="temp", max=100),)


def story(result):
    """The alerts of the first incident that breaks the limit."""
    first = next(alert for alert in result.alerts if alert.reasons[0].detector == "rule")
    return [alert for alert in result.alerts if alert.incident == first.incident]


@pytest.mark.parametrize("seed", range(5))
def test_recent_points_are_those_of_a_search_through_all_records(seed, monkeypatch):
    monkeypatch.setattr(recent, "WINDOW_CELLS", 3000)
    rng, length, widened = np.random.default_rng(seed), 3000, [0, 700, 1900]
    keys, cells = rng.zipf(1.6, length) % 50, rng.normal(size=(length, 3))
    cells[rng.random(cells.shape) < 0.1] = np.nan
    offsets, times, records = 2 * np.arange(length), rng.random(length), RecentRecords(SavedRecords())

    def width_at(row):
        return int(np.searchsorted(widened, row, "right"))

    def searched(key, field, row):
        window = range(max(row + 1 - 3000 // (4 + width_at(row)), 0), row + 1)
        own = [at for at in window if keys[at] == key][-DEPTH:]
        return [
            [at, 2 * at, times[at], cells[at, field]] for at in own if at >= widened[field] and cells[at, field] < 9
        ]

    for start, stop in pairwise(sorted({0, length, *rng.integers(length, size=3 ** (seed + 1)).tolist()})):
        edges = sorted({start, stop, *(row for row in widened if start < row < stop)})
        stretches = [Stretch(a - start, b - start, width_at(a)) for a, b in pairwise(edges)]
        rows = slice(start, stop)
        records.begin(keys[rows], offsets[rows], times[rows], cells[rows, : width_at(stop - 1)], stretches)
        for row in rng.integers(start, stop, 20).tolist():
            key, field = int(rng.choice([1, 2, keys[row]])), int(rng.integers(width_at(row)))
            assert records.points(key, field, row - start).tolist() == searched(key, field, row)
        records.finish()
        if rng.random() < 0.5:
            records = RecentRecords(records.save())
        assert records.points(1, 0).tolist() == searched(1, 0, stop - 1)


def test_an_alert_has_its_keys_values_from_before_the_incident_until_now(rng):
    frame = fleet(rng, 3, 1000, every=60).assign(trace_id=lambda frame: 2**60 + frame.index)
    frame.loc[[2101, 2104, 2107], "temp"] = [120, 180, 130]
    opening, *_, resolution = story(run_fleet(frame, rules=LIMIT))
    for alert in (opening, resolution):
        own = frame[2101 - 3 * LEAD_IN : alert.source.offset + 1 : 3]
        assert (alert.history.field, alert.history.offsets) == ("temp", None)
        assert (alert.history.times, alert.history.values) == (own["at"].tolist(), own["temp"].tolist())
        assert (alert.first, alert.latest, alert.ids) == (120, own["temp"].iloc[-1], {"trace_id": str(2**60 + 2101)})


def test_a_long_incident_is_thinned_and_keeps_its_ends_and_its_peak(rng):
    frame = fleet(rng, 1, 9000)
    frame.loc[1000:7999, "temp"] += 100
    frame.loc[4321, "temp"] = 900
    resolution = story(run(frame[["temp"]], rules=LIMIT, adopt=False))[-1]
    history = resolution.history
    assert history.times is None and len(history.values) <= MOST_POINTS
    assert history.values == frame["temp"][history.offsets].tolist()
    assert {1000 - LEAD_IN, 4321, resolution.source.offset} <= set(history.offsets)
    assert 0 < min(np.diff(history.offsets)) <= max(np.diff(history.offsets)) < 700


def test_a_counter_is_given_as_its_rate_and_a_silence_as_the_time_between_records(rng):
    frame = fleet(rng, 3, 1000, every=60)
    frame["bytes"] = (
        frame.assign(rise=rng.integers(5900, 6100, 3000) + 60_000 * (frame.index == 2100))
        .groupby("sensor")["rise"]
        .cumsum()
    )
    result = run_fleet(frame.drop(range(2401, 2701, 3)), fields={"bytes": "counter"})
    jump = result.at(2100)
    assert jump.history.is_rate and jump.history.values[:-1] == pytest.approx([100] * LEAD_IN, abs=2)
    assert jump.latest == pytest.approx(jump.reasons[0].value, rel=0.01) == pytest.approx(1100, abs=2)
    heard = [alert for alert in result.alerts if alert.kind == "silent"][-1]
    assert heard.history.values[-2:] == [60, 6060] and heard.ids == {}


def test_hidden_values_are_in_no_history_and_no_snapshot(rng):
    frame = fleet(rng, 2, 800).assign(pin=73519.25, salary=81234.75, user_id="ada", order_id="o1")
    frame.loc[1400, ["pin", "temp"]], frame.loc[1100, "pin"] = (98765432.5, 150), 98765432.5
    roles = {"pin": "mask", "salary": "ignore", "user_id": "mask"}
    result = run_fleet(frame, fields=roles, mask_secret="black pepper", rules=LIMIT)
    assert (result.at(1100).history, result.at(1100).latest, result.at(1100).ids) == (None, None, {"order_id": "o1"})
    saved = msgspec.json.decode(result.engine.save().notes)["recent"]
    kept = np.frombuffer(msgspec.convert(saved, SavedRecords).rows)
    assert set(kept[~np.isnan(kept)]) <= {*frame["temp"], *frame["at"], *range(1600)}
    assert len(set(kept[np.isnan(kept)].view(np.int64))) == 1, "not even the hash of a masked value"


def test_a_snapshot_keeps_little_for_few_keys_and_a_bounded_amount_for_many(rng):
    sizes = [len(run_fleet(fleet(rng, keys, 60_000 // keys)).engine.save().notes) for keys in (2, 20_000)]
    assert sizes[0] < 50_000 and sizes[1] < 2 << 20


def test_looking_at_an_open_incident_changes_no_later_alert(rng):
    frame = fleet(rng, 2, 1500)
    frame.loc[1000:2000:2, "temp"] += 100
    whole = run_fleet(frame, rules=LIMIT, adopt=False)
    engine, alerts, looks = Engine(whole.engine.settings), [], []
    for start in range(0, 3000, 100):
        alerts += engine.process(batch_of(frame[start : start + 100], start)).alerts
        looks += map(engine.as_it_stands, engine.alerted_incidents())
    assert alerts == whole.alerts
    halfway = next(look for look in looks if look.source.offset == 1499 and look.key == "s0")
    assert (halfway.count, halfway.latest, halfway.history.times[-1]) == (250, frame["temp"][1498], START + 749)
