"""What one key has shown of one numeric field: its level, its spread, and how long it holds one value.

A key's spread leans on that of all keys, as far as keys have proved alike (an inverse chi-squared prior).
"""

import math

from stream_od.kernel import kernel, rare_kernel
from stream_od.sketches import calibrator, moments
from stream_od.sketches.drift import Drift
from stream_od.sketches.layout import Float32, Int8, Int32, Struct
from stream_od.sketches.logarithms import log1p
from stream_od.sketches.presence import Presence

MEMORY = 256.0
ENOUGH = 5
"""The records from which a key is scored by its own history."""
SHAPED = 128
"""The values from which a field's scale is chosen."""
LEAST_RUN = 24
FARTHEST = 5.0
"""A value is learned as if at most this many spreads away, so that one outlier cannot mask the next."""


class Profile(Struct):
    level: float
    variance: float
    last: float
    weight: Float32
    longest: Float32
    seen: Float32
    changes: Float32
    run: Int32  # repeats of `last`
    version: Int8  # of the field's meaning, when this was learned
    withheld: Int8  # the records for which it is not learned, since it shows what was called a fault
    presence: Presence
    drift: Drift


class Pool(Struct):
    values: moments.Moments
    logs: moments.Moments
    negative: bool
    knee: float  # above it the field is profiled by its logarithm; 0 for never
    finest_step: float  # between two values of one key; 0 until there has been one
    log_variances: moments.Moments
    noise: float  # the part of their variance that comes from short histories
    variance: float
    strength: float


@kernel
def is_shaped(pool: Pool) -> bool:
    return pool.values.weight >= SHAPED


@rare_kernel
def shape(pool: Pool, x: float) -> None:
    """Amounts and sizes vary by factors, so a field that is skewed and never negative is profiled on a log scale."""
    moments.add(pool.values, x)
    pool.negative |= x < 0.0
    if x > 0.0:
        moments.add(pool.logs, math.log(x))
    if is_shaped(pool) and not pool.negative and moments.skewness(pool.values) > 0.5:
        pool.knee = 0.1 * math.exp(pool.logs.mean)


@kernel
def _scaled(pool: Pool, x: float) -> float:
    return math.asinh(x / pool.knee) if pool.knee else x


@kernel
def _posterior(profile: Profile, pool: Pool) -> tuple[float, float]:
    """The degrees of freedom and the variance of the Student's t that predicts the next value."""
    freedom = profile.weight - 1.0 + pool.strength
    variance = (profile.weight * profile.variance + pool.strength * pool.variance) / freedom
    # A value that is rounded to steps may move by one, however long it has stood still.
    step = min(pool.finest_step or math.inf, calibrator.unit_of_constant(profile.last))
    least = 0.4 * step / (math.sqrt(pool.knee**2 + profile.last**2) if pool.knee else 1.0)
    return freedom, max(variance * (1.0 + 1.0 / profile.weight), least**2, 1e-100)


@kernel
def standardise(profile: Profile, pool: Pool, x: float) -> float:
    """The value as a standard normal one of the same chance, by Wallace's approximation (1959)."""
    freedom, variance = _posterior(profile, pool)
    deviation = _scaled(pool, x) - profile.level
    return math.copysign(math.sqrt((freedom - 0.5) * log1p(deviation**2 / variance / freedom)), deviation)


@kernel
def restore(profile: Profile, pool: Pool, z: float) -> float:
    """The inverse of `standardise`."""
    freedom, variance = _posterior(profile, pool)
    scaled = profile.level + math.copysign(math.sqrt(math.expm1(z * z / (freedom - 0.5)) * freedom * variance), z)
    return pool.knee * math.sinh(max(scaled, 0.0)) if pool.knee else scaled


@rare_kernel
def _pool_variance(pool: Pool, profile: Profile) -> None:
    freedom = profile.weight - 1.0
    moments.fade(pool.log_variances, 0.999)
    moments.add(pool.log_variances, math.log(profile.variance * profile.weight / freedom) + 1.0 / freedom)
    pool.noise += (2.0 / (freedom - 1.0) - pool.noise) / pool.log_variances.weight
    pool.variance = math.exp(pool.log_variances.mean)
    unlike = moments.variance(pool.log_variances) - pool.noise + 2.0 / pool.log_variances.weight
    pool.strength = min(max(2.0 / max(unlike, 1e-3), 0.5), 30.0)


@kernel
def add(profile: Profile, pool: Pool, x: float) -> None:
    deviation = _scaled(pool, x) - profile.level
    if profile.weight >= ENOUGH:
        variance = _posterior(profile, pool)[1]
        if deviation**2 > FARTHEST**2 * variance:
            deviation = math.copysign(FARTHEST * math.sqrt(variance), deviation)
    profile.weight = min(profile.weight + 1.0, MEMORY)
    share = 1.0 / profile.weight
    profile.level += share * deviation
    profile.variance = (1.0 - share) * (profile.variance + share * deviation**2)
    due = profile.weight == ENOUGH - 1 or (profile.weight >= ENOUGH and int(profile.changes) % 16 == 15)
    if due and profile.variance > 0.0:
        _pool_variance(pool, profile)


@kernel
def follow(profile: Profile, pool: Pool, x: float) -> None:
    if profile.seen and x == profile.last:
        profile.run = min(profile.run + 1, 2**30)
    else:
        if profile.seen:
            pool.finest_step = min(pool.finest_step or math.inf, abs(x - profile.last))
        profile.longest = max(profile.run, 0.999 * profile.longest)
        profile.last, profile.run = x, 0
        profile.changes += 1.0
    profile.seen += 1.0
    if profile.seen > 1e6:
        profile.seen, profile.changes = 0.5 * profile.seen, 0.5 * profile.changes


@kernel
def stuck(profile: Profile, x: float) -> float:
    """How many times over this value has outlasted anything that the field's past makes likely. Under 1 is fine."""
    if x != profile.last or profile.run < LEAST_RUN - 1 or profile.changes < 50.0:
        return 0.0
    usual_run = (profile.seen - profile.run) / profile.changes
    return (profile.run + 1.0) / max(LEAST_RUN, 5.0 * profile.longest, 20.0 * usual_run)


@kernel
def adopt(profile: Profile, pool: Pool, level: float) -> None:
    """Take a new level, unless it is NaN, and hold it lightly."""
    if stuck(profile, profile.last) >= 1.0:
        profile.seen, profile.changes = 1.0, 0.0  # it must come alive again before it can be stuck again
    if profile.weight >= ENOUGH and not math.isnan(level):
        profile.level, profile.weight = _scaled(pool, level), ENOUGH
