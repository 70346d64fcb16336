"""Alerts on their way to people: plain JSON, Slack and Prometheus Alertmanager."""
