"""Streaming outlier detection for Kafka topics."""
