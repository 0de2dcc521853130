# Bellows beside Knative's autoscaler, writing nothing: see docs/migrating.md.
apiVersion: v1
kind: Pod
metadata:
  name: bellows-shadow
  namespace: knative-serving
spec:
  serviceAccountName: controller
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: bellows
      image: YOUR_IMAGE
      args: [run, --shadow]
      resources:
        requests:
          cpu: 100m
          memory: 128Mi
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
