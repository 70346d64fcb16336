"""`stream-od replay`: a file through the same engine as `run`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from stream_od.cli import options
from stream_od.formats.hints import DecimalMark, Format, Hints


def _separator(text: str) -> str:
    separator = "\t" if text in ("tab", r"\t") else text
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise BadParameter("give one character, or the word tab")
    return separator


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise BadParameter(f"'{name}' is not the name of a text encoding") from None
    return name


def replay(
    context: Context,
    file: Annotated[
        Path, Argument(metavar="FILE", help="CSV, JSON Lines, JSON or Parquet, gzipped or not. - is standard input.")
    ],
    key: options.Key = None,
    time: options.Time = None,
    id: options.Id = None,
    ignore: options.Ignore = None,
    detector: options.Detector = None,
    false_alarm_rate: options.FalseAlarmRate = None,
    false_alerts_per_day: options.FalseAlertsPerDay = None,
    fold: options.Fold = None,
    model: options.Model = None,
    config_file: options.ConfigFile = None,
    missing: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A value that means missing, such as -200. Repeatable.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="FIELD", help="Marks known outliers. Never scored; prints how well they were found.")
    ] = None,
    scores: Annotated[Path | None, Option(metavar="PATH", help="Write every record's score to a CSV file.")] = None,
    report: Annotated[Path | None, Option(metavar="PATH", help="Write charts and incidents to an HTML file.")] = None,
    save_model: Annotated[Path | None, Option(metavar="PATH", help="Save what was learned, for --model.")] = None,
    time_format: Annotated[
        str | None, Option(metavar="PATTERN", help="How --time is written, such as '%d/%m/%Y %H:%M'.")
    ] = None,
    format: Annotated[Format | None, Option(help="The file's format, if it is not found by itself.")] = None,
    encoding: Annotated[str, Option(metavar="NAME", parser=_encoding, help="The file's text encoding.")] = "utf-8",
    separator: Annotated[str | None, Option(metavar="CHAR", parser=_separator, help="CSV: what parts cells.")] = None,
    decimal: Annotated[DecimalMark | None, Option(help="CSV: the decimal mark.")] = None,
    header_line: Annotated[
        int | None, Option(metavar="N", min=0, help="CSV: the line with the names, or 0 if there is none.")
    ] = None,
    records: Annotated[str | None, Option(metavar="NAME", help="JSON: the member that lists the records.")] = None,
) -> None:
    """Score a file as `run` would score a topic, and print its alerts."""
    config = options.config_from(context)
    _check_outputs(file, {"--scores": scores, "--report": report, "--save-model": save_model})
    keys_and_ids = frozenset(filter(None, [config.key, *(name for name, role in config.roles.items() if role == "id")]))
    hints = Hints(format, encoding, separator, decimal, header_line, records, verbatim=keys_and_ids)

    from stream_od.cli.backtest import backtest
    from stream_od.formats.files import InputFile

    with InputFile(file, hints) as source:
        backtest(
            source, config, label=label, time_format=time_format, scores=scores, report=report, save_model=save_model
        )


def _check_outputs(file: Path, outputs: dict[str, Path | None]) -> None:
    """Before the work, so that a long run is not lost at its end."""
    for option, path in outputs.items():
        if path is None:
            continue
        if path.exists() and file.exists() and path.samefile(file):
            raise BadParameter("it would overwrite the input", param_hint=option)
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise BadParameter(f"cannot write {path}", param_hint=option)
