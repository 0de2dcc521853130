//! What Knative lets its autoscaler do.

use crate::control_plane::Rule;

/// The part of Knative's role that concerns an autoscaler. A `scale` subresource can only be patched.
pub fn rules() -> Vec<Rule> {
    const ALL: &[&str] = &["get", "list", "watch", "create", "update", "patch", "delete"];
    vec![
        Rule::new("", &["configmaps", "endpoints", "events", "pods", "services"], ALL),
        Rule::new("apps", &["deployments"], ALL),
        Rule::new("coordination.k8s.io", &["leases"], ALL),
        Rule::new("discovery.k8s.io", &["endpointslices"], ALL),
        Rule::new("autoscaling.internal.knative.dev", &["*"], ALL),
        Rule::new("networking.internal.knative.dev", &["*"], ALL),
        Rule::new("serving.knative.dev", &["*"], ALL),
        Rule::new("*", &["*/scale"], &["patch"]),
    ]
}
