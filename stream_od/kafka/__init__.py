"""The service: a consumer-group worker that scores a topic and publishes alerts."""
