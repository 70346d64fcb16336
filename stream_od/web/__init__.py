"""What people and monitors see: the report, the dashboard, metrics and probes."""
