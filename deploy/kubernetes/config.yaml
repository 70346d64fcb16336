apiVersion: v1
kind: ConfigMap
metadata:
  name: stream-od
data:
  config.toml: |
    brokers = "kafka:9092"
    topic = "sensors"
    # For each partition. The memory limit must cover all that one worker may hold.
    memory_mb = 128
