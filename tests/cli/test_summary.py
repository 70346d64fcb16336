from collections import Counter
from types import SimpleNamespace

from stream_od.cli.summary import Summary


def test_rates_count_this_run_alone(capsys):
    engine = SimpleNamespace(
        counts=Counter(records=50, incidents=7, alerts=9), suppressed=Counter(night=4), time_span=(0, 86_400)
    )
    summary = Summary()
    summary.watch(engine)
    engine.counts.update(records=1000, incidents=1, alerts=3, evictions=2)
    engine.suppressed.update(night=1, wash=5)
    engine.time_span = (0, 3 * 86_400)
    summary.show()
    totals, pace, suppressed, evicted = capsys.readouterr().err.splitlines()
    assert totals.startswith("Scored 1,000 records") and "1 incident, 3 alerts" in totals
    assert pace == "From 1970-01-02 00:00:00Z to 1970-01-04 00:00:00Z: 0.50 incidents and 1.50 alerts a day."
    assert suppressed == "Rules kept 6 flagged records quiet (wash: 5, night: 1)."
    assert evicted == "Forgot 2 keys to stay within memory_mb."
