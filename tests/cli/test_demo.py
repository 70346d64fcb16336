import re


def test_the_demo_is_seeded_and_finds_each_fault(stream_od):
    run = stream_od("demo")
    assert run.code == 0
    assert run.alerts == stream_od("demo").alerts != stream_od("demo --seed 1").alerts
    planted = re.findall(r"^  found +(.+?)  ", run.stderr, re.MULTILINE)
    assert set(planted) == {"spike", "broken relation", "rare combination", "stuck", "silent", "burst", "lasting shift"}
    assert "missed" not in run.stderr
