"""The detectors as river estimators."""
