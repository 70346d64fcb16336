"""A model under settings and fields other than those it was learned with."""

import subprocess
import sys
from itertools import pairwise

import msgspec
import numpy as np
import pandas as pd
import pytest

from stream_od.checkpoint import snapshot
from stream_od.config.settings import Rule, Settings
from stream_od.engine import Engine
from stream_od.errors import IncompatibleModelError
from stream_od.model.moving import fresh, moved
from stream_od.records.batch import Batch, Column
from tests.engine.streams import batch_of, fleet, run, run_fleet

LIMIT = (Rule(field="x", max=1),)


def restored(engine, **changes):
    saved = snapshot.decode(snapshot.encode(engine.save()))
    return Engine.restore(saved, msgspec.structs.replace(engine.settings, **changes))


def faulty_keys(count):
    """Each comes twice, as keys that never repeat are taken for none."""
    return [{"key": f"k{number // 2}", "x": 2} for number in range(2 * count)]


def expired(alerts):
    return [alert.key for alert in alerts if alert.resolution == "expired"]


def test_new_fields_evict_the_stalest_keys_and_expire_their_incidents_however_records_are_batched():
    records = [*faulty_keys(3000), *[{"key": "k2999", "x": 2, "a": 1, "b": 1, "c": 1, "d": 1, "e": 1}] * 3]
    whole = run(records, key="key", memory_mb=1, rules=LIMIT)
    kept = whole.engine.key_count
    assert whole.engine.counts["evictions"] == 3000 - kept > 100
    assert [incident.key for incident in whole.engine.open_incidents()] == [f"k{n}" for n in range(3000 - kept, 3000)]
    assert expired(whole.alerts)[:10] == [f"k{number}" for number in range(10)]
    engine, alerts = Engine(whole.engine.settings), []
    for start, stop in pairwise([0, 5999, 6000, 6001, 6003]):
        alerts += engine.process(batch_of(records[start:stop], start)).alerts
        engine = restored(engine)
    assert alerts == whole.alerts


def test_a_lower_budget_expires_incidents_even_if_a_snapshot_comes_first():
    engine = restored(restored(run(faulty_keys(9000), key="key", rules=LIMIT).engine, memory_mb=1))
    evictions = engine.counts["evictions"]
    alerts = engine.process(batch_of(faulty_keys(9000)[-1000:], 18_000)).alerts
    assert expired(alerts)[:10] == [f"k{number}" for number in range(10)]
    assert len(engine.open_incidents()) == engine.key_count == 9000 - evictions < 9000
    assert engine.counts["evictions"] == evictions  # the keys that were moved are still found


def test_a_key_that_loses_its_own_model_has_its_incident_expired(rng):
    frame = fleet(rng, 3, 1700)
    frame.loc[5098, "temp"] = 900
    engine = restored(restored(run_fleet(frame[:5099]).engine, memory_mb=1))
    assert expired(engine.process(batch_of(frame[5099:], 5099)).alerts) == ["s1"]
    assert engine.key_count == 3


def test_a_large_array_keeps_its_rows_as_it_moves(rng):
    values = rng.normal(size=(100_001, 5))
    array = fresh(values.shape, values.dtype)
    array[:] = values
    assert np.array_equal(moved(array, (120_000, 7), 100_000), np.pad(values[:100_000], ((0, 20_000), (0, 2))))


GROWTH = """
import re, numpy as np
from stream_od.engine import *
def kilobytes(name):
    return int(re.search(name + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
def feed(engine, start, *fields):
    rows = np.arange(start, start + 5000)
    engine.process(Batch.from_table(np.c_[rows * 9 // 10, np.ones((5000, len(fields)))], rows))
compile_kernels()
feed(Engine(Settings(key="0")), 0, "a")
engine = Engine(Settings(key="0", memory_mb=64))
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
for start in range(0, 200_000, 5000):
    feed(engine, start, *"abcd")
feed(engine, 200_000, *"abcde")
print((kilobytes("VmHWM") - before) / 1024, engine.memory_bytes / 2**20)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_peak_memory_stays_within_the_budget_while_arrays_grow_and_widen():
    peak, used = map(float, subprocess.check_output([sys.executable, "-c", GROWTH]).split())
    assert used > 45 and peak < 64


def test_another_timezone_is_refused_once_times_have_been_seen(rng):
    frame = fleet(rng, 2, 50)
    with pytest.raises(IncompatibleModelError, match="timezone 'UTC', not 'Asia/Tokyo'"):
        restored(run_fleet(frame).engine, timezone="Asia/Tokyo")
    assert restored(run(frame[["temp"]]).engine, timezone="Asia/Tokyo").counts["records"] == 100


@pytest.mark.parametrize(("fields", "warns"), [("cd", True), ("bc", False)])
def test_a_model_says_so_once_when_it_meets_none_of_its_fields(rng, caplog, fields, warns):
    engine = restored(run(pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])).engine)
    for _ in range(2):
        engine.process(batch_of([dict.fromkeys(fields, 1.0)]))
    assert caplog.text.count("none of them") == warns


def test_a_role_may_change_only_for_a_field_that_was_never_seen():
    record = {"a": {"b": 1}, "order_id": 7, "to": [{"email": "x"}]}
    engine = run([record] * 5, key="key").engine
    ignoring = restored(engine, ignore=("note", "a.c"))
    ignoring.process(batch_of([record | {"note": 1}]))
    assert ignoring.model.names == engine.model.names
    for seen in ("a", "a.b", "order_id", "to.email", "key"):
        with pytest.raises(IncompatibleModelError, match=f"no role for '{seen}', not 'ignore'"):
            restored(engine, ignore=(seen,))


def test_message_keys_are_still_found_when_a_new_mask_has_them_keyed():
    engine, batch = Engine(Settings()), Batch.from_records([{"x": 1}] * 2, np.arange(2), Column(["a", "b"]))
    engine.process(batch)
    engine = restored(engine, fields={"card": "mask"}, mask_secret="black pepper")
    engine.process(batch)
    assert engine.key_count == 2
