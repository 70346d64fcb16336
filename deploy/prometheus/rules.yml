# Alerts about the service itself. What it finds in the data goes to its alerts topic.
groups:
  - name: stream-od
    rules:
      - alert: StreamOdDown
        expr: up{job="stream-od"} == 0 or absent(up{job="stream-od"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A stream-od worker cannot be scraped, or there is none.

      - alert: StreamOdStalled
        expr: stream_od_stalled_seconds > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The loop of {{ $labels.instance }} stands still. Restart it, which loses nothing.

      - alert: StreamOdNotScoring
        expr: stream_od_ready == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is still joining, restoring or waiting for Kafka. Its /readyz says which."

      - alert: StreamOdFallingBehind
        expr: >-
          sum by (job, topic) (stream_od_lag_records) > 10000
          and sum by (job, topic) (deriv(stream_od_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The lag on {{ $labels.topic }} keeps growing. Add workers, up to one for each partition.

      - alert: StreamOdRejecting
        expr: >-
          sum by (job, topic) (rate(stream_od_rejections_total[5m]))
          > 0.01 * sum by (job, topic) (rate(stream_od_records_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the messages on {{ $labels.topic }} are not records. Its rejected topic says why.

      - alert: StreamOdEvicting
        expr: sum by (job, topic) (rate(stream_od_evictions_total[15m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Keys of {{ $labels.topic }} keep being forgotten. Raise memory_mb, or check the key field.

      - alert: StreamOdSnapshotOverdue
        expr: stream_od_snapshot_age_seconds > 3600 and stream_od_unsaved_records > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }}[{{ $labels.partition }}] has had no snapshot for an hour, so a restore will be slow."
