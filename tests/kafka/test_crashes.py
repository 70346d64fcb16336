"""Whatever happens to workers, the committed output equals that of an unbroken run."""

import random
import signal
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from stream_od.engine import Engine
from stream_od.kafka.checkpoint import recovery
from stream_od.kafka.checkpoint.verdicts import read_applied
from stream_od.kafka.client.reader import Reader
from stream_od.kafka.verdicts import applied_verdicts
from tests.kafka.faults import apply_and_trace
from tests.kafka.judging import assert_applied_once, give, giving_verdicts
from tests.kafka.kills import kill_in_turn
from tests.kafka.rig import LIBRARIES, wait_until

STEPS = [
    "during-replay",
    "before-sending",
    "after-sending",
    "after-offsets",
    "after-commit",
    "during-chunks",
    "before-manifest",
    "after-manifest",
]


def owners(rig):
    """How many partitions each member of the group holds, once it is stable."""
    with rig.admin() as admin:
        [group] = admin.describe_groups([rig.job.group]).values()
    if group["group_state"] != "Stable":
        return None
    assignments = [member["member_assignment"]["assigned_partitions"] for member in group["members"]]
    return sorted(sum(len(topic["partitions"]) for topic in assignment) for assignment in assignments)


def test_a_crash_at_each_step(rig, library):
    rig.kafka |= {"snapshot_records": 1000, "session_timeout_seconds": 2, "transaction_timeout_seconds": 2}
    rig.create(partitions=2)

    with rig.under_load():
        for step in ["before-manifest", *STEPS]:
            assert rig.start(faults=[step]).wait(60) == -signal.SIGKILL, step

    rig.run()
    rig.assert_exactly_once()


@pytest.fixture
def tracing(monkeypatch):
    monkeypatch.setattr(Engine, "apply_verdict", apply_and_trace)


def test_kills_at_random_moments(rig, long, request, tracing):
    """With keys and verdicts. Each worker has either library, and so resumes from the state of either."""
    kills = request.config.getoption("kills", default=None) or (100 if long else 8)
    rig.kafka |= {"snapshot_records": 300, "session_timeout_seconds": 1, "transaction_timeout_seconds": 1}
    rig.create(partitions=2)
    rig.feed(1000)
    rig.run()
    configs = [rig.config_file() for rig.library in LIBRARIES]
    steps = [*STEPS, "before-verdict", "after-verdict"]  # chance alone would seldom hit these
    lives = [(configs[(kill + 1) // 2 % 2], random.choice(steps) if kill % 5 == 4 else None) for kill in range(kills)]
    pause = 0.05 if kills <= 100 else 0.25  # the output is compared in memory

    with rig.under_load(pause), giving_verdicts(rig, 4 * pause) as given:
        logs = kill_in_turn(rig.folder, lives)

    last = rig.start(faults=["trace-verdicts"])
    wait_until(lambda: len(applied_verdicts(rig.job)) >= len(given))
    rig.feed(100)
    rig.await_caught_up()
    last.stop()
    print(f"{kills:,} kills, {len(given):,} verdicts, {sum(rig.committed()):,} messages")
    assert given
    assert_applied_once(rig, given)
    rig.assert_exactly_once(applied_verdicts(rig.job))
    assert not [log for log in logs if "Traceback" in log or "compared its incidents" in log]


def test_a_replay_that_loses_doubles_or_moves_a_verdict_is_caught(rig, tracing, monkeypatch):
    rig.create()
    rig.feed(1000)
    rig.run()
    given = [give(rig, rig.alerts()[0], "fault")]
    worker = rig.start(faults=["trace-verdicts"])
    wait_until(lambda: applied_verdicts(rig.job))
    rig.feed(100)
    rig.await_caught_up()
    worker.crash()

    assert_applied_once(rig, given)
    with Reader(rig.job.clients) as reader:
        [right] = read_applied(rig.job, reader)
    moved = replace(right, verdict=replace(right.verdict, offset=right.verdict.offset + 1))
    for wrong, found in ([], "0 extra and 1"), ([right, right], "1 extra and 0"), ([moved], "1 extra and 1"):
        monkeypatch.setattr(recovery, "read_applied", Mock(return_value=wrong))
        with pytest.raises(AssertionError, match=f"verdicts in the model differ: {found} lost"):
            assert_applied_once(rig, given)


def test_without_replay_a_crash_changes_the_output(rig):
    rig.create()
    rig.feed(1000)
    rig.run_and_crash()
    rig.feed(1000)

    assert rig.start("--until-caught-up", faults=["no-replay"]).wait(60) == 0

    with pytest.raises(AssertionError, match="differ"):
        rig.assert_exactly_once()


def test_scaling_out_past_the_partitions_and_back(rig, long, library):
    """The group is mixed, as it is while its workers change their library one by one."""
    rig.kafka["snapshot_records"] = 1500
    rig.create(partitions=3)
    first = rig.start()

    with rig.under_load():
        for _ in range(5 if long else 1):
            rig.await_caught_up()
            others = []
            for rig.library in LIBRARIES:
                others.append(rig.start())
            wait_until(lambda: owners(rig) == [1, 1, 1])
            others.append(rig.start())
            wait_until(lambda: owners(rig) == [0, 1, 1, 1])
            for worker in others:
                rig.await_caught_up()
                worker.stop()
            wait_until(lambda: owners(rig) == [3])

    rig.await_caught_up()
    first.stop()
    assert first.said("handed over") and not first.said("warning")
    rig.assert_exactly_once()


def outlive_a_zombie(rig, *faults):
    """One worker stops with alerts in hand, a second takes its place and moves on, and then the first wakes."""
    rig.kafka["poll_interval_seconds"] = 4
    rig.create(partitions=2)
    frozen = faults[0].startswith("freeze")
    with rig.under_load():
        zombie = rig.start(faults=faults)
        zombie.await_words("frozen" if frozen else "stalled")
        successor = rig.start()
        rig.await_caught_up()
        zombie.send_signal(signal.SIGCONT if frozen else signal.SIGUSR1)
        zombie.await_words("going back to the last commit")
        wait_until(lambda: owners(rig) == [1, 1])
    rig.await_caught_up()
    zombie.stop()
    successor.stop()


@pytest.mark.parametrize("fault", ["freeze-before-sending", "freeze-after-offsets", "stall-before-sending"])
def test_a_zombie_publishes_nothing(rig, library, fault):
    outlive_a_zombie(rig, fault)

    rig.assert_exactly_once()


def test_without_fencing_a_zombie_doubles_alerts(rig, library):
    outlive_a_zombie(rig, "freeze-before-sending", "no-fencing")

    with pytest.raises(AssertionError, match=r"alerts differ: [1-9]\d* extra"):
        rig.assert_exactly_once()
