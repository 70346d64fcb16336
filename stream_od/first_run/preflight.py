"""A look at a topic's newest messages, for the mistakes that `run` would otherwise make in silence."""

import logging
from contextlib import suppress

from stream_od.backtest.mixed_series import require_separate_series
from stream_od.backtest.named_fields import absent_fields
from stream_od.errors import StreamOdError, UnreachableError
from stream_od.first_run.sample import Sample
from stream_od.formats.readings import NEEDS_OTLP, NEEDS_REGISTRY
from stream_od.kafka.admin.maintenance import has_models
from stream_od.kafka.job import Job
from stream_od.kafka.topic_input import InputTopic

log = logging.getLogger(__name__)

_RECORDS, _PARTITIONS = 2000, 2
_ENOUGH_MESSAGES = 10
"""Fewer could be stray bytes, which must not keep a worker from starting."""


def run_preflight(job: Job) -> Sample:
    sample = Sample()
    with suppress(UnreachableError):  # The worker waits for the registry, and says so.
        sample = Sample.newest(InputTopic(job), _RECORDS, _PARTITIONS)
        if not sample and sample.rejections[NEEDS_REGISTRY] >= _ENOUGH_MESSAGES:
            raise StreamOdError(f"the messages of '{job.topic}' are framed for a Schema Registry: set registry.url")
        if not sample and sample.rejections[NEEDS_OTLP] >= _ENOUGH_MESSAGES:
            raise StreamOdError(f"the messages of '{job.topic}' are OpenTelemetry metrics: set format = \"otlp\"")
        for absence in absent_fields(sample.fields, job.config) if sample else ():
            # A service that has been running must come back up, whatever its newest messages hold.
            if absence.is_needed and absence.is_misspelt and not has_models(job):
                raise StreamOdError(absence.complaint)
            log.warning("%s", absence.complaint)
        try:
            require_separate_series(sample.shaped(job.config), job.config)
        except StreamOdError as error:
            if not has_models(job):
                raise
            log.warning("%s", error)
    return sample


def why_nothing_is_scored(job: Job, sample: Sample) -> str | None:
    """Raises it if the group is new and the sample leaves no doubt. It needs the compiled model, so it comes last."""
    from stream_od.first_run.trial import Trial

    if len(sample) < _ENOUGH_MESSAGES:
        return None
    coverage = Trial.of(sample, job.config.settings).coverage
    cause = coverage.nothing_scored()
    # It takes many records to tell a category of many values from an id.
    is_sure = coverage.lists or len(sample) >= _RECORDS // _PARTITIONS
    if cause and is_sure and not has_models(job):
        raise StreamOdError(f"{job.topic}: {cause}")
    return cause
