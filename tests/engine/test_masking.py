"""What is hidden cannot be read, or guessed without the secret."""

import json

import msgspec
import numpy as np
import pytest
import zstandard

from stream_od import Detector
from stream_od.checkpoint import snapshot
from stream_od.config.loader import load_config
from stream_od.config.settings import Rule, Settings
from stream_od.engine import Engine
from stream_od.errors import IncompatibleModelError, StreamOdError
from stream_od.formats.model_file import write_model
from stream_od.model.intake import key_hash
from stream_od.records.batch import Batch, Column
from stream_od.records.cells import text_cell
from tests.engine.streams import run

MASKS = {"key": "card", "fields": {"card": "mask", "town": "mask"}, "rules": (Rule(field="size", max=1),)}
RECORDS = [{"card": "4111", "town": "Kiel", "size": 0}] * 99 + [{"card": "4111", "town": "Kiel", "size": 2}]


def stored(engine):
    return zstandard.decompress(snapshot.encode(engine.save())[snapshot.HEADER.size :])


def key_shown(record, key, **settings):
    engine = Engine(Settings(rules=(Rule(field="size", max=1),), **settings))
    (alert,) = engine.process(Batch.from_records([record | {"size": 2}], np.arange(1), Column([key]))).alerts
    return alert.key


@pytest.mark.parametrize("settings", [{"fields": {"card": "mask"}}, {"key": "who.id", "ignore": ("who",)}])
def test_masking_is_refused_without_a_secret(settings):
    with pytest.raises(StreamOdError, match="STREAM_OD_MASK_SECRET"):
        Engine(Settings(**settings))


@pytest.mark.parametrize("secret", ["x", "1234567", " " * 20])
def test_a_short_secret_is_refused(secret):
    with pytest.raises(StreamOdError, match="fewer than 8 characters"):
        Engine(Settings(**MASKS, mask_secret=secret))


def test_pseudonyms_ids_and_state_depend_on_the_secret_and_hold_no_plain_hash():
    one, same, other = (
        run(RECORDS, **MASKS, mask_secret=secret) for secret in ("black pepper", "black pepper", "coarse salt")
    )
    assert one.alerts == same.alerts
    assert all(getattr(one.at(99), name) != getattr(other.at(99), name) for name in ("key", "id", "incident"))
    plain = (np.int64(key_hash("4111")).tobytes(), np.float64(text_cell("Kiel", {})).tobytes())
    assert all(value in stored(run(RECORDS, key="card").engine) for value in plain)
    assert not any(value in stored(one.engine) for value in (*plain, str(key_hash("4111")).encode(), b"pepper"))


def test_the_secret_comes_from_a_variable_and_shows_in_no_repr():
    settings = load_config(None, {"STREAM_OD_MASK_SECRET": "black pepper"}, {"fields": {"card": "mask"}}).settings
    assert settings.mask_secret == "black pepper" and "black pepper" not in repr(settings) + repr(
        Engine(settings).save()
    )


def test_a_model_needs_its_own_secret(tmp_path, monkeypatch):
    engine, path = run(RECORDS, **MASKS, mask_secret="black pepper").engine, tmp_path / "model"
    write_model(path, engine.save())
    monkeypatch.delenv("STREAM_OD_MASK_SECRET", raising=False)
    with pytest.raises(IncompatibleModelError, match="set it, or STREAM_OD_MASK_SECRET"):
        Detector.load(path)
    with pytest.raises(IncompatibleModelError, match="another mask_secret"):
        Detector.load(path, mask_secret="coarse salt")
    monkeypatch.setenv("STREAM_OD_MASK_SECRET", "black pepper")
    Detector.load(path).save(path)
    assert Detector.load(path, mask_secret="black pepper").score_one(RECORDS[0]) == 0


def test_a_secret_that_keyed_nothing_may_change():
    saved = run(RECORDS, key="card", ignore=("town",), mask_secret="black pepper").engine.save()
    assert Engine.restore(saved, Settings(key="card", ignore=("town",))).key_count == 1


@pytest.mark.parametrize("role", ["mask", "ignore"])
@pytest.mark.parametrize(
    ("field", "record"),
    [
        ("to.email", {"to": [{"email": "bob@x.org"}, {"email": "änn@x.org"}]}),
        ("to.1.email", {"to": [{"email": "bob@x.org"}, {"email": "änn@x.org"}]}),
        ("cc", {"cc": ["bob@x.org", "änn@x.org"]}),
        ("a.b", {"a": [[{"b": [{"c": "änn@x.org"}]}]]}),
        ("roles", {"roles": {"änn@x.org": "admin"}}),
    ],
)
def test_a_message_key_that_repeats_a_hidden_value_anywhere_is_hidden(role, field, record):
    settings = {"fields": {field: role}, "mask_secret": "black pepper"}
    for key in ("änn@x.org", json.dumps({"user": "änn@x.org"})):
        assert key_shown(record, key, **settings).startswith("masked-")
    assert key_shown(record | {"till": "till 7"}, "till 7", **settings) == "till 7"


def test_without_a_secret_no_hash_of_an_ignored_value_is_shown():
    assert key_shown({"card": "4111"}, "4111", ignore=("card",)) == "***"


@pytest.mark.parametrize("fold", [True, False])
def test_without_a_secret_no_id_confirms_a_guess_at_an_ignored_key(fold):
    def alerts(first_card):
        """Three of five cards fall silent at one record."""
        rows = [row for row in range(3000) if row < 2000 or row % 5 < 2]
        records = [{"card": first_card + row % 5, "at": 60 * (row // 5), "size": 2 * (row == 1500)} for row in rows]
        keys = Column([str(record["card"]) for record in records])
        engine = Engine(Settings(time="at", ignore=("card",), fold=fold, rules=MASKS["rules"]))
        return engine.process(Batch.from_records(records, np.arange(len(rows)), keys)).alerts

    found = alerts(4111)
    assert found == alerts(5222) and len({alert.id for alert in found}) == len(found)
    assert len({alert.incident for alert in found if alert.kind == "silent"}) == 3


def test_the_names_in_a_masked_map_are_in_no_alert_and_no_state():
    records = [{"roles": {"ann@example.com": "guest" if row == 2500 else "admin"}} for row in range(2600)]
    result = run(records, fields={"roles": "mask"}, mask_secret="black pepper")
    assert result.blamed(2500).startswith("roles.masked-")
    shown = msgspec.json.encode([result.alerts, result.engine.describe_fields()])
    assert b"example" not in shown + stored(result.engine)
