import json
import subprocess
import sys

import pytest

from stream_od.formats.messages import decode_messages
from stream_od.records import limits
from tests.records.reading import rows_of

GOOD = b'{"a": 1}'


def nested(depth, opener, closer):
    return b'{"a":' + opener * (depth - 1) + b"1" + closer * (depth - 1) + b"}"


def wide(fields, value=0):
    return json.dumps(dict.fromkeys(map(str, range(fields)), value)).encode()


def test_offsets_keys_and_times_stay_with_their_records():
    values = [GOOD, None, b"", GOOD + GOOD, b'{"a": 2}']
    decoded = decode_messages(values, [10, 11, 13, 14, 15], [b"k", b"x", b"x", b"x", None], [1, 2, 3, 4, 5])
    batch = decoded.batch
    assert (batch.offsets.tolist(), batch.times.tolist(), rows_of(batch)) == ([10, 15], [1, 5], [{"a": 1}, {"a": 2}])
    codes, spellings = batch.keys.labels()
    assert (codes.tolist(), spellings) == ([0, -1], ["k"])
    assert [(rejection.offset, rejection.raw) for rejection in decoded.rejected] == [(13, b""), (14, GOOD + GOOD)]
    assert decoded.tombstones == 1


def test_no_messages():
    assert len(decode_messages([], [], [], []).batch) == 0


def test_a_bad_value_is_a_gap_and_the_rest_is_kept():
    batch = decode_messages([rb'{"a": NaN, "b": -Infinity, "c": 1e999, "\ud800": "\udc00x", "e": 5}'], [0]).batch
    assert batch.record(0) == {"a": None, "b": None, "c": None, "?": "?x", "e": 5}


@pytest.mark.parametrize("raw", [b"secret", b'"secret"', b'{"secret": tru}', b'{"secret": "\xff"}', b'["secret"]'])
def test_a_reason_quotes_nothing(raw):
    (rejection,) = decode_messages([raw], [0]).rejected
    assert "secret" not in rejection.reason


@pytest.mark.parametrize(
    ("build", "limit", "reason"),
    [
        (lambda size: GOOD.ljust(size), limits.MAX_MESSAGE_BYTES, limits.TOO_LARGE),
        (lambda depth: nested(depth, b'{"a":', b"}"), limits.MAX_DEPTH, limits.TOO_DEEP),
        (lambda depth: nested(depth, b"[", b"]"), limits.MAX_DEPTH, limits.TOO_DEEP),
        (wide, limits.MAX_FIELDS, limits.TOO_WIDE),
        (lambda fields: wide(fields, {}), limits.MAX_FIELDS, limits.TOO_WIDE),
        (lambda lists: wide(lists, [0] * 15), limits.MAX_FIELDS // 16, limits.TOO_WIDE),
        (lambda length: b'{"a": {"%b": 1}}' % (b"n" * (length - 2)), limits.MAX_NAME_LENGTH, limits.NAME_TOO_LONG),
    ],
)
def test_each_limit_is_exact_and_costs_only_its_record(build, limit, reason):
    decoded = decode_messages([GOOD, build(limit), build(limit + 1), GOOD], range(4))
    assert decoded.batch.offsets.tolist() == [0, 1, 3]
    assert [rejection.reason for rejection in decoded.rejected] == [reason]


UNDER_A_MEMORY_CAP = """
import resource
from stream_od.formats.messages import decode_messages

hostile = [
    b'{"a":' + b"[" * 500_000 + b"]" * 500_000 + b"}",
    b'{"a":' * 150_000 + b"1" + b"}" * 150_000,
    b'{"%b": {%b}}' % (b"n" * 500_000, b",".join(b'"%d":0' % n for n in range(4000))),
    b"{%b}" % b",".join(b'"%d":0' % n for n in range(90_000)),
    b'{"a":' + b"9" * 1_000_000 + b"}",
    b'{"a":[' + b"{}," * 10_000_000 + b"{}]}",
] * 30
with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + (100 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(len(decode_messages(hostile, range(len(hostile))).rejected))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_hostile_messages_are_refused_within_100_mb():
    done = subprocess.run([sys.executable, "-c", UNDER_A_MEMORY_CAP], capture_output=True, text=True, timeout=120)
    assert done.stdout == "180\n", done.stderr
