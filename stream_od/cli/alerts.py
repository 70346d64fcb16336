"""`stream-od alerts`: print alerts as they come, or forward them."""

from contextlib import ExitStack
from typing import Annotated, Any, cast, get_args

from typer import BadParameter, Context, Option

from stream_od.alert import Kind, Severity, Status
from stream_od.alerting.filtering import Selection, moment
from stream_od.cli import kafka_options, options
from stream_od.config.access import WebhookFormat
from stream_od.config.loader import Config
from stream_od.console.echo import Echo
from stream_od.console.logs import service_log
from stream_od.console.signals import stop_on_signal
from stream_od.console.terminal import say
from stream_od.errors import StreamOdError


def _any_of(words: object) -> Any:
    return Option(metavar="WORD", help=f"One of {', '.join(get_args(words))}. Repeatable.")


def alerts(
    context: Context,
    brokers: kafka_options.Brokers = None,
    alerts_topic: Annotated[str | None, Option("--topic", metavar="T.alerts", help="The alerts topic.")] = None,
    subscriber: Annotated[
        str | None, Option("--group", metavar="NAME", help="Keep a place under this name, and resume from it.")
    ] = None,
    since: Annotated[
        str | None,
        Option(metavar="WHEN", help="Where to start: 90m, 2d, an ISO 8601 time, or earliest.", show_default="now"),
    ] = None,
    until_caught_up: Annotated[
        bool, Option("--until-caught-up", help="Exit at the end of the log. Starts at its beginning by default.")
    ] = False,
    severity: Annotated[Severity, Option(help="The least severity that is wanted.")] = "info",
    key_patterns: Annotated[
        list[str] | None, Option("--key", metavar="PATTERN", help="Only these keys. * is any text. Repeatable.")
    ] = None,
    kind: Annotated[list[str] | None, _any_of(Kind)] = None,
    status: Annotated[list[str] | None, _any_of(Status)] = None,
    url: Annotated[
        str | None, Option("--webhook", metavar="URL", help="Forward each alert here. Also STREAM_OD_WEBHOOK_URL.")
    ] = None,
    format: Annotated[WebhookFormat | None, Option(help="What the webhook takes.", show_default="json")] = None,
    with_record: Annotated[bool | None, Option("--with-record", help="Also forward the raw record.")] = None,
    address: Annotated[
        str | None, Option("--http", metavar="[HOST:]PORT", help="Serve a page of all the topic's incidents.")
    ] = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Follow an alerts topic: print its alerts, and forward them to a webhook if one is given."""
    config = options.config_from(context, webhook={"url": url, "format": format, "with_record": with_record})
    selection = Selection(severity, key_patterns or (), cast(list[Kind], kind or []), cast(list[Status], status or []))
    start = None if since is None else moment(since)
    brokers, topic = _where(config, subscriber)
    if address and until_caught_up:
        raise BadParameter("the page would close at once: leave out --until-caught-up", param_hint="--http")

    from stream_od.kafka.client.clients import Clients
    from stream_od.kafka.subscription import Subscription
    from stream_od.webhooks.webhook import Webhook

    with service_log(), stop_on_signal() as stop, Echo(stop) as echo, ExitStack() as page:
        webhook = Webhook(config.webhook.url, config.webhook, stop) if config.webhook.url else None
        between_polls = webhook.keep_firing if webhook else lambda: None
        clients = Clients(brokers, config.kafka)
        with Subscription(clients, topic, selection, subscriber, start, until_caught_up, stop, between_polls) as wanted:
            say(f"following '{topic}'")
            if address:
                from stream_od.web.live.alerts_topic import serving_incidents

                page.enter_context(serving_incidents(address, config, clients, topic, selection, start))
            if webhook and not subscriber and not until_caught_up:
                say("warning: without --group, alerts raised while this is not running are not forwarded", "yellow")
            for alert in wanted:
                if webhook and not webhook.deliver(alert):
                    break
                echo.print([alert])
                # Without a webhook, printing is the delivery, so the group's place must wait for it.
                if not webhook and not echo.flush():
                    if echo.is_closed:
                        raise StreamOdError("standard output is closed")
                    break


def _where(config: Config, subscriber: str | None) -> tuple[str, str]:
    topic = config.alerts_topic or (config.topic and f"{config.topic}.alerts")
    if not config.brokers or not topic:
        raise StreamOdError("give --brokers and --topic, or set them in the config")
    if subscriber and subscriber == config.group:
        raise StreamOdError(f"group '{subscriber}' is that of `run`: give --group a name of its own")
    return config.brokers, topic
