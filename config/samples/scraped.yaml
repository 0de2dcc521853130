# Scales the Deployment `web` on the requests in flight that its pods report. It needs a Service
# `web` that selects those pods; see docs/signals.md for how the page and the gauge are found.
apiVersion: autoscaling.internal.knative.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: web
  annotations:
    autoscaling.knative.dev/target: "10"
    autoscaling.knative.dev/max-scale: "20"
spec:
  protocolType: http1
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: web
