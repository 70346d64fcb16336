"""`stream-od run`: the service."""

import gc
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Literal

from typer import Context, Option

from stream_od.alert import Alert
from stream_od.cli import kafka_options, options
from stream_od.cli.compiling import compile_with_notice
from stream_od.cli.printing import print_alerts
from stream_od.cli.signals import stop_on_signal
from stream_od.cli.terminal import say
from stream_od.errors import StreamOdError

AlertsTopic = Annotated[str | None, Option(metavar="TOPIC", help="Where alerts go.", show_default="T.alerts")]
RejectedTopic = Annotated[
    str | None, Option(metavar="TOPIC", help="Where messages that are not records go.", show_default="T.rejected")
]
ScoresTopic = Annotated[str | None, Option(metavar="TOPIC", help="Also publish every record's score here.")]
StartFrom = Annotated[
    Literal["earliest", "latest"] | None,
    Option("--from", help="Where a new group starts. latest first learns from recent history.", show_default="latest"),
]
UntilCaughtUp = Annotated[bool, Option("--until-caught-up", help="Exit at the end of the log.")]
ResetState = Annotated[bool, Option("--reset-state", help="Drop the group's models, and keep its offsets.")]
AcceptOffsets = Annotated[
    bool, Option("--accept-offsets", help="Keep the models although the group's offsets expired or were moved.")
]


def run(
    context: Context,
    brokers: kafka_options.Brokers = None,
    topic: kafka_options.Topic = None,
    key: options.Key = None,
    time: options.Time = None,
    id: options.Id = None,
    ignore: options.Ignore = None,
    detector: options.Detector = None,
    false_alarm_rate: options.FalseAlarmRate = None,
    false_alerts_per_day: options.FalseAlertsPerDay = None,
    fold: options.Fold = None,
    model: options.Model = None,
    alerts_topic: AlertsTopic = None,
    rejected_topic: RejectedTopic = None,
    scores_topic: ScoresTopic = None,
    group: kafka_options.Group = None,
    start_from: StartFrom = None,
    until_caught_up: UntilCaughtUp = False,
    reset_state: ResetState = False,
    accept_offsets: AcceptOffsets = False,
    config_file: options.ConfigFile = None,
) -> None:
    """Score every record of a Kafka topic, and publish alerts exactly once."""
    from stream_od.formats.model_file import read_model
    from stream_od.kafka.clients import plain_errors
    from stream_od.kafka.job import Job
    from stream_od.kafka.topics import prepare_topics

    job = Job.of(options.config_from(context))
    saved = read_model(job.config.model) if job.config.model else None
    with plain_errors():
        prepare_topics(job)  # a wrong address or topic should not have to wait for the compiler

    from stream_od.engine.engine import Engine
    from stream_od.kafka.maintenance import drop_models
    from stream_od.kafka.worker import Worker

    compile_with_notice()
    if saved:
        Engine.restore(saved, job.config.settings)  # refuses a model that does not fit
    _tune_interpreter()
    totals: Counter[str] = Counter()

    def report(alerts: Sequence[Alert], counts: Counter[str]) -> None:
        print_alerts(alerts)
        totals.update(counts, alerts=len(alerts))

    with kafka_options.narrated(), stop_on_signal() as stop:
        if reset_state:
            drop_models(job)
        Worker(job, report, saved, accept_offsets, until_caught_up, stop).run()
    say(", ".join(f"{totals[name]:,} {name}" for name in ("scored", "alerts", "rejected", "tombstones")))
    if until_caught_up and totals["rejected"] and not totals["scored"]:
        raise StreamOdError(f"no message was a record; '{job.rejected_topic}' holds the reasons")


def _tune_interpreter() -> None:
    # Spare the collector all that the compiler made, and the tuples of a batch that is about to be dropped.
    gc.freeze()
    gc.set_threshold(50_000)
    # The client gives up the interpreter lock for every 4 KiB that it reads, and must not wait 5 ms to get it back.
    sys.setswitchinterval(0.0002)
