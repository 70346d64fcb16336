"""What a row of the table of views holds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from stream_od.sketches.calibrator import ANY_TAIL, LIGHT_TAIL, Calibrator
from stream_od.sketches.layout import Struct
from stream_od.sketches.logarithms import LN10

if TYPE_CHECKING:
    from stream_od.model.baseline.reasons import Reason
    from stream_od.model.baseline.state import Baseline, Signal, Work


class TailPrior(NamedTuple):
    """What is known of a view's tail before any record is seen."""

    least_scale: float
    least_relative_scale: float
    """As a share of the value at which the tail starts."""
    shape_cost: float


OF_SURPRISES = TailPrior(1.0 / LN10, 0.0, LIGHT_TAIL)
"""Calibration never makes a far signal more surprising than its field's own calibrator found it."""
OF_RARITIES = TailPrior(0.25, 0.0, LIGHT_TAIL)
OF_DISTANCES = TailPrior(0.06, 0.02, ANY_TAIL)


class PerField(NamedTuple):
    """A signal: one quantity of each number, calibrated for each field. Its view is the most surprising field."""

    read: Callable[[Baseline, int, Work, Calibrator, Signal], None]
    """Sets the signal's value and surprise for one field, or leaves the value NaN."""
    describe: Callable[[Baseline, int, Work, Reason], None]
    """Sets a reason's cause and expected value, and restates its usual range in the field's unit."""
    complexity: int
    """Of several signals that explain a record, the one that is simplest to understand is named."""
    shape_cost: float = ANY_TAIL
    is_derived: bool = False
    """Its tail is less regular, so it takes twice the surprise to make a gross outlier."""
    is_coordinate: bool = False
    """Its unit is the field's spread, and not the field's own."""
    follows_cycle: bool = False
    """Where the field has a cycle, its unit is the spread of that cycle's forecast."""
    novelty_memory: float = 0.0
    """For a signal in which new values are surprising: its noise is that of a mean of this many records."""


class View(NamedTuple):
    name: str
    """Saved state goes by it."""
    shares: dict[str, float]
    """Its share of the false alarms under each detector. Views with nothing to look at leave theirs to the others."""
    measure: Callable[[Baseline, Work], float] | PerField
    """One number for the record, which is higher the more unusual it is, or NaN. It must not change the baseline."""
    tail: TailPrior = OF_SURPRISES
    state: type[Struct] | None = None
    """Kept for each baseline, as `baseline.head.states.NAME`. It starts as zeros."""
    field_state: type[Struct] | None = None
    """Kept for each field, as `field.states.NAME`."""
    follow: Callable[[Baseline, Work, Calibrator, float], None] | None = None
    """Updates that state after each record, given the view's calibrator and what it measured."""
    attribute: Callable[[Baseline, int, Work, Reason], float] | None = None
    """One field's part in what was measured. It may set the value that was expected of the field."""
    is_geometric: bool = False
    """It measures distances, so it relearns when a field joins or leaves."""
    is_in_sigmas: bool = False
    """It is never more surprising than one normal value at that many standard deviations."""
    is_average: bool = False
    """It sets `work.result.is_carried` for a record that is ordinary by itself, which it then does not flag."""
    relates_fields: bool = False
    """It cannot leave out one field, so it flags nothing while the baseline settles after an adoption."""
