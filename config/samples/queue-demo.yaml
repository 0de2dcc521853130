# A throw-away RabbitMQ, and workers that scale on its queue `jobs`: see docs/queue-worker.md.
apiVersion: autoscaling.internal.knative.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: worker
  annotations:
    autoscaling.knative.dev/max-scale: "20"
    autoscaling.knative.dev/bellows-signals: |
      - name: backlog
        service: rabbitmq
        port: prometheus
        path: /metrics/detailed?family=queue_coarse_metrics
        series: rabbitmq_detailed_queue_messages{queue="jobs"}
        target: 5
        missing: zero
spec:
  protocolType: http1
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: worker
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
    spec:
      # The loop below has nothing to finish.
      terminationGracePeriodSeconds: 1
      containers:
        - name: worker
          image: curlimages/curl:8.16.0
          command: [sh, -c]
          # Takes one message every 10 seconds.
          args:
            - |
              while sleep 10; do
                curl -sS -u guest:guest http://rabbitmq:15672/api/queues/%2F/jobs/get \
                  --json '{"count": 1, "ackmode": "ack_requeue_false", "encoding": "auto"}'
                echo
              done
---
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
spec:
  selector:
    app: rabbitmq
  ports:
    - name: management
      port: 15672
    - name: prometheus
      port: 15692
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rabbitmq
spec:
  selector:
    matchLabels:
      app: rabbitmq
  template:
    metadata:
      labels:
        app: rabbitmq
    spec:
      enableServiceLinks: false
      containers:
        # This image serves both ports, and lets anyone in the cluster log in as guest.
        - name: rabbitmq
          image: rabbitmq:4.2-management
          readinessProbe:
            tcpSocket:
              port: 15692
            periodSeconds: 2
