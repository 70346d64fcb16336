"""What has changed since each earlier format. A member that is only new needs no entry, and no new format."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stream_od.checkpoint.members import Moves
from stream_od.model.storage import Arrays
from stream_od.model.stream.kinds import IS_COUNTER
from stream_od.sketches import support


class Loaded(NamedTuple):
    arrays: Arrays
    """In today's layout, with the saved members copied in. Change them in place."""
    notes: dict[str, Any]
    """The parsed JSON. Change it in place."""
    saved: Arrays
    """As they were saved, dropped members included. Only read them."""


class Step(NamedTuple):
    moves: Moves
    """From this format straight to today's layout, so a later renaming adds to every earlier step too."""
    convert: Callable[[Loaded], None]
    """What moving members cannot do. Those of this format and of each later one run in order, after the moves."""


def _convert_format_1(loaded: Loaded) -> None:
    _convert_notes(loaded.notes)
    _keep_all_keys(loaded)
    _convert_supports(loaded)
    _convert_components(loaded)
    _convert_arrays(loaded)


def _convert_notes(notes: dict[str, Any]) -> None:
    notes["model"] = {"fields": notes.pop("fields"), "texts": notes.pop("texts")}
    ledger = notes["ledger"]
    ledger["key_names"] = ledger.pop("labels")
    incidents, storms = ledger["incidents"]["by_id"], ledger["incidents"]["storms"]["active"]
    followed = (incidents, ledger["muted_faults"], ledger["muted_adoptions"])
    for incident in [
        *(each for table in followed for each in table.values()),
        *(s["summary"] for s in storms.values()),
    ]:
        incident["scored_by"] = incident.pop("judge")


def _keep_all_keys(loaded: Loaded) -> None:
    head, keys, profiles = (loaded.saved[name] for name in ("head", "keys", "profiles"))
    key_bytes = keys.itemsize + profiles.shape[1] * profiles.itemsize + 8  # with its place in the index
    inherited = loaded.arrays["head"]["inherited"]
    inherited["keys"], inherited["models"] = head["keys"], head["models"]
    inherited["budget"] = head["options"]["key_limit"] * key_bytes * 4 // 3  # keys had three quarters of it


def _convert_supports(loaded: Loaded) -> None:
    for place, name in enumerate(("value", "level")):
        old = loaded.saved["models.fields"]["landmarks"][..., place]
        ages = old["count"][..., None] // support.EPOCH - old["visited"] // support.EPOCH
        loaded.arrays["models.fields"]["supports"][name]["age"] = ages.clip(0, support.EPOCHS)


def _convert_components(loaded: Loaded) -> None:
    """What `pca.invert` now keeps beside the precision."""
    weight, _, residual_variance, inflation = np.moveaxis(loaded.arrays["models.vectors"], 2, 0)[:4]
    scatter, precision = np.moveaxis(loaded.arrays["models.matrices"].diagonal(axis1=3, axis2=4), 2, 0)
    np.divide(1.0, precision, out=residual_variance, where=precision > 0.0)
    np.divide(precision * scatter, weight, out=inflation, where=weight > 0.0)


def _convert_arrays(loaded: Loaded) -> None:
    pace, activity = loaded.saved["keys"]["pace"], loaded.arrays["head"]["activity"]
    rates = loaded.arrays["keys"]["activity"]["rate"]
    rates["events"], rates["seconds"] = pace["beats"], pace["beats"] * pace["beat"]
    activity["rate"]["events"], activity["rate"]["seconds"] = rates["events"].sum(), rates["seconds"].sum()

    columns, fields = loaded.arrays["columns"], loaded.arrays["models.fields"]
    columns["least"], columns["most"], columns["has_fractions"] = -np.inf, np.inf, True  # nothing is known of these
    columns["is_rate"] = columns["role"] == IS_COUNTER
    columns["other_changes"] = columns["overall"]["rises"] + columns["overall"]["falls"]
    for trend in ("overall", "by_key"):  # so that a total is scored once its new steps show it to be no sequence
        columns[trend]["ones"] = columns[trend]["steps"]
    fields["mean_step"] = fields["spread"] * np.sqrt(2.5 * (1.0 - fields["autocorrelation"]).clip(0.0) / 2.0)
    # The level of a field with a cycle was in the field's unit, and is now in the spread of the cycle's forecast.
    has_cycle = fields["season"]["period"] > 0
    fields["calibrators"]["level"][has_cycle] = fields["supports"]["level"][has_cycle] = fields["level"][has_cycle] = 0


def _by_name(old: str, new: str, names: str) -> dict[str, str]:
    """For an array whose items are now saved under their names."""
    return {f"{old}.{place}": f"{new}.{name}" for place, name in enumerate(names.split())}


_SIGNALS = "value level jump residual"
_VIEWS = f"{_SIGNALS} rarity neighbours distance size"
_RENAMED_SINCE_FORMAT_1 = {
    "*.sketch.gap": "weights.between",
    **{f"*.sketch.{name}": f"weights.{name}" for name in ("at", "under", "over")},
    "*.episode": "run",
    "*.episode.heat": "density",
    "*.episode.warm": "last_unusual",
    "*.pace": "arrivals",
    "*.pace.beats": "periods",
    "*.pace.beat": "period",
    "*.mode": "detector",
    "columns.told": "columns.role",
    "keys.calm": "keys.until_recovered",
    "models.heads.echo": "models.heads.states.distance.average",
    **_by_name("models.heads.weights", "models.heads.shares", _VIEWS),
    **_by_name("models.heads.costs", "models.heads.costs", _VIEWS),
    **_by_name("models.heads.views", "models.heads.calibrators", _VIEWS),
    "models.fields.memory": "models.fields.autocorrelation",
    "models.fields.novelty": "models.fields.new_values",
    "models.fields.offences.4": "models.fields.rare_offences",
    **_by_name("models.fields.offences", "models.fields.offences", _SIGNALS),
    **_by_name("models.fields.gauges", "models.fields.calibrators", _SIGNALS),
    "profiles.absent": "profiles.presence.absent",
    **_by_name("models.fields.landmarks", "models.fields.supports", "value level"),
}
_DROPPED_SINCE_FORMAT_1 = (
    # Short memories of the last few outliers and the last shift. Operating modes have taken their place.
    *("models.fields.precedents", "models.fields.former", "models.fields.afterglow"),
    # The CUSUM of bursts and its calibrator. The usual intervals become rates in `_convert_format_1`.
    *("keys.pace.gaps", "keys.pace.log_gap", "keys.pace.rush", "head.pace", "head.rushes", "head.rushes_seen"),
    # These become ages in `_convert_supports`.
    "*.landmarks.visited",
)
_ROUNDED_SINCE_FORMAT_1 = (
    *(f"*.sketch.{name}" for name in ("at", "gap", "under", "over")),
    *(f"*.{side}.{name}" for side in ("low", "high") for name in ("share", "shape", "strays")),
)
from_format_1 = Step(
    Moves(_RENAMED_SINCE_FORMAT_1, _DROPPED_SINCE_FORMAT_1, _ROUNDED_SINCE_FORMAT_1), _convert_format_1
)

STEPS = {1: from_format_1}
FORMAT = max(STEPS) + 1
"""The one that is written."""
