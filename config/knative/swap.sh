#!/bin/sh
# Puts Bellows in the place of Knative's autoscaler, and notes the old image for back.sh.
set -eu

image=${1:?usage: swap.sh IMAGE}
k() { kubectl --namespace "${KNATIVE_NAMESPACE:-knative-serving}" "$@"; }

current=$(k get deployment autoscaler -o jsonpath='{.spec.template.spec.containers[?(@.name=="autoscaler")].image}')
ours=$(k get deployment autoscaler -o jsonpath='{.metadata.annotations.bellows-image}')
# Run again, this upgrades Bellows and the note stays. An upgrade of Knative has put a new image to note.
if [ "$current" != "$ours" ]; then
    k annotate --overwrite deployment autoscaler "bellows-replaces=$current"
fi
k annotate --overwrite deployment autoscaler "bellows-image=$image"
k set image deployment/autoscaler "autoscaler=$image"
k rollout status deployment/autoscaler
