"""Verdicts on payments and on changes of rate, each compared with the same stream without it."""

import numpy as np
import pandas as pd
import pytest

from tests.engine.streams import DAY, START, run
from tests.engine.test_activity import purchase, purchases, usual_amount
from tests.engine.test_rates import errors, requests
from tests.engine.test_verdicts import pages, scheduled, told

CARDS = {"key": "card", "time": "at"}
PHONES = {"fields": {"phone": "entity"}}


def planted(records):
    """The purchases with these among them, and their rows in the order given."""
    frame = pd.concat([purchases(), pd.DataFrame(records)], ignore_index=True).sort_values("at", kind="stable")
    return frame.reset_index(drop=True), np.argsort(frame.index)[len(frame) - len(records) :]


def on_card(frame, rows, word, kind="outlier", **settings):
    """Without and with a verdict on the incident of these rows, given just after them."""
    plain = run(frame, **CARDS, **settings)
    incident = next(each.incident for each in plain.opened if each.source.offset in rows and each.kind == kind)
    return plain, scheduled(frame, [(incident, word, int(rows[-1]) + 1)], **CARDS, **settings)


def rate_story(result):
    return [alert.resolution or alert.status for alert in result.alerts if alert.kind == "rate"]


def test_an_amount_called_normal_is_quiet_on_its_card_up_to_its_size():
    large = 15 * usual_amount(10)
    payments = [(10, 30, large), (10, 40, large), (50, 45, large), (10, 50, 4 * large)]
    frame, rows = planted([purchase(card, day, amount=amount) for card, day, amount in payments])
    plain, result = on_card(frame, rows[:1], "normal")
    assert plain.flagged[rows].all() and result.flagged[rows].tolist() == [True, False, True, True]
    assert np.array_equal(plain.scores, result.scores)


def test_an_amount_called_a_fault_never_becomes_its_cards_usual():
    days = [(day, hours) for day in range(30, 60) for hours in (-2, 0, 2)]
    frame, rows = planted([purchase(0, day, 3600 * hours, amount=10 * usual_amount(0)) for day, hours in days])
    plain, result = on_card(frame, rows[:1], "fault")
    assert plain.flagged[rows[-30:]].sum() < 5 and result.flagged[rows[-30:]].all()


def test_signs_that_added_up_are_all_called_normal_or_never_become_habits():
    frame, rows = planted([purchase(10, day, 12 * 3600, town="Oslo", kind="fuel") for day in range(45, 60)])
    plain, normal = on_card(frame, rows[:1], "normal")
    _, fault = on_card(frame, rows[:1], "fault")
    assert not normal.flagged[rows[1:]].any()
    assert not plain.flagged[rows[-5:]].any() and fault.flagged[rows].all()


def test_a_burst_of_payments_called_normal():
    frame, rows = planted([purchase(7, day, 5 * step) for day in (30, 58) for step in range(12)])
    plain, result = on_card(frame, rows[:12], "normal", "burst")
    assert plain.flagged[rows[12:]].any() and not result.flagged[rows[12:]].any()


def rings(*plans):
    """Purchases in which a phone is used with many cards in a row. Each plan is a phone, a day and a count."""
    frame, rows = planted([
        purchase(24 * (step % 8), day, 20 * step, phone=phone) for phone, day, count in plans for step in range(count)
    ])  # fmt: skip
    return frame.assign(phone=frame.phone.fillna("p" + frame.card.astype(str))), rows


def test_an_entitys_burst_called_normal_is_quiet_for_that_entity_on_that_card():
    frame, rows = rings(("ring", 30, 8), ("ring", 45, 8), ("other", 50, 8))
    first, again, other = rows.reshape(3, 8)
    plain, result = on_card(frame, first[-1:], "normal", "burst", **PHONES)
    assert "phone ring has had 8 records" in plain.at(first[-1]).summary
    assert plain.flagged[again[-2:]].all() and result.flagged[again[-2:]].tolist() == [True, False]
    assert result.flagged[other[-1]] and np.array_equal(plain.scores, result.scores)


def test_an_entitys_burst_called_a_fault_is_never_adopted():
    frame, rows = rings(("ring", 50, 6000))
    plain = run(frame, **CARDS, **PHONES)
    bursts = [each.incident for each in plain.opened if each.kind == "burst" and each.source.offset in rows[:30]]
    result = scheduled(frame, [(name, "fault", int(rows[30])) for name in bursts], **CARDS, **PHONES)
    assert any(alert.reasons[0].field == "phone" for alert in plain.opened if alert.incident in bursts)
    assert plain.flagged[rows[-500:]].mean() < 0.1 and result.flagged[rows[-500:]].mean() > 0.95


def test_a_flood_of_payments_called_a_fault_is_never_adopted():
    frame, rows = planted([purchase(7, 50, 20 * step) for step in range(6000)])
    plain, result = on_card(frame, rows[:30], "fault", "burst")
    assert plain.flagged[rows[-500:]].mean() < 0.1 and result.flagged[rows[-500:]].mean() > 0.95


def test_a_share_called_normal_pages_when_it_is_much_larger():
    failing = errors(20_000, np.r_[10_000:10_600, 14_000:14_600])
    failing[18_000:18_600] = 0.95
    plain, result = told(requests(failing), 10_000, ("normal", 10_300), kind="rate", time="at")
    assert rate_story(plain) == ["open", "recovered"] * 3
    assert rate_story(result) == ["open", "adopted", "open", "recovered"] and pages(result, 18_000, 18_600)


@pytest.mark.parametrize("verdict_at", [10_300, 9000], ids=["while it goes on", "in an earlier episode"])
def test_a_share_called_normal_pages_when_it_grows_without_a_pause(verdict_at):
    first = 10_000 if verdict_at > 10_000 else 7000
    failing = errors(14_000, np.r_[first : first + 600, 10_000:11_000], 0.2)
    failing[11_000:11_600] = 0.9
    _, result = told(requests(failing), first, ("normal", verdict_at), kind="rate", time="at")
    [page] = (alert for alert in pages(result, verdict_at) if alert.kind == "rate")
    assert 11_000 < page.source.offset < 11_200 and rate_story(result)[-1] == "recovered"


@pytest.mark.parametrize("settings", [{}, {"key": "service"}])
def test_a_share_called_a_fault_stays_open_for_days_until_the_repair(settings):
    frame = requests(errors(40_000, slice(10_000, 38_000)), 500 if settings else 1)
    frame["at"] = START + 10 * frame.index
    plain, result = told(frame, 10_000, ("fault", 10_300), kind="rate", time="at", **settings)
    assert rate_story(plain) == ["open", "adopted"] and rate_story(result) == ["open", "recovered"]
    assert [alert.source.offset for alert in result.alerts if alert.kind == "rate"][-1] > 38_000


def test_a_fall_in_volume_called_normal_or_a_fault():
    rng = np.random.default_rng(0)
    waits = rng.exponential(DAY / 100_000, 30_000)
    waits[10_000:10_600] *= 4
    waits[14_000:18_000] *= 4
    waits[24_000:25_000] /= 4
    frame = pd.DataFrame({"at": START + waits.cumsum(), "size": rng.normal(size=len(waits))})
    plain, normal = told(frame[:18_000], 10_000, ("normal", 12_000), kind="rate", time="at")
    assert rate_story(plain) == ["open", "recovered", "open", "adopted"] and rate_story(normal) == ["open", "recovered"]
    _, fault = told(frame, 10_000, ("fault", 12_000), kind="rate", time="at")
    assert rate_story(fault) == ["open", "recovered"] * 3


def test_a_category_called_a_fault_leaves_the_other_shares_as_they_were():
    frame = pd.DataFrame({"status": np.random.default_rng(0).choice(["ok", "idle"], 12_000)})
    frame.loc[5000:9000, "status"] = "jam"
    plain, result = told(frame, 5000, ("fault", 5020))
    assert rate_story(plain) and not rate_story(result)
