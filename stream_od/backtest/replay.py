"""An input's way through the engine, from the first batch to the closing summary."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from stream_od.alert import Alert
from stream_od.backtest.labels import Labels
from stream_od.backtest.mixed_series import with_series_checked
from stream_od.backtest.named_fields import check_names, check_times, event_times
from stream_od.backtest.progress import ProgressBar
from stream_od.backtest.summary import Summary
from stream_od.backtest.verdicts import Schedule
from stream_od.checkpoint.saved import SavedEngine
from stream_od.config.loader import Config
from stream_od.console.collector import seldom_collected
from stream_od.console.printing import print_alerts
from stream_od.console.terminal import say
from stream_od.engine import Engine, compile_kernels
from stream_od.errors import StreamOdError
from stream_od.formats.model_file import read_model, write_model
from stream_od.formats.output_file import growing, replacing
from stream_od.formats.scores_file import ScoresFile
from stream_od.formats.source import Input
from stream_od.formats.verdicts_file import read_verdicts
from stream_od.model.coverage import Coverage
from stream_od.records.batch import Batch
from stream_od.records.shaping import shaped
from stream_od.records.slicing import sliced
from stream_od.web.page import render_page
from stream_od.web.report.recorder import Recorder

_UNFOLDED = 2048


def backtest(
    source: Input,
    config: Config,
    *,
    label: str | None,
    scores: Path | None,
    details: bool,
    report: Path | None,
    save_model: Path | None,
    verdicts: Path | None = None,
) -> None:
    schedule = Schedule(read_verdicts(verdicts) if verdicts else [])
    summary, coverage = Summary(), Coverage(config)
    batches = with_series_checked(_checked_batches(source, config, label, summary), config)
    # Mistakes in the options show first, before the engine is compiled or any file is written.
    first = next(batches)
    labels = Labels(label) if label else None
    if labels:
        labels.read(first)
    saved = read_model(config.model) if config.model else None
    compile_kernels()
    engine = _engine_for(source, config, saved)
    summary.watch(engine)
    recorder = Recorder(Path(source.name).name, engine) if report else None
    with seldom_collected(), ExitStack() as outputs:
        scores_file = None
        if scores:
            file = outputs.enter_context(growing(scores))
            ids = sorted(filter(engine.model.roles.is_id, first.columns.keys() - {label})) if details else None
            scores_file = ScoresFile(file, source.place.partitions > 1, first.indexes is not None, ids)
        try:
            with ProgressBar(source.name, has_end=not source.is_pipe) as progress:

                def show(alerts: list[Alert]) -> None:
                    if alerts:
                        with progress.hidden():
                            print_alerts(alerts)

                def tell_of_verdicts(alerts: list[Alert]) -> None:
                    if recorder:
                        recorder.add_verdict(alerts)
                    show(alerts)

                for batch in _sized_for(config, chain([first], batches)):
                    if engine.partition != source.place.partition:
                        coverage.note_model(engine.model)
                        engine = _engine_for(source, config, saved)
                        summary.watch_next(engine)
                    for part in schedule.parts(engine, batch, tell_of_verdicts):
                        unlabelled = part.without(label) if label else part
                        outcome = engine.process(unlabelled)
                        coverage.note_batch(unlabelled)
                        summary.note_times(event_times(part, config), due=len(part) if config.time else 0)
                        if recorder:
                            recorder.add(unlabelled, outcome, labels.read(part) if labels else None)
                        if labels:
                            labels.add(part, outcome)
                        if scores_file:
                            scores_file.write(part, outcome, engine.partition)
                        show(outcome.alerts)
                    progress.advance(len(batch), source.share_read)
        finally:
            coverage.note_model(engine.model)
            if not coverage.nothing_scored():
                summary.show([*source.notes, *schedule.report(), *(labels.report() if labels else [])], coverage)
        coverage.require_something_scored()
    if save_model:
        write_model(save_model, engine.save())
        say(f"Saved the model to {save_model}.")
    if report and recorder:
        accuracy = labels.measure() if labels else None
        warnings = [*summary.warnings(coverage), *source.notes]
        contents = recorder.contents(summary.counts, summary.time_span, summary.days, accuracy, warnings)
        with replacing(report) as file:
            file.write(render_page("report", contents))
        say(f"Wrote the report to {report}.")


def _engine_for(source: Input, config: Config, saved: SavedEngine | None) -> Engine:
    if not saved:
        return Engine(config.settings, *source.place)
    engine = Engine.restore(saved, config.settings, *source.place)
    if source.place.topic:  # as `run` starts from a model, whereas a file goes on from the one before
        engine.transplant()
    return engine


def _sized_for(config: Config, batches: Iterator[Batch]) -> Iterator[Batch]:
    """Without folding, each record may raise an alert of some 15 KB, and a batch's alerts are held until it ends."""
    for batch in batches:
        if config.fold:
            yield batch
        else:
            yield from (sliced(batch, start, start + _UNFOLDED) for start in range(0, len(batch), _UNFOLDED))


def _checked_batches(source: Input, config: Config, label: str | None, summary: Summary) -> Iterator[Batch]:
    """The batches that hold records. There is at least one, or else an error."""
    is_first = True
    for decoded in source:
        summary.count_rejections(decoded.rejected, source.place.partition)
        if not len(decoded.batch):
            continue
        batch = shaped(decoded.batch, config)
        if is_first:
            check_names(decoded.batch, config, label, source)
            check_times(batch, config, source)
            is_first = False
        yield batch
    if is_first:
        raise StreamOdError(f"{source.name}: no record to score. {summary.describe_rejections()}".strip())
