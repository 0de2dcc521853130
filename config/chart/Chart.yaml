apiVersion: v2
name: bellows
description: An autoscaler that scales on requests in flight or on any gauge, down to zero
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
