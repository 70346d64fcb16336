"""What `run` would meet, looked at without starting it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from stream_od.backtest.mixed_series import require_separate_series
from stream_od.backtest.named_fields import absent_fields, how_to_read
from stream_od.config.loader import Config
from stream_od.console.terminal import say
from stream_od.endpoint import Endpoint
from stream_od.errors import StreamOdError
from stream_od.first_run.sample import Sample
from stream_od.formats.model_file import read_model
from stream_od.kafka.admin import permissions
from stream_od.kafka.admin.maintenance import check_models, has_models
from stream_od.kafka.admin.ownership import check_alerts_topic
from stream_od.kafka.admin.topics import check_output, check_transactions, require_topic
from stream_od.kafka.client.interface import Admin
from stream_od.kafka.job import Job
from stream_od.kafka.topic_input import InputTopic
from stream_od.kafka.worker.placement import SCATTERED, key_is_scattered

_SAMPLED_RECORDS, _SAMPLED_PARTITIONS = 4000, 8


@dataclass
class Checks:
    config: Config
    problems: int = 0

    def run(self) -> None:
        config = self.config
        config.require_secret()
        _report("ok", "the config is valid")
        if config.model:
            with self._checking(f"the model {config.model} fits the config"):
                from stream_od.engine import Engine

                Engine.restore(read_model(config.model), config.settings)
        if config.webhook.url:
            with self._checking("the webhook's settings are valid; nothing was sent to it"):
                Endpoint("the webhook", config.webhook)
        if config.brokers or config.topic:
            self._check_job(Job.of(config))
        else:
            _report("note", "no brokers or topic are set, so Kafka was not checked")

    def _check_job(self, job: Job) -> None:
        before = self.problems
        if registry := job.decode.registry:
            with self._checking(f"{registry.name} answers"):
                registry.check_reachable()
        can_decode, before = self.problems == before, self.problems
        with self._checking(f"the brokers answer over {job.config.kafka.protocol}"):
            job.clients.check_reachable()
        if self.problems > before:
            return
        with job.clients.admin() as admin:
            with self._checking(f"topic '{job.topic}' can be read"):
                _refuse(permissions.missing_on_topic(admin, job, job.topic))
                partitions = require_topic(admin, job.topic).partitions
            if self.problems > before:
                return
            self._check_outputs(job, admin)
            if self.problems == before and admin.describe_topic(job.state_topic):
                with self._checking(f"no other group publishes these alerts to '{job.alerts_topic}'"):
                    check_alerts_topic(job)
        if self.problems == before and has_models(job):
            with self._checking(f"the models of group '{job.group}' fit the config"):
                check_models(job)
        if can_decode:
            self._check_records(job, partitions)

    def _check_outputs(self, job: Job, admin: Admin) -> None:
        for topic in job.outputs:
            with self._checking(f"topic '{topic}' can be written, or created"):
                _refuse(permissions.missing_on_topic(admin, job, topic))
                check_output(admin, job, topic, require_topic(admin, job.topic))
        if permissions.denied_on_topic(admin, job.alerts_topic, ["Read"]):
            _report("note", f"grant Read on topic '{job.alerts_topic}', so that recovery can see what was published")
        with self._checking(f"group '{job.group}' can be joined"):
            _refuse(permissions.missing_on_group(admin, job))
        with self._checking("transactions are allowed"):
            check_transactions(admin, job)
            _refuse(permissions.missing_on_transactions(job))

    def _check_records(self, job: Job, partitions: int) -> None:
        sample = Sample.newest(InputTopic(job), _SAMPLED_RECORDS, _SAMPLED_PARTITIONS)
        if sample.rejections:
            is_problem = sample.rejections.total() > len(sample)
            self.problems += is_problem
            _report("problem" if is_problem else "note", f"of the newest messages, {sample.describe_rejections()}")
        if not sample:
            _report("note", "there are no records, so the fields and the key were not checked")
            return
        shaped = sample.shaped(self.config)
        with self._checking(f"the newest {len(sample):,} records fit the config"):
            absences = list(absent_fields(sample.fields, self.config))
            for absence in absences:
                if not (absence.is_needed or absence.is_misspelt):  # it may be a rare field
                    _report("note", absence.complaint)
            mistakes = [absence.complaint for absence in absences if absence.is_needed or absence.is_misspelt]
            _refuse([*mistakes, *_unread_times(shaped, self.config.time)])
            require_separate_series(shaped, self.config)
        self._check_coverage(sample)
        if (key := self.config.key) in shaped.fields and partitions > 1:
            if (is_scattered := key_is_scattered(job, key, partitions)) is None:
                _report("note", f"no value of '{key}' recurs often enough to tell if it keeps to one partition")
            else:
                with self._checking(f"each value of '{key}' keeps to one partition"):
                    _refuse([SCATTERED % (job.topic, key)] if is_scattered else [])

    def _check_coverage(self, sample: Sample) -> None:
        from stream_od.first_run.trial import Trial

        with self._checking("they hold values that can be scored"):
            coverage = Trial.of(sample, self.config.settings).coverage
            coverage.require_something_scored()
            for remark in coverage.remarks():
                _report("note", remark)

    @contextmanager
    def _checking(self, claim: str) -> Iterator[None]:
        try:
            yield
        except StreamOdError as error:
            self.problems += 1
            _report("problem", str(error))
        else:
            _report("ok", claim)


def _unread_times(sample: Sample, field: str | None) -> Iterator[str]:
    if field in sample.fields and not (sample.seconds(field) > 0).any():
        yield f"'{field}' holds no time that `run` can read: {how_to_read(sample.spellings(field, _SAMPLED_RECORDS))}"


def _refuse(complaints: Iterable[str]) -> None:
    if joined := "; ".join(complaints):
        raise StreamOdError(joined)


def _report(verdict: str, text: str) -> None:
    say(f"{verdict:<9}{text}", {"ok": "green", "note": "yellow", "problem": "red"}[verdict])
