"""Delivery: in order, and at least once."""

import logging
import random
import threading
import time
from datetime import timedelta
from http import HTTPStatus
from urllib.parse import quote, urlsplit

import msgspec

from stream_od.alert import Alert
from stream_od.config.access import WebhookSettings
from stream_od.endpoint import BusyError, Endpoint, RefusedError
from stream_od.errors import StreamOdError, UnreachableError
from stream_od.webhooks.alertmanager import Firing
from stream_od.webhooks.slack import slack_message, slack_reason

log = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 60.0
_LONGEST_RETRY_AFTER_SECONDS = 3600.0
_REPEAT_SECONDS = 60.0
_BAD_CONTENT = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)


class Webhook:
    def __init__(self, url: str, settings: WebhookSettings, stop: threading.Event) -> None:
        self._url, self._settings, self._stop = url, settings, stop
        if settings.format == "alertmanager" and (parts := urlsplit(url)).path in ("", "/"):
            self._url = parts._replace(path="/api/v2/alerts").geturl()
        self._endpoint = Endpoint("the webhook", settings)
        self._firing = Firing(timedelta(hours=settings.hold_hours))
        self._repeat_at = time.monotonic() + _REPEAT_SECONDS

    def deliver(self, alert: Alert) -> bool:
        """Tries until the webhook has the alert. Returns False if told to stop before that."""
        if not self._settings.with_record:  # Ids and earlier values are of the raw records too.
            alert = msgspec.structs.replace(alert, record=None, ids={}, history=None)
        return self._send(f"alert {alert.id}", self._payload(alert), {"Idempotency-Key": quote(alert.id)})

    def keep_firing(self) -> None:
        """Call often. Alertmanager expects to be reminded of the alerts that still fire."""
        if time.monotonic() >= self._repeat_at and (postings := self._firing.postings()):
            self._send("the reminder of open incidents", postings, {})
            self._repeat_at = time.monotonic() + _REPEAT_SECONDS

    def _payload(self, alert: Alert) -> object:
        match self._settings.format:
            case "slack":
                return slack_message(alert)
            case "alertmanager":
                return self._firing.update(alert)
            case "json":
                return alert

    def _send(self, what: str, payload: object, headers: dict[str, str]) -> bool:
        try:
            return self._insist(payload, headers)
        except RefusedError as error:
            reason = slack_reason(error.body) if self._settings.format == "slack" else None
            because = f" (Slack says {reason})" if reason else ""
            if error.status not in _BAD_CONTENT:
                raise StreamOdError(f"{error}{because}") from None
            complaint = f"the webhook refused {what} with status {error.status}{because}"
            if not self._settings.skip_refused:
                raise StreamOdError(f"{complaint}: check --format, or set webhook.skip_refused to go on") from None
            log.warning("%s; skipping it", complaint)
            return True

    def _insist(self, payload: object, headers: dict[str, str]) -> bool:
        body, backoff = msgspec.json.encode(payload), _FIRST_WAIT_SECONDS
        while True:
            try:
                self._endpoint.request(self._url, body, headers | {"Content-Type": "application/json"})
                return True
            except UnreachableError as error:
                asked = min(error.retry_after, _LONGEST_RETRY_AFTER_SECONDS) if isinstance(error, BusyError) else 0.0
                seconds = max(asked, backoff * random.uniform(0.75, 1.0))
                log.warning("%s; trying again in %.1f s", error, seconds)
            if self._stop.wait(seconds):
                return False
            backoff = min(2 * backoff, _LONGEST_WAIT_SECONDS)
