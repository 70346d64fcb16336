global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: stream-od
    static_configs:
      - targets: ["worker:8080"]
