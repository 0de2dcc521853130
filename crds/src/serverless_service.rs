//! Knative's ServerlessService resource. Its CRD and its status belong to Knative.

use bellows_policy::RouteMode;
use kube::CustomResource;
use serde::{Deserialize, Serialize};

use crate::{Conditions, ScaleTargetRef};

/// Whether a revision's traffic goes through activators, and through how many.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[kube(
    group = "networking.internal.knative.dev",
    version = "v1alpha1",
    kind = "ServerlessService",
    namespaced,
    status = "ServerlessServiceStatus",
    schema = "disabled"
)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerlessServiceSpec {
    /// Where traffic goes.
    pub mode: Option<RouteMode>,
    /// How many activators are in the path.
    pub num_activators: u32,
    /// The revision's Deployment.
    pub object_ref: ScaleTargetRef,
    /// The protocol that the pods speak.
    pub protocol_type: String,
}

/// The Services that Knative's controller has made for a revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerlessServiceStatus {
    /// `Ready` and `ActivatorEndpointsPopulated`, among others.
    pub conditions: Conditions,
    /// The generation that this status describes.
    pub observed_generation: Option<i64>,
    /// The Service that always leads to the pods.
    pub private_service_name: String,
    /// The Service that leads to the pods or to activators.
    pub service_name: String,
}
