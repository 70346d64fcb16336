"""The three published methods, and the calibrated model that is built on their state."""
