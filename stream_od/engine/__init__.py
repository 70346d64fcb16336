"""Batches in, scores and alerts out. Deterministic: it does no I/O and reads no clock."""
