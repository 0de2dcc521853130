apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: bellows
  labels:
    app.kubernetes.io/name: bellows
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bellows
  endpoints:
    - port: http-metrics
