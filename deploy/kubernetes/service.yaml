# Headless, because each worker has its own metrics and dashboard.
apiVersion: v1
kind: Service
metadata:
  name: stream-od
  labels: {app.kubernetes.io/name: stream-od}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a worker that is restoring must still be scraped
  selector: {app.kubernetes.io/name: stream-od}
  ports:
    - {name: http, port: 8080, targetPort: http}
