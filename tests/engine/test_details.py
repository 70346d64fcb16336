"""What goes beside a score."""

import numpy as np

from stream_od.config.settings import Settings
from stream_od.engine import Engine
from tests.engine.streams import batch_of


def outcome_of(**settings):
    amounts = np.random.default_rng(0).normal(50, 2, 3000).round(2)
    amounts[2500] = 400
    records = [
        {"card": f"c{row % 2}", "amount": amount, "order": {"id": row}, "ref": f"r{row}", "user_id": "ann"}
        for row, amount in enumerate(amounts.tolist())
    ]
    return Engine(Settings(key="card", id=("ref",), **settings)).process(batch_of(records))


def test_each_row_has_its_key_and_ids_and_each_flagged_one_its_reason():
    outcome = outcome_of()
    details, reasons = outcome.details, outcome.details.reasons()
    assert (details.keys()[2500], details.ids()[2500]) == ("c0", {"order.id": 2500, "ref": "r2500", "user_id": "ann"})
    assert list(reasons) == np.flatnonzero(outcome.flagged).tolist()
    assert (reasons[2500].field, reasons[2500].value) == ("amount", 400)
    assert reasons[2500].summary.startswith("amount is 400, usually ")


def test_nothing_hidden_is_shown():
    outcome = outcome_of(fields={"card": "mask", "user_id": "mask"}, ignore=("order",), mask_secret="black pepper")
    (alert,) = (alert for alert in outcome.alerts if alert.source.offset == 2500)
    assert outcome.details.keys()[2500] == alert.key and alert.key.startswith("masked-")
    assert outcome.details.ids()[2500] == {"ref": "r2500"}
