apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - deployment.yaml
  - network-policy.yaml
labels:
  - pairs:
      app.kubernetes.io/name: bellows
      app.kubernetes.io/component: autoscaler
