# Has the Prometheus Operator scrape the autoscaler and the activator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service-monitor.yaml
