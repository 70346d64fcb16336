"""The constants that a baseline and its views share."""

WARM_UP = 256
"""The records that score 0, since a tail cannot be fitted to fewer."""
UNUSUAL = 4.0
"""The score from which learning treats a record with care. Scores do not depend on the user's threshold."""
SAMPLE, LANES, GROUPS = 240, 48, 12
"""The sampled records, and the two steps in which their distances are narrowed down to the nearest few."""
COMMON = 5
"""How many of a category's commonest values an alert shows."""
LONG_HALF_LIFE = 16_000.0
"""In records, for categories, relations and calibration: long enough to hold a few events of one in ten thousand."""

# How a field is scored.
UNUSED, NUMBER, CATEGORY = range(3)

# Which views count. AUTOCORRELATED is what AUTO becomes on a stream whose records follow on from each other.
DETECTORS = ("auto", "autocorrelated", "isod", "iaof", "sigma")
AUTO, AUTOCORRELATED, ISOD, IAOF, SIGMA = range(len(DETECTORS))

# The two PCAs: of the points, and of the steps from each point to the next.
POINTS, STEPS = range(2)

# What a random draw is for.
THIN, ADMIT, REPLACE = range(3)
