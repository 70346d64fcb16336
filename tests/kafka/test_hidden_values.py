"""Ignored and masked values, looked for in all that the service and its tools put out."""

import json
import struct

import pytest

from stream_od.checkpoint import snapshot
from stream_od.kafka.checkpoint.snapshots import read_snapshot
from stream_od.kafka.client.reader import Reader
from tests.servers import Service

SALARIES = [73125.25, 918273.5]
HIDDEN = [b"hush", b"73125", b"918273", *(struct.pack(code, salary) for code in "df" for salary in SALARIES)]


def feed(rig):
    del rig.settings["time"]
    for number in range(1500):
        card, is_odd = f"hush-card-{number % 3}", number in (1200, 1300)
        record = {
            "card": card,
            "note": f"hush-note-{number % 2}",
            "owner": {"name": "hush-stranger" if is_odd else "hush-owner", "salary": SALARIES[is_odd]},
            "items": [{"code": "hush-item"}],
            "shop": "shown-shop",
            "amount": 5000.0 if is_odd else rig.random.gauss(50, 2),
        }
        rig.producer.send(rig.topic, json.dumps(record).encode(), card.encode())
    rig.send(b'{"card": "hush-card-1", broken', b'["hush-listed"]', key=b"hush-card-1")


def contents(saved):
    """A model as it is before compression, which would hide anything from a search."""
    return saved.notes + b"".join(array.tobytes() for array in saved.arrays.values())


def everything_put_out(rig):
    with Service() as webhook:
        commands = [
            rig.run(),
            rig.command("init"),
            rig.command("check"),
            rig.command("replay", "--save-model", rig.folder / "backtest.model", "--report", rig.folder / "r.html"),
            rig.command("alerts", "--until-caught-up", "--webhook", webhook.url, "--with-record"),
        ]
    assert [finished.code for finished in commands] == [0] * 5
    with Reader(rig.job.clients) as reader:
        stored = [read_snapshot(rig.job, reader, manifest) for manifest in rig.manifests()]
    return {
        **{
            suffix: b"".join((message.key or b"") + message.value for message in rig.messages(suffix))
            for suffix in (".alerts", ".rejected", ".scores")
        },
        "state": b"".join(map(contents, stored)),
        "model": contents(snapshot.decode((rig.folder / "backtest.model").read_bytes())),
        "report": (rig.folder / "r.html").read_bytes(),
        "terminal": "".join(finished.out + finished.err for finished in commands).encode(),
        "webhook": json.dumps(webhook.bodies).encode(),
    }


@pytest.mark.parametrize("key", [{"key": "card"}, {}], ids=["a masked key field", "a message key that repeats it"])
def test_hidden_values_appear_nowhere(rig, key):
    rig.create()
    feed(rig)
    rig.settings["mask_secret"] = "black pepper"
    rig.settings |= key | {"ignore": ["note", "items.code"], "fields.card": "mask", "fields.owner": "mask"}
    found = everything_put_out(rig)
    assert [(place, value) for place, content in found.items() for value in HIDDEN if value in content] == []
    assert all(
        b"shown-shop" in found[place] for place in (".alerts", "state", "model", "report", "terminal", "webhook")
    )
    assert len(rig.rejected()) == 2 and {alert["key"][:7] for alert in rig.alerts()} == {"masked-"}


def test_the_same_search_finds_values_that_are_not_hidden(rig):
    rig.create()
    feed(rig)
    found = everything_put_out(rig)
    assert all(b"hush" in content for content in found.values())
    assert struct.pack("d", SALARIES[0]) in found["state"]
