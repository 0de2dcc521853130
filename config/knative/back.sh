#!/bin/sh
# Undoes swap.sh and columns.yaml.
set -eu

k() { kubectl --namespace "${KNATIVE_NAMESPACE:-knative-serving}" "$@"; }

# Knative's autoscaler would take Leases of other names, and write beside Bellows.
buckets=$(k get configmap config-leader-election --ignore-not-found -o jsonpath='{.data.bellows-buckets}')
if [ -n "$buckets" ]; then
    k patch configmap config-leader-election --type=merge --patch '{"data": {"bellows-buckets": null}}'
    k rollout restart deployment/autoscaler
    k rollout status deployment/autoscaler
fi

field() { k get deployment autoscaler -o jsonpath="$1"; }
old=$(field '{.metadata.annotations.bellows-replaces}')
current=$(field '{.spec.template.spec.containers[?(@.name=="autoscaler")].image}')
if [ -n "$old" ] && [ "$current" = "$(field '{.metadata.annotations.bellows-image}')" ]; then
    k set image deployment/autoscaler "autoscaler=$old"
else
    echo "swap.sh did not set the image $current, so it stays. If it is Bellows, set Knative's now." >&2
fi
k annotate deployment autoscaler bellows-replaces- bellows-image-
k rollout status deployment/autoscaler

# Knative's autoscaler knows no listed signals, and would take their Metrics for revisions'.
kubectl delete metrics.autoscaling.internal.knative.dev --all-namespaces \
    --selector autoscaling.knative.dev/bellows-signal-name

# The extra columns would show Bellows's last values for ever. Knative's own are the first two.
crd=metrics.autoscaling.internal.knative.dev
columns='{.spec.versions[0].additionalPrinterColumns'
if k get crd $crd -o jsonpath="${columns}[*].jsonPath}" | grep -q bellows-; then
    own=$(k get crd $crd -o jsonpath="${columns}[0]},${columns}[1]}")
    k patch crd $crd --type=json \
        --patch "[{\"op\": \"replace\", \"path\": \"/spec/versions/0/additionalPrinterColumns\", \"value\": [$own]}]"
fi
echo "The swap is undone."
