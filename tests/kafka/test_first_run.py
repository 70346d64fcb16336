import csv
import json
import tomllib

import pytest


def our_topics(rig):
    with rig.admin() as admin:
        return [topic for topic in admin.list_topics() if topic.startswith(rig.topic)]


def test_init_on_a_topic_keeps_to_the_message_keys_and_check_accepts_its_config(rig):
    rig.create(partitions=2)
    rig.feed(400)
    written = rig.command("init", "--sample", 600).out
    config = tomllib.loads(written)
    assert (config["brokers"], config["topic"]) == (rig.brokers, rig.topic) and "key" not in config
    assert "from 600 records" in written and '# temp = "number"' in written and "messages have keys" in written

    (rig.folder / "written.toml").write_text(written)
    rig.config_file = lambda: rig.folder / "written.toml"
    checked = rig.command("check", "--key", "pump")
    assert checked.code == 0 and "each value of 'pump' keeps to one partition" in checked.err
    assert our_topics(rig) == [rig.topic]


def test_a_key_that_does_not_match_the_partitioning(rig):
    del rig.settings["time"]
    rig.create(partitions=2)
    for number in range(120):
        value = json.dumps({"sensor": f"s{number % 3}", "heat": rig.random.random()})
        rig.producer.send(rig.topic, value.encode(), partition=number % 2, timestamp_ms=1_790_000_000_000 + number)
    rig.producer.flush()
    checked = rig.command("check", "--key", "sensor")
    assert checked.code == 1 and "not partitioned by 'sensor'" in checked.err and "message key" in checked.err
    written = rig.command("init").out
    assert "key" not in tomllib.loads(written) and "not partitioned by it" in written


def test_check_finds_every_mistake_at_once(rig):
    rig.create()
    rig.create(suffix=".state")
    rig.feed(5)
    rig.settings |= {"fields.lod": "mask", "mask_secret": "black pepper"}
    checked = rig.command("check", "--key", "pmup", "--time", "pump", "--model", "absent.model")
    assert checked.code == 1
    for words in ("did you mean 'pump'", "did you mean 'load'", "cleanup.policy=compact", "cannot read the model"):
        assert words in checked.err
    assert "holds no time" in rig.command("check", "--time", "pump").err
    assert f"did you mean '{rig.topic}'" in rig.command("check", "--topic", f"{rig.topic}x").err


def test_other_client_options_pass_through(rig):
    rig.create()
    rig.kafka |= {"client.compression_type": "gzip", "client.client_id": "mine", "client.fetch_min_bytes": 2}
    backend = rig.kafka_python
    with backend.library_producer() as producer, backend.library_consumer() as consumer:
        assert (producer.config["compression_type"], consumer.config["fetch_min_bytes"]) == ("gzip", 2)
        assert producer.config["client_id"] == consumer.config["client_id"] == "mine"


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("client_idd", "x", "did you mean 'client_id'"),
        ("isolation_level", "read_uncommitted", "cannot be set here"),
        ("fetch_min_bytes", "two", "takes a value like 1"),
        ("compression_type", "rar", "the value of compression_type"),
    ],
)
def test_a_client_option_that_cannot_work_gets_one_line(rig, name, value, complaint):
    rig.kafka[f"client.{name}"] = value
    [line] = rig.run(code=1).err.splitlines()
    assert complaint in line


def test_replay_scores_each_partition_as_run_would_and_writes_nothing(rig):
    rig.create(partitions=2)
    rig.feed(800)
    rig.send(b"{broken")
    scores = rig.folder / "scores.csv"
    finished = rig.command("replay", "--scores", scores)
    alerts, expected, _ = rig.unbroken_run()
    assert [json.loads(line) for line in finished.out.splitlines()] == alerts != []
    with scores.open() as file:
        rows = [(int(row["partition"]), int(row["offset"]), float(row["score"])) for row in csv.DictReader(file)]
    assert rows == expected
    assert "Scored 1,600 records" in finished.err and f"{len(alerts)} alerts" in finished.err
    assert "Rejected 1 record" in finished.err
    assert our_topics(rig) == [rig.topic] and rig.committed() == [-1, -1]

    assert "--partition" in rig.command("replay", "--save-model", rig.folder / "m.model").err
    assert "Scored 800 records" in rig.command("replay", "--partition", 1, "--report", rig.folder / "r.html").err


def test_the_scores_topic_has_every_record_under_its_key(rig):
    rig.create(partitions=2)
    rig.feed(600)
    rig.settings.pop("scores_topic")
    rig.run("--scores-topic", f"{rig.topic}.scores")
    assert rig.scores() == rig.unbroken_run()[1]
    assert [(m.partition, m.key) for m in rig.messages(".scores")] == [(m.partition, m.key) for m in rig.messages()]
    flagged = [score["source"] for score in rig.published(".scores") if score["flagged"]]
    assert [score.get("key") for score in rig.published(".scores")] == [m.key.decode() for m in rig.messages()]
    assert all(score["flagged"] == bool(score.get("reason", {}).get("summary")) for score in rig.published(".scores"))
    opened = [alert["source"] for alert in rig.alerts("outlier") if alert["status"] == "open"]
    assert opened and all(source in flagged for source in opened) and len(flagged) < 60
    assert all(json.loads(message.value)["incident"] == message.key.decode() for message in rig.messages(".alerts"))


def test_a_misspelt_time_stops_a_first_run_and_check_knows_the_stored_model(rig):
    rig.create()
    rig.feed(300)
    refused = rig.command("run", "--until-caught-up", "--time", "att")
    assert (refused.code, "did you mean 'at'" in refused.err) == (1, True)
    rig.run()
    assert rig.command("check").code == 0
    changed = rig.command("check", "--detector", "isod")
    assert (changed.code, "detector 'auto', not 'isod'" in changed.err) == (1, True)
    assert f"did you mean '{rig.topic}.alerts'" in rig.command("alerts", "--topic", rig.topic, "--until-caught-up").err
