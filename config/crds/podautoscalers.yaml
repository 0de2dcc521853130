---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/name: bellows
  name: podautoscalers.autoscaling.internal.knative.dev
spec:
  group: autoscaling.internal.knative.dev
  names:
    categories:
    - knative-internal
    - autoscaling
    kind: PodAutoscaler
    plural: podautoscalers
    shortNames:
    - kpa
    - pa
    singular: podautoscaler
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.desiredScale
      name: DesiredScale
      type: integer
    - jsonPath: .status.actualScale
      name: ActualScale
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=='Healthy')].status
      name: Healthy
      type: string
    - jsonPath: .status.conditions[?(@.type=='Healthy')].reason
      name: Problem
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A PodAutoscaler keeps a workload's replicas in step with its load. Its settings are annotations, each with the prefix autoscaling.knative.dev/:

          The load: metric, target, target-utilization-percentage, bellows-signal, bellows-signals, bellows-service, bellows-port, bellows-path.

          The bounds: min-scale, max-scale, initial-scale, activation-scale, bellows-min-awake, bellows-schedule, bellows-bounds, bellows-rollout.

          The pace: window, panic-window-percentage, panic-threshold-percentage, metric-aggregation-algorithm, scale-down-delay, bellows-policy, bellows-wait-cost, bellows-spare-pods.

          Sleep: bellows-front, bellows-hosts, bellows-request-port, bellows-health-paths, bellows-waiting-page, scale-to-zero-pod-retention-period, target-burst-capacity.

          Others: bellows-mode, bellows-resources, class.

          `bellows explain NAME` shows the values in force, and the condition Healthy says whether the workload works.
        properties:
          spec:
            description: >-
              What to scale. How to scale it is set by annotations under
              autoscaling.knative.dev.
            properties:
              containerConcurrency:
                description: The most requests that one pod handles at once. 0 or absent is unlimited.
                format: int64
                type: integer
              protocolType:
                default: http1
                description: "The protocol that the pods speak: http1 or h2c."
                type: string
              reachability:
                description: >-
                  Unreachable says that no traffic can arrive, which lifts min-scale and every
                  delay.
                type: string
              scaleTargetRef:
                description: "The workload: any object in this namespace that has a scale subresource."
                properties:
                  apiVersion:
                    description: Its group and version, such as apps/v1.
                    type: string
                  kind:
                    description: Its kind, such as Deployment.
                    type: string
                  name:
                    description: Its name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
            required:
            - protocolType
            - scaleTargetRef
            type: object
          status:
            description: How scaling is going.
            nullable: true
            properties:
              actualScale:
                description: The pods that are ready.
                format: int32
                type: integer
              annotations:
                additionalProperties:
                  type: string
                description: Free-form details.
                type: object
              conditions:
                description: Ready sums up the conditions that have no severity.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status, reason or message last changed.
                      type: string
                    message:
                      description: The cause as a sentence, for people.
                      type: string
                    reason:
                      description: The cause as one word, for programs.
                      type: string
                    severity:
                      description: Info or Warning for a condition that has no effect on Ready.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              desiredScale:
                description: The pods that the autoscaler wants, or -1 before it has any data.
                format: int32
                type: integer
              metricsServiceName:
                description: The Service whose pods are scraped.
                type: string
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              serviceName:
                description: The Service that takes the workload's traffic.
                type: string
            required:
            - metricsServiceName
            - serviceName
            type: object
        required:
        - spec
        title: PodAutoscaler
        type: object
    served: true
    storage: true
    subresources:
      status: {}
