"""Rules and roles."""

from datetime import UTC, datetime, time

import msgspec
import numpy as np
import pytest

from stream_od.config.settings import Rule, Settings
from stream_od.engine import Engine
from stream_od.patterns import matches
from stream_od.records.batch import Batch, Column
from tests.engine.streams import START, fleet, run, run_fleet

UP, DOWN, SMALL, OTHER = 6001, 7001, 8001, 9002


@pytest.fixture
def frame(rng):
    """One record a minute from each of s0 to s3, with three faults on s1 and one on s2."""
    frame = fleet(rng, 4, 2500, every=60)
    frame.loc[[UP, DOWN, SMALL, OTHER], "temp"] += [30, -30, 6, 30]
    return frame


def moment(row):
    return datetime.fromtimestamp(START + 60 * (row // 4), UTC)


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        (Rule(direction="up"), [UP, SMALL, OTHER]),
        (Rule(field="te*", direction="down"), [DOWN]),
        (Rule(min_deviation=10), [UP, DOWN, OTHER]),
        (Rule(key="s1", mute=True), [OTHER]),
        (Rule(field="pressure", mute=True), [UP, DOWN, SMALL, OTHER]),
        (Rule(mute=True, start=moment(DOWN), end=moment(OTHER)), [UP, OTHER]),
        (Rule(mute=True, daily_start=time(23), daily_end=time(6), weekdays=("mon",)), [SMALL, OTHER]),
        (Rule(mute=True, daily_start=time(23), daily_end=time(6), weekdays=("tue",)), [UP, DOWN, SMALL, OTHER]),
    ],
)
def test_a_rule_suppresses_and_counts_and_changes_no_score(frame, rule, left):
    plain, ruled = run_fleet(frame), run_fleet(frame, rules=(rule,))
    faults = [UP, DOWN, SMALL, OTHER]
    assert [alert.source.offset for alert in ruled.opened if alert.source.offset in faults] == left
    assert ruled.engine.suppressed["rule 1"] == plain.flagged.sum() - ruled.flagged.sum()
    assert ruled.scores.tolist() == plain.scores.tolist()


def test_a_muted_field_does_not_hide_another(rng):
    values = rng.normal(size=(3000, 2))
    values[2500] = 500, 20
    alert = run(values, rules=(Rule(field="0", mute=True),)).at(2500)
    assert [reason.field for reason in alert.reasons] == ["1"]


def test_a_hard_limit_is_live_from_the_first_record_and_never_adopted(rng):
    frame = fleet(rng, 4, 2000, every=60)
    result = run_fleet(frame, rules=(Rule(field="temp", key="s0", max=30),))
    assert result.at(0).summary.endswith(", above its limit of 30")
    assert (result.at(0).severity, result.at(0).reasons[0].value) == ("critical", frame["temp"][0])
    assert result.story("s0") == ["open"]
    assert result.flagged[::4].all()


def test_a_key_that_is_still_silent_after_maintenance_alerts_then(frame):
    window = Rule(name="service", mute=True, start=moment(4000), end=moment(5000))
    result = run_fleet(frame[(frame.index < 4100) | (frame["sensor"] != "s3")], rules=(window,))
    (silence,) = (alert for alert in result.opened if alert.kind == "silent")
    assert datetime.fromisoformat(silence.time) == window.end


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("*", "", True),
        ("a*c*c", "abcc", True),
        ("a*c*c", "abc", False),
        ("f [l/s]", "f [l/s]", True),
        ("a.b", "axb", False),
    ],
)
def test_only_the_star_is_special_in_a_pattern(pattern, text, expected):
    assert matches(pattern, text) is expected


@pytest.mark.parametrize("rule", [{}, {"min": 2, "max": 1}, {"mute": True, "daily_start": "02:00:00"}])
def test_a_rule_that_cannot_work_is_refused(rule):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(rule, Rule)


def test_ignored_and_masked_values_are_in_no_alert_and_no_state(rng):
    records = [
        {"card": "4111-SECRET", "who": {"name": "SECRET", "town": "SECRET-A", "age": 1234.5678}, "size": size}
        for size in rng.normal(size=3000).tolist()
    ]
    records[2500]["who"]["town"], records[2800]["who"]["age"] = "SECRET-B", 8765432.1
    roles = {"card": "mask", "who.town": "mask", "who.age": "mask"}
    result = run(records, key="card", ignore=("who.name",), fields=roles, mask_secret="black pepper")
    assert (result.blamed(2500), result.blamed(2800)) == ("who.town", "who.age")
    assert result.at(2500).record["who"] == {"town": "***", "age": "***"}
    saved = result.engine.save()
    held = (
        msgspec.json.encode(result.alerts) + saved.notes + b"".join(array.tobytes() for array in saved.arrays.values())
    )
    for secret in (b"SECRET", b"1234.5", b"8765432", np.float64(1234.5678).tobytes()):
        assert secret not in held


def test_a_marker_is_a_gap(rng):
    values = rng.normal(size=(3000, 2))
    values[2000, 0] = -200
    assert run(values).flagged[2000]
    result = run(values, missing=("-200",))
    assert (result.flagged[2000], result.engine.counts["gaps"]) == (False, 1)


@pytest.mark.parametrize(("key", "hidden"), [("4111-22", True), ('{"card":"4111-22"}', True), ("till 7", False)])
def test_a_message_key_that_repeats_a_masked_field_is_hidden_too(key, hidden):
    engine = Engine(Settings(fields={"card": "mask"}, mask_secret="black pepper", rules=(Rule(max=1),)))
    batch = Batch.from_records([{"card": "4111-22", "size": 2}], np.arange(1), Column([key]))
    (alert,) = engine.process(batch).alerts
    assert alert.key.startswith("masked-") if hidden else alert.key == key


def test_a_fault_that_was_adopted_during_maintenance_is_told_of_when_it_ends(rng):
    frame, window = fleet(rng, 4, 2500, every=60), Rule(mute=True, start=moment(4000), end=moment(8000))
    frame.loc[4101::4, "temp"] += 15
    result = run_fleet(frame, rules=(window,))
    assert result.story("s1", since=8000) == ["open", "adopted"]
    assert not [alert for alert in result.opened if 4000 <= alert.source.offset < 8000]
