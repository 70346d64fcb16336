apiVersion: 1
providers:
  - name: stream-od
    type: file
    options: {path: /etc/grafana/dashboards}
