"""Records that must be shaped before they are scored, and input that cannot be scored."""

import errno
import json
import os
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stream_od import Detector
from stream_od.backtest import replay
from stream_od.formats import files
from tests.formats.telemetry import as_json, as_protobuf, shop_requests
from tests.records.streams import gateway_messages, telegraf_messages


def save(records, name="data.jsonl"):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def test_readings_in_a_list_score_alike_everywhere(stream_od):
    save(messages := gateway_messages(1500, hot_at=1400))
    pd.DataFrame(messages).to_parquet("data.parquet")
    Path("c.toml").write_text('split = "readings"\nkey = ["gateway", "readings.name"]\ntime = "time"')
    run = stream_od("replay data.jsonl --split readings --key gateway --key readings.name --time time --scores s.csv")
    [alert] = run.opened_at(1400)
    assert (alert["key"], alert["source"]["index"], alert["record"]["readings"]["value"]) == ("g1/temp", 1, 90)
    assert stream_od("replay data.parquet --config c.toml").stdout == run.stdout

    rows = pd.read_csv("s.csv")
    assert rows[["offset", "index"]][:3].values.tolist() == [[0, 0], [0, 1], [1, 0]]
    whole = Detector(["gateway", "readings.name"], "time", split="readings")
    assert whole.score_learn_many(pd.DataFrame(messages)).tolist() == rows.groupby("offset").score.max().tolist()
    single = whole.clone()
    for message in messages:
        single.learn_one(message)
    assert single.score_one(messages[1400]) == whole.score_many(pd.DataFrame(messages[1400:1401]))[0] > 4
    assert single.explain_one(messages[1400])[0].value == 90


@pytest.mark.parametrize("key", [[], ["gateway"]])
def test_readings_that_would_share_a_baseline_are_refused(stream_od, key):
    save(gateway_messages(600, hot_at=500))
    line = " --key ".join(["replay data.jsonl --split readings", *key])
    refused = stream_od(line)
    [error] = refused.stderr.splitlines()
    assert refused.code == 1 and f"give --key {'+'.join([*key, 'readings.name'])}," in error
    assert stream_od(f"{line} --key readings.name").opened_at(500)
    Path("c.toml").write_text('fields = { "readings.name" = "category" }')
    assert stream_od(f"{line} --config c.toml").code == 0


def test_readings_that_trickle_in_are_refused_too(stream_od, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 200)
    save(message["readings"] for message in gateway_messages(100))
    assert "give --key name," in stream_od("replay data.jsonl").stderr


def test_init_keys_readings_that_differ_only_in_their_spread(stream_od):
    pairs = np.random.default_rng(0).normal(60, [1, 20], (600, 2)).tolist()
    save({"readings": [{"slot_id": n, "value": value} for n, value in enumerate(pair)]} for pair in pairs)
    assert "give --key readings.slot_id," in stream_od("replay data.jsonl --split readings").stderr
    assert tomllib.loads(stream_od("init data.jsonl").stdout)["key"] == "readings.slot_id"


def test_items_that_are_alike_need_no_key(stream_od):
    rng = np.random.default_rng(0)

    def item(row):
        sku = int(rng.integers(5))
        return {"shift": f"s{row // 50}", "sku": f"a{sku}", "price": 10**sku, "weight": row // 50 + rng.normal(0, 0.1)}

    save({"items": [item(row) for _ in range(4)]} for row in range(1000))
    assert stream_od("replay data.jsonl --split items").code == 0


def test_telegrafs_batches(stream_od):
    save(telegraf_messages(800, hot_at=700))
    assert stream_od("init data.jsonl --output c.toml").code == 0
    config = tomllib.loads(Path("c.toml").read_text())
    assert (config["split"], config["time"]) == ("metrics", "metrics.timestamp")
    assert config["key"] == "metrics.tags.host+metrics.name"
    [alert] = stream_od("replay data.jsonl --config c.toml").opened_at(700)
    assert (alert["key"], alert["reasons"][0]["field"]) == ("web1/cpu", "metrics.fields.usage")


@pytest.mark.parametrize("encode", [lambda r: as_json(r) + b"\n", lambda r: r.ByteSize().to_bytes(4) + as_protobuf(r)])
def test_opentelemetry(stream_od, encode):
    Path("data").write_bytes(b"".join(map(encode, shop_requests(np.random.default_rng(0), 900, 800, 850))))
    run = stream_od("replay data --format otlp")
    assert [alert["key"] for alert in run.opened_at(800)] == ["heat{core=0,host.name=web1,scope=shop}"]
    assert [alert["reasons"][0]["field"] for alert in run.opened_at(850)] == ["total"]
    assert len(run.stderr.splitlines()) == 2
    hidden = stream_od("replay data --format otlp --ignore resource.host.name")
    assert "STREAM_OD_MASK_SECRET" in hidden.stderr


def test_opentelemetry_without_its_format_is_an_error_that_init_mends(stream_od):
    Path("data.jsonl").write_bytes(b"\n".join(map(as_json, shop_requests(np.random.default_rng(0), 100, -1, -1))))
    run = stream_od("replay data.jsonl")
    assert run.code == 1 and "--format otlp" in run.stderr and "Scored" not in run.stderr
    assert tomllib.loads(stream_od("init data.jsonl").stdout)["format"] == "otlp"


def test_a_hidden_part_hides_the_key(stream_od, monkeypatch):
    save(gateway_messages(1500, hot_at=1400))
    monkeypatch.setenv("STREAM_OD_MASK_SECRET", "s3cr3t-pepper")
    run = stream_od("replay data.jsonl --split readings --key gateway+readings.name --ignore gateway")
    assert run.opened_at(1400)[0]["key"].startswith("masked-") and "g1" not in run.stdout


def test_the_index_column_comes_with_the_first_list(stream_od):
    save([{"v": 1}] * 5000 + [[{"v": 2}, {"v": 3}]])
    assert stream_od("replay data.jsonl --scores s.csv").code == 0
    rows = pd.read_csv("s.csv")
    assert rows["index"].fillna(-1).tolist() == [-1] * 5000 + [0, 1] and rows.offset.tolist()[-3:] == [4999, 5000, 5000]


@pytest.mark.parametrize(
    ("records", "remedy"),
    [
        (gateway_messages(400), "--split readings"),
        ([{"order_id": n, "trace": f"t{n}", "at": f"2026-01-05T00:00:{n % 60:02}"} for n in range(400)], "order_id"),
    ],
)
def test_nothing_to_score_is_an_error_and_costs_no_file(stream_od, records, remedy):
    save(records)
    Path("s.csv").write_text("kept")
    run = stream_od("replay data.jsonl --scores s.csv")
    [line] = run.stderr.splitlines()
    assert run.code == 1 and "nothing can be scored" in line and remedy in line
    assert Path("s.csv").read_text() == "kept"


@pytest.mark.parametrize(
    ("options", "remark"),
    [
        ("", "Not scored: at (a time); order_id (an id)."),
        ("", "only the length is scored (tags)"),
        ("", "ended in the warm-up"),
        ("--key site", "'site' was always empty"),
        ("--split items", "No record had a list at 'items'"),
        ("--detector iaof", "iaof scored nothing"),
        ("--time at --ignore v --ignore tags", "only the records' timing"),
    ],
)
def test_the_summary_says_what_went_unscored(stream_od, options, remark):
    common = {"site": None, "order_id": 7, "tags": ["a"]}
    save({"v": n % 7 + 0.5, "at": f"2026-01-05T00:{n:02}:00", **common} for n in range(60))
    run = stream_od(f"replay data.jsonl {options}")
    assert run.code == 0 and remark in run.stderr


def test_the_hint_for_a_date_with_slashes_fits_the_file(stream_od):
    Path("data.csv").write_text("at,x\n03/12/26 4:05 PM,1\n03/13/26 9:00 AM,2\n")
    assert stream_od("replay data.csv --time at").stderr.endswith("give --time-format '%m/%d/%y %I:%M %p'\n")


def test_options_may_spell_a_column_in_another_letter_case(stream_od, frame):
    frame.rename(columns={"at": "At", "pump": "PUMP", "load": "Load"}).to_csv("loud.csv", index=False)
    options = "--key pump --time at --ignore load"
    assert stream_od(f"replay loud.csv {options}").stdout == stream_od(f"replay data.csv {options}").stdout != ""


@pytest.mark.parametrize(("option", "failing"), [("--report", "render_page"), ("--scores", "print_alerts")])
def test_a_failure_leaves_the_earlier_output(stream_od, frame, monkeypatch, option, failing):
    Path("out").write_text("kept")
    Path("out").chmod(0o640)
    with monkeypatch.context() as patch:
        patch.setattr(replay, failing, fail_as_a_full_disk)
        assert stream_od(f"replay data.csv {option} out").code == 1
    assert Path("out").read_text() == "kept" and sorted(map(str, Path().iterdir())) == ["data.csv", "out"]
    Path("link").symlink_to("out")
    assert stream_od(f"replay data.csv {option} link").code == 0
    assert Path("out").stat().st_size > 1000 and Path("out").stat().st_mode & 0o777 == 0o640


def test_a_report_that_fails_while_it_is_written_leaves_the_earlier_one(stream_od, frame, monkeypatch):
    Path("out").write_text("kept")
    monkeypatch.setattr(os, "fsync", fail_as_a_full_disk)
    assert (stream_od("replay data.csv --report out").code, Path("out").read_text()) == (1, "kept")


def fail_as_a_full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_part_of_the_key_cannot_be_hidden_once_a_model_holds_it(stream_od, monkeypatch):
    save(gateway_messages(300))
    monkeypatch.setenv("STREAM_OD_MASK_SECRET", "s3cr3t-pepper")
    line = "replay data.jsonl --split readings --key gateway+readings.name"
    stream_od(f"{line} --save-model model")
    assert "no role for 'gateway'" in stream_od(f"{line} --model model --ignore gateway").stderr


def test_the_report_says_what_went_unscored(stream_od):
    save({"v": number % 7, "tags": ["a"]} for number in range(50))
    stream_od("replay data.jsonl --report report.html")
    assert all(words in Path("report.html").read_text() for words in ("ended in the warm-up", "--split tags"))
