apiVersion: apps/v1
kind: Deployment
metadata:
  name: bellows-autoscaler
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: &pods
      app.kubernetes.io/name: bellows
      app.kubernetes.io/component: autoscaler
  template:
    metadata:
      labels: *pods
    spec:
      serviceAccountName: bellows-autoscaler
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *pods
      containers:
        - name: autoscaler
          image: YOUR_IMAGE
          args: [run]
          env:
            - name: SYSTEM_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - name: stats
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          readinessProbe:
            httpGet:
              port: stats
            periodSeconds: 2
          livenessProbe:
            httpGet:
              port: stats
            failureThreshold: 6
          # The requests are for 1,000 workloads of two pods: see docs/performance.md.
          resources:
            requests:
              cpu: 150m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: v1
kind: Service
metadata:
  name: bellows-autoscaler
spec:
  selector:
    app.kubernetes.io/name: bellows
    app.kubernetes.io/component: autoscaler
  ports:
    - name: http
      port: 8080
      targetPort: stats
    - name: http-metrics
      port: 9090
      targetPort: metrics
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: bellows-autoscaler
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: bellows
      app.kubernetes.io/component: autoscaler
