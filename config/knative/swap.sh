#!/bin/sh
# Puts Bellows in the place of Knative's autoscaler, and notes the old image for back.sh.
set -eu

image=${1:?usage: swap.sh IMAGE}
k() { kubectl --namespace "${KNATIVE_NAMESPACE:-knative-serving}" "$@"; }

old=$(k get deployment autoscaler -o jsonpath='{.metadata.annotations.bellows-replaces}')
# Run again, this upgrades Bellows, and the note stays.
if [ -z "$old" ]; then
    old=$(k get deployment autoscaler -o jsonpath='{.spec.template.spec.containers[?(@.name=="autoscaler")].image}')
    k annotate deployment autoscaler "bellows-replaces=$old"
fi
k set image deployment/autoscaler "autoscaler=$image"
k rollout status deployment/autoscaler
