//! The Kubernetes API types that Bellows reads and writes, and the settings that come with them.
//!
//! A [`PodAutoscaler`] owns a [`Metric`] and, for a Knative revision, a [`ServerlessService`], all
//! under one name. The schemas are Knative's, so everything works under either project's CRDs.
//! [`settings`] turns annotations and ConfigMap keys into what the policy takes. Nothing here does I/O.
#![allow(clippy::duplicated_attributes, reason = "kube's printer columns repeat their types")]

mod condition;
mod host_names;
mod hosts;
#[allow(unreachable_pub, reason = "the KubeSchema derive makes a private copy of the spec")]
mod metric;
mod pod_autoscaler;
mod serverless_service;
pub mod settings;

pub use condition::{Condition, Conditions, Truth};
pub use hosts::{FRONTED, HEALTHY, HostClaims, NO_POD_WANTED};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub use metric::{InvalidWindows, Metric, MetricSpec, MetricStatus};
pub use pod_autoscaler::{PodAutoscaler, PodAutoscalerSpec, PodAutoscalerStatus, ScaleTargetRef};
pub use serverless_service::{ServerlessService, ServerlessServiceSpec, ServerlessServiceStatus};

/// The label that makes a Metric, a PodAutoscaler or a pod part of a Knative revision.
pub const REVISION_LABEL: &str = "serving.knative.dev/revision";

/// The CRDs that Bellows needs where Knative is not installed. Their label tells them from Knative's.
pub fn definitions() -> [CustomResourceDefinition; 2] {
    [Metric::crd(), PodAutoscaler::crd()].map(|mut definition| {
        definition.metadata.labels = Some([("app.kubernetes.io/name".into(), "bellows".into())].into());
        definition
    })
}
