"""The options of the commands that talk to Kafka."""

from typing import Annotated

from typer import Option

Brokers = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka's bootstrap servers, with commas between.")]
Topic = Annotated[str | None, Option(metavar="T", help="The input topic.")]
Group = Annotated[
    str | None, Option(metavar="NAME", help="The consumer group, which owns the models.", show_default="stream-od.T")
]
AlertsTopic = Annotated[str | None, Option(metavar="TOPIC", help="Where alerts go.", show_default="T.alerts")]
RejectedTopic = Annotated[
    str | None, Option(metavar="TOPIC", help="Where messages that are not records go.", show_default="T.rejected")
]
ScoresTopic = Annotated[str | None, Option(metavar="TOPIC", help="Also publish every record's score here.")]
