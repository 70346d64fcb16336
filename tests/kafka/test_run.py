import base64
import json
import signal
import socket
import subprocess
import sys

import pytest
import zstandard
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import ConfigResource
from kafka.protocol.api_key import ApiKey
from river import datasets

from stream_od.checkpoint import snapshot
from stream_od.engine import Engine
from stream_od.formats.model_file import read_model
from stream_od.kafka.admin.maintenance import export_model
from stream_od.kafka.checkpoint.copier import QUICKLY_COPIED_BYTES
from tests.kafka.broker import free_ports
from tests.kafka.rig import ROOT, assert_same, wait_until


def test_shuttle_gives_the_same_alerts_through_kafka_as_through_replay(rig, tmp_path):
    rows = [{"at": 1_700_000_000 + 60 * n} | x for n, (x, _) in enumerate(datasets.Shuttle())]
    lines = [json.dumps(row).encode() for row in rows]
    (tmp_path / "shuttle.jsonl").write_bytes(b"\n".join(lines))
    rig.settings = {"from": "earliest", "time": "at"}
    rig.create()
    rig.send(*lines)

    printed = rig.run().out
    replay = [sys.executable, "-m", "stream_od", "replay", tmp_path / "shuttle.jsonl", "--time", "at"]
    replayed = subprocess.run(replay, cwd=ROOT, capture_output=True, check=True).stdout

    def without_place(alerts):
        incidents = {}
        return [
            alert
            | {"id": None, "source": alert["source"]["offset"]}
            | {"incident": incidents.setdefault(alert["incident"], len(incidents))}
            for alert in alerts
        ]

    alerts = rig.alerts()
    assert len(alerts) > 5
    assert_same("alerts", without_place(alerts), without_place(map(json.loads, replayed.splitlines())))
    assert list(map(json.loads, printed.splitlines())) == alerts
    assert [message.key.decode() for message in rig.messages(".alerts")] == [alert["incident"] for alert in alerts]


def test_sigterm_leaves_a_snapshot_with_nothing_to_replay(rig):
    rig.create(partitions=2)
    rig.feed(1000)
    worker = rig.start()
    rig.await_caught_up()

    worker.stop()

    assert worker.said("2,000 scored")
    assert [rig.manifests(number)[-1].offset for number in range(2)] == [1000, 1000]
    rig.feed(1000)
    assert "2,000 scored" in rig.run().err
    rig.assert_exactly_once()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_during_start_up_is_a_clean_stop(rig, number):
    with socket.create_server(("127.0.0.1", 0)) as mute_broker:
        mute_broker.settimeout(60)
        worker = rig.start("--brokers", f"127.0.0.1:{mute_broker.getsockname()[1]}")
        with mute_broker.accept()[0]:
            worker.send_signal(number)
            assert worker.wait(30) == 0
    assert not worker.said("error")


def test_large_models_are_all_snapshotted_on_a_clean_stop(rig):
    rig.create(partitions=2)
    rig.feed(500)
    for partition in range(2):
        wide = (json.dumps(dict.fromkeys(map(str, range(100)), n % 7)).encode() for n in range(8))
        rig.send(*wide, partition=partition)

    rig.run()

    assert [rig.manifests(number)[-1].offset for number in range(2)] == [508, 508]
    assert export_model(rig.job, 1).arrays["models.fields"].nbytes > QUICKLY_COPIED_BYTES
    rig.feed(500)
    rig.run()
    rig.assert_exactly_once()


def test_a_new_group_learns_from_recent_history_in_silence(rig):
    del rig.settings["from"]
    rig.kafka["history_records"] = 1000
    rig.create()
    rig.feed(1500)

    assert "after learning from 1000 records" in rig.run().err
    assert rig.alerts() == rig.scores() == []

    rig.feed(500)
    rig.run("--from", "earliest")  # which is for a new group only
    _, scores, _ = rig.unbroken_run(rig.messages()[500:])
    assert_same("scores", rig.scores(), scores[1000:])


def test_a_fault_that_began_in_the_silent_history_still_opens_an_incident(rig):
    hot = [json.dumps({"pump": "pump-0-0", "temp": temp, "flow": 50, "load": 50}).encode() for temp in (5000, 5001)]
    del rig.settings["from"]
    rig.create()
    rig.feed(1000)
    rig.send(hot[0], key=b"pump-0-0")
    rig.run()

    rig.send(hot[1], key=b"pump-0-0")
    rig.run()

    assert [alert["status"] for alert in rig.alerts()] == ["open"]


def test_an_exported_model_is_the_live_one_and_starts_another_service(rig, tmp_path):
    rig.create()
    rig.feed(1000)
    worker = rig.start()
    rig.await_caught_up()

    assert rig.command("export", tmp_path / "live.model").code == 0

    rig.feed(500)
    rig.await_caught_up()
    worker.stop()
    restored = Engine.restore(read_model(tmp_path / "live.model"), rig.job.config.settings, rig.topic, 0)
    assert_same("scores", rig.scores()[1000:], rig.unbroken_run(rig.messages()[1000:], restored)[1])

    rig.settings |= {"group": f"{rig.topic}-second", "from": "latest", "scores_topic": f"{rig.topic}.second"}
    rig.run("--model", tmp_path / "live.model")
    rig.feed(100)
    rig.run()
    restored = Engine.restore(read_model(tmp_path / "live.model"), rig.job.config.settings, rig.topic, 0)
    _, scores, _ = rig.unbroken_run(rig.messages()[1500:], restored)
    assert [score["score"] for score in rig.published(".second")] == [score for *_, score in scores]

    assert "has no partition 1" in rig.command("export", tmp_path / "x", "--partition", 1).err
    assert "has no model" in rig.command("export", tmp_path / "x", "--group", "nobody").err
    assert "detector" in rig.run("--model", tmp_path / "live.model", "--detector", "sigma", code=1).err


@pytest.mark.parametrize("codec", [None, "gzip", "snappy", "lz4", "zstd"])
def test_aborted_input_is_neither_scored_nor_learned(rig, codec):
    rig.create()
    with KafkaProducer(bootstrap_servers=rig.brokers, transactional_id=rig.topic, compression_type=codec) as producer:
        producer.init_transactions()
        for _ in range(2):
            for end in (producer.commit_transaction, producer.abort_transaction) * 2:
                producer.begin_transaction()
                rig.feed(300, producer)
                end()
            assert "600 scored" in rig.run().err

    assert rig.committed() == [8 * 301]
    rig.assert_exactly_once()


def test_messages_that_are_no_records_are_set_aside_with_their_bytes(rig):
    rig.create()
    rig.feed(600)
    bad = [b"", b"[1]", b"\xff\xfe", b'{"a": 1}{"a": 2}', b"[" * 100_000, b"\x00" * 900_000]
    offsets = rig.send(*bad)
    rig.send(None, key=b"gone")
    odd = [b"{}", b'{"temp": 1e999}', b'{"temp": "\\ud800"}', b'{"temp": [[]], "": {"": null}}', b'{"temp": 1e308}']
    rig.send(*odd, key=b"\xff" * 100_000)
    rig.feed(600)

    assert "6 rejected, 1 tombstones" in rig.run().err

    rejected = rig.published(".rejected")
    assert [(entry["source"]["offset"], entry["size"]) for entry in rejected] == [
        (offset, len(raw)) for offset, raw in zip(offsets, bad, strict=True)
    ]
    assert rejected[1]["text"] == "[1]" and "not an object" in rejected[1]["reason"]
    assert base64.b64decode(rejected[2]["base64"]) == b"\xff\xfe"
    assert rejected[-1]["truncated"]
    assert_same("scores", rig.scores(), rig.unbroken_run()[1])


def test_a_header_name_that_is_not_utf8_harms_neither_scoring_nor_replay(rig, library):
    class NotUtf8(str):
        def encode(self, *_):
            return b"\xff"

    rig.create(partitions=2)
    rig.feed(500)
    rig.producer.send(rig.topic, b"{}", headers=[(NotUtf8("x"), b"")], partition=1).get(30)
    rig.feed(500)

    rig.run_and_crash()
    rig.feed(100)

    assert "warning" not in rig.run().err
    assert rig.rejected() == []
    assert len(rig.scores()) == 2201


def test_scoring_nothing_is_an_error(rig):
    rig.create()
    rig.send(b"\x00\x01avro")

    assert "no message was a record" in rig.run(code=1).err


def test_no_alert_is_too_large_for_its_topic(rig):
    rig.settings |= {"id": ["note"], "fold": False}
    rig.create()
    rig.create(suffix=".alerts", max_message_bytes=32 << 10)
    rig.feed(600)
    spike = {"pump": "pump-0-0", "temp": 1e6, "flow": 50, "load": 50}
    notes = ["x" * 60_000, {f"part{n}": "y" * 500 for n in range(100)}]
    offsets = rig.send(*(json.dumps(spike | {"note": note}).encode() for note in notes), key=b"pump-0-0")

    rig.run()

    clipped, emptied = (alert for alert in rig.alerts("outlier") if alert["source"]["offset"] in offsets)
    assert clipped["truncated"] and clipped["record"]["temp"] == 1e6
    assert emptied["truncated"] and emptied["record"] is None and emptied["reasons"]


def test_masked_values_reach_no_topic_and_no_log(rig):
    rig.settings |= {"fields.pump": "mask", "mask_secret": "black pepper", "key": "pump"}
    rig.create()
    rig.feed(1500)
    rig.send(b'{"pump": "pump-0-0", ')

    finished = rig.run()

    assert rig.alerts() and rig.rejected()
    chunks = [message.value for message in rig.messages(".state") if b"chunk" in message.key]
    models = b"".join(chunks).split(snapshot.MAGIC)[1:]
    written = [zstandard.decompress((snapshot.MAGIC + model)[snapshot.HEADER.size :]) for model in models]
    for suffix in (".alerts", ".rejected", ".scores", ".state"):
        written += [(message.key or b"") + message.value for message in rig.messages(suffix)]
    assert len(models) == 2
    assert not any(b"pump-0-" in data for data in [*written, (finished.out + finished.err).encode()])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--brokers", f"127.0.0.1:{free_ports(1)[0]}"], "no Kafka broker answers at 127.0.0.1"),
        (["--brokers", "127.0.0.1:kafka"], "--brokers must be HOST:PORT"),
        (["--topic", "no-such-topic"], "topic 'no-such-topic' does not exist"),
        (["--topic", "two words"], "is not a topic name"),
        (["--alerts-topic", "same", "--rejected-topic", "same"], "two uses"),
        (["--from", "yesterday"], "--from"),
        (["--model", "no-such-file"], "cannot read the model"),
    ],
    ids=range(7),
)
def test_a_mistake_gets_one_line_and_creates_nothing(rig, options, complaint):
    rig.kafka["connect_timeout_seconds"] = 1

    finished = rig.command("run", *options)

    assert finished.code != 0
    assert complaint in finished.err and finished.err.count("\n") == 1
    with rig.admin() as admin:
        assert not [topic for topic in admin.list_topics() if topic.startswith((rig.topic, "no-such-topic"))]


def test_a_state_topic_that_would_expire_is_refused(rig):
    rig.create()
    rig.create(suffix=".state", cleanup_policy="delete")

    assert "needs cleanup.policy=compact" in rig.run(code=1).err


@pytest.mark.parametrize("suffix", [".rejected", ".scores"])
def test_a_compacted_output_that_takes_keyless_messages_is_refused(rig, suffix):
    rig.create()
    rig.create(suffix=suffix, cleanup_policy="compact,delete")

    for finished in rig.command("check"), rig.command("run", "--until-caught-up"):
        assert finished.code == 1 and f"{suffix}' needs cleanup.policy=delete" in finished.err


def test_a_write_that_can_never_succeed_ends_the_worker_and_names_the_topic(rig):
    rig.create()
    worker = rig.start()
    rig.await_caught_up()
    with rig.admin() as admin:
        admin.alter_configs([ConfigResource("topic", f"{rig.topic}.rejected", {"max.message.bytes": "100"})])
    wait_until(lambda: rig.send(b"x" * 1000) and worker.poll() is not None)

    assert worker.returncode == 1 and worker.said(f"to write to '{rig.topic}.rejected'")


def pose_as_older_brokers(monkeypatch, api, version):
    real = KafkaAdminClient.api_versions
    monkeypatch.setattr(KafkaAdminClient, "api_versions", lambda admin: real(admin) | {api: (0, version)})


def test_too_few_replicas_are_refused_only_where_the_brokers_would_refuse_every_write(rig, monkeypatch):
    rig.create()
    rig.create(suffix=".rejected", min_insync_replicas=2)
    rig.send(b"{}", b"{broken")
    rig.run()
    assert rig.rejected() == [(0, 1)]

    pose_as_older_brokers(monkeypatch, ApiKey.Produce, 9)
    for finished in rig.command("check"), rig.command("run", "--until-caught-up"):
        assert finished.code == 1 and "min.insync.replicas is 2, and its replication factor 1" in finished.err


def test_brokers_that_cannot_fence_are_refused(rig, monkeypatch):
    rig.create()
    pose_as_older_brokers(monkeypatch, ApiKey.TxnOffsetCommit, 2)

    for finished in rig.command("check"), rig.command("run", "--until-caught-up"):
        assert finished.code == 1 and "older than Kafka 2.5" in finished.err


def test_a_fault_on_thousands_of_long_keys_publishes_all_that_it_prints(rig):
    rig.settings = {"from": "earliest", "time": "at"}
    rig.kafka["client.max_request_size"] = 100_000
    rig.create()
    keys = [json.dumps({f"part{n}": f"{number:04}" for n in range(32)}).encode() for number in range(2500)]
    for turn in range(3):
        for key in keys:
            value = {"at": 1_700_000_000 + turn, "heat": rig.random.gauss(50, 2) + 900 * (turn == 2)}
            rig.producer.send(rig.topic, json.dumps(value).encode(), key)
    rig.producer.flush()

    printed = [json.loads(line)["id"] for line in rig.run().out.splitlines()]

    assert [alert["id"] for alert in rig.alerts()] == printed
    assert any(alert.get("truncated") and alert["keys"] for alert in rig.alerts())
