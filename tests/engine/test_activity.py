"""What is odd only for its key, and what no single record shows."""

import numpy as np
import pandas as pd
import pytest

from stream_od.checkpoint import snapshot
from stream_od.config.settings import Settings
from stream_od.engine import Engine
from tests.engine.streams import DAY, START, batch_of, fleet, run, run_fleet

TOWNS, KINDS = (
    np.array(["Bonn", "Lyon", "Oslo", "Pisa", "York"]),
    np.array(["bar", "fuel", "food", "toys", "gym", "spa"]),
)
CARDS, DAYS = 200, 60


def usual_amount(card):
    return 15.0 + card % 40 * 4


def purchases(seed=0):
    """Three a day for each card, around an hour of its own, nearly all in its own town and two kinds of shop."""
    rng = np.random.default_rng(seed)
    size = 3 * CARDS * DAYS
    card, strays = rng.integers(CARDS, size=size), rng.random((2, size)) < 0.006
    return pd.DataFrame({
        "at": START + DAY * rng.integers(DAYS, size=size) + (3600 * rng.normal(card % 24, 2)).round() % DAY,
        "card": card,
        "amount": (usual_amount(card) * rng.lognormal(0, 0.3, size)).round(2),
        "town": TOWNS[(card + strays[0] * rng.integers(5, size=size)) % 5],
        "kind": KINDS[(card + np.where(strays[1], rng.integers(6, size=size), rng.integers(2, size=size))) % 6],
    })  # fmt: skip


def purchase(card, day, seconds=0, **changed):
    usual = {"amount": usual_amount(card), "town": TOWNS[card % 5], "kind": KINDS[card % 6]}
    return {"at": START + day * DAY + card % 24 * 3600 + seconds, "card": card, **usual, **changed}


def run_with(planted, frame=None, **settings):
    """The run, and the rows of the planted records in the order given."""
    frame = pd.concat([purchases() if frame is None else frame, pd.DataFrame(planted)], ignore_index=True)
    frame = frame.sort_values("at", kind="stable")
    rows = np.argsort(frame.index)[len(frame) - len(planted) :]
    return run(frame.reset_index(drop=True), **{"key": "card", "time": "at", "fold": False} | settings), rows


def first_alert(result, rows):
    return next(alert for alert in result.opened if alert.source.offset in rows)


def test_ordinary_purchases_are_ranked_and_flagged_about_as_often_as_asked():
    result = run(purchases().sort_values("at"), key="card", time="at", false_alarm_rate=0.002)
    assert 25 <= result.flagged.sum() <= 150
    assert (result.scores[1000:] == 0).mean() < 0.01
    assert not any(alert.kind == "rate" for alert in result.alerts)


def test_the_same_fraud_on_one_card_after_another_is_always_flagged():
    large = [purchase(card, 30 + card // 2, amount=15 * usual_amount(card)) for card in range(40)]
    bursts = [purchase(card, card // 2, 5 * step) for card in range(60, 100) for step in range(12)]
    result, rows = run_with(large + bursts)
    assert result.flagged[rows[:40]].all() and result.flagged[rows[40:]].reshape(40, 12)[:, -1].all()
    alert = result.at(rows[-1])
    assert alert.kind == "burst" and "a burst of 12 records in 55 s, usually one every" in alert.summary


def test_mild_signs_add_up_and_each_is_named():
    result, (row,) = run_with([purchase(10, 55, 12 * 3600, town="Oslo", kind="fuel")])
    reasons = {reason.field: reason for reason in result.at(row).reasons}
    assert reasons.keys() == {"time", "town", "kind"}
    assert (reasons["town"].value, reasons["town"].usual) == ("Oslo", ["Bonn"])
    result, (row,) = run_with([purchase(10, 55, town="Oslo")])
    assert not result.flagged[row]


def test_a_sum_of_ordinary_amounts_is_named():
    result, rows = run_with([purchase(7, 50, 600 * step, amount=100.0) for step in range(-30, -22)])
    assert result.flagged[rows[-1]] and "amount" in {reason.field for reason in first_alert(result, rows[-1:]).reasons}


@pytest.mark.parametrize("fields", [{}, {"amount": "amount"}])
def test_a_tiny_amount_is_no_news(fields):
    result, (row,) = run_with([purchase(39, 50, amount=0.05)], fields=fields)
    assert result.scores[row] < 2


def test_the_role_amount_needs_no_key():
    values = np.random.default_rng(0).normal(100, 5, 6000)
    values[[5000, 5500]] = 20, 180
    frame = pd.DataFrame({"paid": values})
    assert run(frame).flagged[[5000, 5500]].tolist() == [True, True]
    assert run(frame, fields={"paid": "amount"}).flagged[[5000, 5500]].tolist() == [False, True]


def test_an_amount_is_judged_by_its_type_of_event_with_or_without_a_key():
    rng = np.random.default_rng(0)
    is_rent = rng.random(20_000) < 0.3
    frame = pd.DataFrame({"user": rng.integers(300, size=20_000), "type": np.where(is_rent, "rent", "lunch")})
    frame["paid"] = rng.lognormal(np.where(is_rent, 6.5, 2.5), 0.4)
    frame.loc[19_000, ["type", "paid"]] = "lunch", 700.0
    for result in run(frame, key="user"), run(frame, ignore=("user",)):
        (reason,) = (reason for reason in result.at(19_000).reasons if reason.field == "paid")
        assert reason.given == {"type": "lunch"} and reason.usual.high < 50


def test_a_cardholders_name_is_never_a_reason():
    frame = purchases()
    frame = frame[(frame.card != 0) | (np.arange(len(frame)) % 20 == 0)]  # a rare name
    result = run(
        frame.assign(name="n" + frame.card.astype(str)).sort_values("at"),
        key="card",
        time="at",
        fold=False,
        false_alarm_rate=0.01,
    )
    late = [alert for alert in result.opened if alert.source.offset > 5000]
    assert len(late) > 100 and not any(reason.field == "name" for alert in late for reason in alert.reasons)


@pytest.mark.parametrize("fields", [{}, {"phone": "entity"}])
def test_one_entity_on_many_keys_is_named(fields):
    frame = purchases()
    ring = [purchase(24 * step, 50, 900 * step, phone="p-shared") for step in range(8)]
    result, rows = run_with(ring, frame.assign(phone="p" + frame.card.astype(str) + frame.kind.str[0]), fields=fields)
    assert "phone p-shared has had 8 new keys in 105 min" in result.at(rows[-1]).summary


def test_a_flood_in_whole_seconds_from_a_new_key_stays_flagged():
    result, rows = run_with([purchase(999, 50, step // 20) for step in range(5000)])
    assert result.flagged[rows[20:]].all()


def test_a_sensor_that_starts_to_chatter_is_a_burst():
    frame = fleet(np.random.default_rng(0), 5, 1000, every=60.0)
    chatter = frame[frame.sensor == "s1"].iloc[[900] * 30].assign(temp=lambda rows: rows.temp + np.linspace(0, 0.1, 30))
    frame = pd.concat([frame, chatter.assign(at=chatter["at"] + np.arange(1, 31) / 100)]).sort_values(
        "at", kind="stable"
    )
    assert [(alert.kind, alert.key) for alert in run_fleet(frame).opened if alert.kind != "outlier"] == [
        ("burst", "s1")
    ]


def test_output_is_the_same_in_any_batches_and_across_a_snapshot():
    frame = purchases().sort_values("at")[:12_000].reset_index(drop=True)
    frame["phone"] = "p" + (frame.card * 7 + frame.index % 7).astype(str)
    whole, engine, scores, alerts = run(frame, key="card", time="at"), Engine(Settings(key="card", time="at")), [], []
    for start in range(0, len(frame), 1700):
        outcome = engine.process(batch_of(frame[start : start + 1700], start))
        scores, alerts = [*scores, *outcome.scores], alerts + outcome.alerts
        engine = Engine.restore(snapshot.decode(snapshot.encode(engine.save())), engine.settings)
    assert (scores, alerts) == (whole.scores.tolist(), whole.alerts)


def test_keys_that_never_repeat_are_taken_for_none_until_some_do():
    rng = np.random.default_rng(0)
    keys = [f"{n:x}" for n in rng.integers(2**60, size=20_000)] + [f"pump{n % 3}" for n in range(3000)]
    frame = pd.DataFrame({"key": keys, "temp": rng.normal(50, 1, 23_000)})
    frame.loc[10_000:10_300, "temp"] += 30
    frame.loc[22_500, "temp"] += 30
    result = run(frame, key="key")
    assert [alert.key for alert in result.opened if 10_000 <= alert.source.offset < 10_400] == [None]
    assert result.story(since=10_000) == ["open", "recovered"]
    assert result.at(22_500).key == "pump1" and result.engine.key_count < 1100


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("dstPort", [22, 80, 443], "category"),
        ("reply", [200, 301, 404, 500], "category"),
        ("status", [0.5, 1.5], "number"),
        ("support", [22, 80, 443], "number"),
        ("rpm", [1000, 1016, 1032, 1048], "number"),
    ],
)
def test_a_code_is_told_by_its_name_or_its_values(name, values, kind):
    frame = pd.DataFrame({name: np.random.default_rng(0).choice(values, 3000)})
    assert run(frame).engine.describe_fields()[0].kind == kind
    assert run(frame, fields={name: "number"}).engine.describe_fields()[0].kind == "number"


@pytest.mark.parametrize(("keys", "records"), [(10, 200_000), (1000, 60_000)])
def test_keys_that_come_round_the_clock_have_no_odd_hours(keys, records):
    rng = np.random.default_rng(keys)
    frame = pd.DataFrame({"at": START + np.arange(records), "card": rng.integers(keys, size=records)})
    result = run(frame.assign(load=rng.normal(size=records)), key="card", time="at", fold=False)
    assert sum("busiest around" in alert.summary for alert in result.alerts) <= 2
