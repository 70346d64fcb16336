# For `promtool test rules`: each rule fires on a worker in trouble, and none on a sound one.
rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="stream-od",instance="bad"}', values: 0x90}
      - {series: 'stream_od_stalled_seconds{topic="bad"}', values: 0+60x90}
      - {series: 'stream_od_ready{topic="bad"}', values: 0x90}
      - {series: 'stream_od_lag_records{topic="bad",partition="0"}', values: 0+1000x90}
      - {series: 'stream_od_records_total{topic="bad"}', values: 0+1000x90}
      - {series: 'stream_od_rejections_total{topic="bad"}', values: 0+50x90}
      - {series: 'stream_od_evictions_total{topic="bad"}', values: 0+10x90}
      - {series: 'stream_od_snapshot_age_seconds{topic="bad",partition="0"}', values: 0+60x90}
      - {series: 'stream_od_unsaved_records{topic="bad",partition="0"}', values: 5x90}

      # It is catching up, rejects a little, evicted once, and has a quiet partition with an old snapshot.
      - {series: 'up{job="stream-od",instance="good"}', values: 1x90}
      - {series: 'stream_od_stalled_seconds{topic="good"}', values: 0.2x90}
      - {series: 'stream_od_ready{topic="good"}', values: 1x85 0x5}
      - {series: 'stream_od_lag_records{topic="good",partition="0"}', values: 900000-1000x90}
      - {series: 'stream_od_records_total{topic="good"}', values: 0+1000x90}
      - {series: 'stream_od_rejections_total{topic="good"}', values: 0+1x90}
      - {series: 'stream_od_evictions_total{topic="good"}', values: 0x80 10x10}
      - {series: 'stream_od_snapshot_age_seconds{topic="good",partition="1"}', values: 0+60x90}
      - {series: 'stream_od_unsaved_records{topic="good",partition="1"}', values: 0x90}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 90m
        exp_samples: [{value: 7}]
      - expr: ALERTS{alertstate="firing",topic!="bad",instance!="bad"}
        eval_time: 90m
        exp_samples: []
