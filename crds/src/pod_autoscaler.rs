//! The PodAutoscaler resource.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Conditions;

/// What to scale. How to scale it is set by annotations under autoscaling.knative.dev.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "autoscaling.internal.knative.dev",
    version = "v1alpha1",
    kind = "PodAutoscaler",
    namespaced,
    status = "PodAutoscalerStatus",
    shortname = "kpa",
    shortname = "pa",
    category = "knative-internal",
    category = "autoscaling",
    doc = "A PodAutoscaler keeps a workload's replicas in step with its load. Its settings are annotations, \
each with the prefix autoscaling.knative.dev/:\n\n\
The load: metric, target, target-utilization-percentage, bellows-signal, bellows-signals, bellows-service, \
bellows-port, bellows-path.\n\n\
The bounds: min-scale, max-scale, initial-scale, activation-scale, bellows-min-awake, bellows-schedule, \
bellows-bounds, bellows-rollout.\n\n\
The pace: window, panic-window-percentage, panic-threshold-percentage, metric-aggregation-algorithm, \
scale-down-delay, bellows-policy, bellows-wait-cost, bellows-spare-pods.\n\n\
Sleep: bellows-front, bellows-hosts, bellows-request-port, bellows-health-paths, bellows-waiting-page, \
scale-to-zero-pod-retention-period, target-burst-capacity.\n\n\
Others: bellows-mode, bellows-resources, class.\n\n\
`bellows explain NAME` shows the values in force, and the condition Healthy says whether the workload works.",
    printcolumn(name = "DesiredScale", type_ = "integer", json_path = ".status.desiredScale"),
    printcolumn(name = "ActualScale", type_ = "integer", json_path = ".status.actualScale"),
    printcolumn(
        name = "Ready",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Ready')].status"
    ),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Ready')].reason"
    ),
    printcolumn(
        name = "Healthy",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Healthy')].status"
    ),
    printcolumn(
        name = "Problem",
        type_ = "string",
        json_path = ".status.conditions[?(@.type=='Healthy')].reason"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct PodAutoscalerSpec {
    /// The most requests that one pod handles at once. 0 or absent is unlimited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "i64")]
    pub container_concurrency: Option<i64>,
    /// The protocol that the pods speak: http1 or h2c.
    #[schemars(extend("default" = "http1"))]
    pub protocol_type: String,
    /// Unreachable says that no traffic can arrive, which lifts min-scale and every delay.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reachability: String,
    /// The workload: any object in this namespace that has a scale subresource.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub scale_target_ref: ScaleTargetRef,
}

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaleTargetRef {
    /// Its group and version, such as apps/v1.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub api_version: String,
    /// Its kind, such as Deployment.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub kind: String,
    /// Its name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
}

impl ScaleTargetRef {
    /// Whether it names a Deployment.
    pub fn is_deployment(&self) -> bool {
        self.api_version == "apps/v1" && self.kind == "Deployment"
    }
}

/// How scaling is going.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodAutoscalerStatus {
    /// The pods that are ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "i32")]
    pub actual_scale: Option<i32>,
    /// Free-form details.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// Ready sums up the conditions that have no severity.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub conditions: Conditions,
    /// The pods that the autoscaler wants, or -1 before it has any data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "i32")]
    pub desired_scale: Option<i32>,
    /// The Service whose pods are scraped.
    pub metrics_service_name: String,
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "i64")]
    pub observed_generation: Option<i64>,
    /// The Service that takes the workload's traffic.
    pub service_name: String,
}
