# An LLM server that scales on its own queue, and gives its GPU back when nobody uses it.
apiVersion: autoscaling.internal.knative.dev/v1alpha1
kind: PodAutoscaler
metadata:
  name: llm
  annotations:
    # This Service has a selector, so it leads to the activators only while no pod is ready.
    autoscaling.knative.dev/bellows-front: llm
    # Waiting alone falls to zero as soon as the pods keep up, which would scale them down under load.
    autoscaling.knative.dev/bellows-signal: vllm:num_requests_running + vllm:num_requests_waiting
    # The same as --max-num-seqs below.
    autoscaling.knative.dev/target: "32"
    autoscaling.knative.dev/max-scale: "4"
    # A pod takes minutes to come back, so it is not given up lightly.
    autoscaling.knative.dev/scale-down-delay: 15m
spec:
  # Without it, the first pod to start would get every request that the activators hold.
  containerConcurrency: 32
  protocolType: http1
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: llm
---
apiVersion: v1
kind: Service
metadata:
  # Not `vllm`: the pods would get a variable VLLM_PORT, which vLLM takes for a setting.
  name: llm
spec:
  selector:
    app: llm
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
spec:
  selector:
    matchLabels:
      app: llm
  template:
    metadata:
      labels:
        app: llm
    spec:
      terminationGracePeriodSeconds: 150
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.11.0
          args: [--model=Qwen/Qwen2.5-0.5B-Instruct, --max-num-seqs=32, --port=8000]
          ports:
            - name: http
              containerPort: 8000
          readinessProbe:
            httpGet:
              path: /health
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          # Long enough for the answers that a pod is still streaming when it is removed.
          lifecycle:
            preStop:
              sleep:
                seconds: 120
          resources:
            limits:
              nvidia.com/gpu: 1
          volumeMounts:
            - name: shared-memory
              mountPath: /dev/shm
      volumes:
        - name: shared-memory
          emptyDir:
            medium: Memory
