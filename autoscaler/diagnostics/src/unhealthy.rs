//! Why a workload is not healthy, and what to do about it.

use bellows_crds::{Condition, Truth};
use serde::{Deserialize, Serialize};

/// What to do, for each of some reasons of `Healthy`. `NAME` and `NAMESPACE` stand for the workload's.
const ADVICE: [(&[&str], &str); 18] = [
    (
        &["TargetNotFound", "InvalidTarget"],
        "Create the target, or correct the PodAutoscaler's spec.scaleTargetRef.",
    ),
    (
        &["ScaledByHPA"],
        "Bellows leaves the replicas to the HPA until you delete it. If you only want to compare the two, set bellows-mode to off.",
    ),
    (&["DuplicateAutoscaler", "NotOwned"], "Delete or rename one of the two objects."),
    (&["Forbidden"], "Grant that permission to Bellows's service account, as the chart's roles do."),
    (&["ScaleRefused", "FrontRefused"], "Change the webhook, policy or quota that refuses the write."),
    (
        &["CrashLoopBackOff"],
        "Run `kubectl logs --previous -n NAMESPACE` with that pod's name. If it has gone, send a request to start another.",
    ),
    (&["ImagePullBackOff"], "Check the image's name and tag, and the pods' imagePullSecrets."),
    (
        &["CreateContainerError"],
        "Check the container's command, and the Secrets and ConfigMaps that it names.",
    ),
    (
        &["Unschedulable"],
        "Add nodes, or lower the pods' requests, or loosen their node selector and affinity.",
    ),
    (
        &["FailedCreate"],
        "Raise the quota or lower max-scale; see `kubectl describe quota -n NAMESPACE`. If no quota is named, change the pods so that they are admitted.",
    ),
    (&["PodsMissing"], "Look for a quota or a policy that refuses them in `kubectl events -n NAMESPACE`."),
    (
        &["TimedOut"],
        "Look for a failing readiness probe or a missing volume in `kubectl events -n NAMESPACE`. If the app needs longer, raise serving.knative.dev/progress-deadline.",
    ),
    (&["PodsNotReady"], "Look at the readiness probe's failures in `kubectl events -n NAMESPACE`."),
    (
        &["ConnectionsRefused"],
        "Check that the Service's targetPort is the port on which the app listens, on every address, and that no NetworkPolicy keeps the activators out.",
    ),
    (&["NoReadyPods"], "See whether that Service's pods are still starting, and check its selector."),
    (&["HostTaken"], "Remove the host from bellows-hosts of one of the two workloads."),
    (
        &["PortNotFound"],
        "Check the Service's ports and their targetPort, and bellows-port and bellows-request-port.",
    ),
    (
        &["CollectionFailed", "DidNotReceiveStat", "InvalidSignal", "PodsUnreachable", "SignalNotFound"],
        "Forward the pod's metrics port, and run `bellows probe` on its page to see which signal works.",
    ),
];
const OTHER_ADVICE: &str =
    "Correct what is named here; `kubectl describe podautoscaler NAME -n NAMESPACE` has the rest.";

/// The reason and the message of a `Healthy` that is false.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unhealthy {
    pub reason: String,
    pub message: String,
}

impl Unhealthy {
    pub fn of(condition: &Condition) -> Option<Self> {
        let Condition { status, reason, message, .. } = condition;
        (*status == Truth::False).then(|| Self { reason: reason.clone(), message: message.clone() })
    }

    /// The sentence that says it, and what to do.
    pub fn sentences(&self, namespace: &str, name: &str) -> [String; 2] {
        let Self { reason, message } = self;
        let advice =
            ADVICE.iter().find(|(reasons, _)| reasons.contains(&&**reason)).map_or(OTHER_ADVICE, |it| it.1);
        [
            format!("{name} is not healthy ({reason}): {}.", message.trim_end_matches('.')),
            advice.replace("NAMESPACE", namespace).replace("NAME", name),
        ]
    }
}
