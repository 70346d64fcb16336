import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stream_od.config.loader import load_config


@pytest.fixture
def plant(tmp_path):
    """Two days of four lines, each at a heat of its own, with three spikes."""
    rng, size = np.random.default_rng(0), 2880
    line = np.arange(size) % 4
    frame = pd.DataFrame({
        "born": pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 9000, size), "D"),
        "serial": 1_700_000_000 + np.arange(size),
        "seen": pd.date_range("2026-01-05", periods=size, freq="min", tz="UTC"),
        "line": [f"line-{number}" for number in line],
        "mode": rng.choice(["on", "off"], size),
        "order_id": rng.integers(0, 1 << 40, size),
        "heat": (50 + 10 * line + rng.normal(0, 1, size)).round(2),
    })  # fmt: skip
    frame.loc[[1500, 2001, 2502], "heat"] = 900
    frame.to_csv(tmp_path / "plant.csv", index=False)
    return frame


def test_it_finds_the_key_the_time_and_the_roles_and_foretells_what_replay_gives(stream_od, plant):
    assert stream_od("init plant.csv --output plant.toml").code == 0
    written = Path("plant.toml").read_text()
    assert tomllib.loads(written) == {"key": "line", "time": "seen", "fields": {}}
    for line in ('# heat = "number"', '# mode = "category"', '# order_id = "id"'):
        assert line in written
    alerts = stream_od("replay plant.csv --config plant.toml").alerts
    assert len(alerts) >= 3
    assert float(re.search(r"Expect about (\S+) alerts a day", written)[1]) == pytest.approx(len(alerts) / 2, rel=0.1)


def test_every_suggested_role_can_be_uncommented_whatever_the_names(stream_od, plant):
    names = {"mode": 'a "b"\nkey = "c"', "heat": "bearing.temp\x1b[31m"}
    plant.rename(columns=names).replace("on", "on\nmodel = 'x'").to_json(
        "odd.jsonl", orient="records", lines=True, date_format="iso"
    )
    written = stream_od("init odd.jsonl").stdout
    assert tomllib.loads(written).keys() == {"key", "time", "fields"} and "\x1b" not in written
    Path("odd.toml").write_text(re.sub(r'^# (?=.* = ".*" +#)(?!key|time)', "", written, flags=re.M))
    assert load_config(Path("odd.toml"), {}, {}).fields.keys() >= set(names.values())


def test_a_label_is_not_taken_for_the_key(stream_od, plant):
    plant.assign(line=np.where(plant.heat > 75, "faulty", "sound")).to_csv("labelled.csv", index=False)
    assert "key" not in tomllib.loads(stream_od("init labelled.csv").stdout)


def test_what_was_given_is_kept_but_for_secrets(stream_od, plant, monkeypatch):
    Path("old.toml").write_text(
        'rules = [{ field = "heat", max = 95, daily_start = 08:00:00, daily_end = 17:00:00 }]\n'
        'kafka = { sasl_username = "ann", sasl_password = "s3cr3t", client.proxy_url = "socks5://a:s3cr3t@h" }\n'
        'web.token = "s3cr3t-s3cr3t-s3cr3t"\n'
        'fields.mode = "mask"'
    )
    monkeypatch.setenv("STREAM_OD_MASK_SECRET", "s3cr3t-pepper")
    monkeypatch.setenv("STREAM_OD_WEBHOOK_URL", "http://127.0.0.1/s3cr3t")
    written = stream_od("init plant.csv --config old.toml --ignore serial --missing -200 --output new.toml")
    text = Path("new.toml").read_text()
    assert written.code == 0 and "s3cr3t" not in text and "set STREAM_OD_KAFKA_SASL_PASSWORD" in text
    old, new = (
        load_config(Path(name), {"STREAM_OD_KAFKA_SASL_PASSWORD": "x"}, {}) for name in ("old.toml", "new.toml")
    )
    assert (new.rules, new.fields, new.ignore, new.missing) == (old.rules, old.fields, ("serial",), ("-200",))
    assert new.kafka.sasl_username == "ann"


def test_a_short_or_timeless_sample_promises_no_rate(stream_od, plant):
    plant[["heat"]].to_csv("bare.csv", index=False)
    plant[:5].to_csv("short.csv", index=False)
    assert "cannot be told" in stream_od("init bare.csv").stdout
    assert "too little to tell" in stream_od("init short.csv").stdout


def test_it_remarks_on_a_marker_and_on_a_file_that_is_newest_first(stream_od, plant):
    plant.assign(heat=plant.heat.where(plant.index % 7 > 0, -200))[::-1].to_csv("export.csv", index=False)
    written = stream_od("init export.csv").stdout
    assert "# missing = [-200]" in written and "newest first" in written


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("init plant.csv --output plant.csv", "exists"),
        ("init plant.csv --key lien", "did you mean 'line'"),
        ("init plant.csv --outptu x", "--output"),
        ("init", "give a file, or --brokers and --topic"),
        ("replay plant.csv --topic t", "either a file or"),
        ("alerts --topic t", "give --brokers"),
        ("alerts --since yesterday", "not a time"),
        ("alerts --kind outliers", "not one of outlier"),
    ],
)
def test_a_mistake_gets_one_line(stream_od, plant, line, complaint):
    run = stream_od(line)
    assert run.code != 0 and complaint in run.stderr and run.stderr.count("\n") == 1


def test_check_without_kafka_validates_the_config(stream_od):
    Path("good.toml").write_text('key = "pump"')
    Path("bad.toml").write_text('[registry]\nurll = "http://127.0.0.1"')
    assert stream_od("check --config good.toml").code == 0
    bad = stream_od("check --config bad.toml")
    assert bad.code == 1 and "did you mean 'url'" in bad.stderr


def proposed(stream_od, frame):
    frame.to_csv("sample.csv", index=False)
    run = stream_od("init sample.csv")
    assert run.code == 0, run.stderr
    return tomllib.loads(run.stdout), run.stdout


@pytest.fixture
def payments():
    rng, size = np.random.default_rng(0), 3000
    holder, at = rng.integers(30, size=size), pd.date_range("2026-01-05", periods=size, freq="5min")
    return pd.DataFrame({
        "at": at,
        "date": at.strftime("%Y-%m-%d"),
        "street": [f"{number} Mill Lane" for number in holder],
        "cc_num": 4_000_000_000_000_000 + 7919 * holder,
        "email": [f"holder{number}@example.com" for number in holder],
        "merchant": [f"shop-{number}" for number in rng.integers(100, size=size)],
        "amt": rng.lognormal(3 + holder / 10, 0.5).round(2),
        "is_fraud": rng.random(size) < 0.01,
    })  # fmt: skip


def test_payments_get_the_card_an_amount_and_an_entity_and_lose_their_label(stream_od, payments):
    config, text = proposed(stream_od, payments)
    roles = {"amt": "amount", "merchant": "entity", "is_fraud": "ignore"}
    assert config == {"key": "cc_num", "time": "at", "fields": roles}
    assert all(f'# {name} = "mask"' in text for name in ("cc_num", "street", "email"))
    assert "Mill Lane" not in text and "example.com" not in text


def test_masks_are_set_once_there_is_a_secret(stream_od, payments, monkeypatch):
    monkeypatch.setenv("STREAM_OD_MASK_SECRET", "s3cr3t-pepper")
    config, text = proposed(stream_od, payments)
    assert config["fields"]["cc_num"] == "mask" and "s3cr3t" not in text


@pytest.mark.parametrize(("name", "spelling"), [("date", "%Y%m%d"), ("booked", "%d/%m/%Y"), ("lot", "L%j")])
def test_a_stretch_of_time_is_no_key(stream_od, payments, name, spelling):
    frame = pd.DataFrame({"at": payments["at"], name: payments["at"].dt.strftime(spelling)})
    assert "key" not in proposed(stream_od, frame.assign(heat=payments["at"].dt.day + payments.amt % 1))[0]


@pytest.mark.parametrize(("owner", "jitter"), [("device", 0), ("device", 1), ("pump", 0)])
def test_narrow_records_get_a_key_of_two_fields(stream_od, owner, jitter):
    rng, (minute, device, metric) = np.random.default_rng(0), np.unravel_index(np.arange(3600), (300, 4, 3))
    frame = pd.DataFrame({
        "ts": 1_767_571_200 + 60 * minute + jitter * (3 * device + metric),
        owner: [f"p{number}" for number in device],
        "metric": np.array(["temp", "rpm", "flow"])[metric],
        "value": np.array([60, 1500, 2])[metric] * rng.normal(1, 0.01, 3600),
    })  # fmt: skip
    assert set(proposed(stream_od, frame)[0]["key"].split("+")) == {owner, "metric"}


@pytest.mark.parametrize(
    ("columns", "pattern"),
    [
        ({"logged": "%b %d, %Y %I:%M %p"}, None),
        ({"logged": "%s"}, None),
        ({"logged": "%d/%m/%Y %H:%M"}, "%d/%m/%Y %H:%M"),
        ({"logged": "%m/%d/%y %I:%M %p"}, "%m/%d/%y %I:%M %p"),
        ({"time": "%Y%m%d%H%M%S"}, "%Y%m%d%H%M%S"),
        ({"Date": "%Y-%m-%d", "Time": "%H:%M"}, None),
        ({"Date": "%d/%m/%Y", "Time": "%H.%M.%S"}, "%d/%m/%Y %H.%M.%S"),
    ],
)
def test_it_finds_each_time_that_replay_can_read(stream_od, payments, columns, pattern):
    spelled = {name: [at.strftime(form) for at in payments["at"]] for name, form in columns.items()}
    config, _ = proposed(stream_od, pd.DataFrame(spelled).assign(heat=payments.amt))
    assert (config["time"], config.get("time_format")) == ("+".join(columns), pattern)


def test_a_day_that_could_be_a_month_is_left_to_the_user(stream_od, payments):
    frame = pd.DataFrame({"logged": payments["at"].dt.strftime("%d/%m/%Y %H:%M"), "heat": payments.amt})[:500]
    config, text = proposed(stream_od, frame)
    assert "time" not in config and '"%d/%m/%Y %H:%M"' in text and '"%m/%d/%Y %H:%M"' in text
