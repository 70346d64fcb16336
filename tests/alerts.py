"""Alerts made to order."""

from msgspec.structs import replace

from stream_od.alert import Alert, Range, Reason, Source

_OPEN = Alert(
    id="a1",
    incident="i1",
    status="open",
    kind="outlier",
    severity="warning",
    score=5.5,
    key="pump-7",
    time="2026-03-02T04:11:09Z",
    source=Source("sensors", 3, 18211),
    count=1,
    summary="pump-7: heat is 98.4, usually 61 to 74.2",
    reasons=[Reason("heat", 98.4, Range(61.0, 74.2), 0.8, "isod"), Reason("mode", "off", ["on"], 0.2, "iaof")],
    record={"heat": 98.4, "operator": "Ingrid"},
)


def alert(**changes):
    ending = {"resolution": "recovered", "offsets": [18211]} if changes.get("status") == "resolved" else {}
    return replace(_OPEN, **ending | changes)
