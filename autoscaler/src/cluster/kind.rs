//! The kinds of object that Bellows watches.

use bellows_crds::{Metric, PodAutoscaler, ServerlessService};
use k8s_openapi::api::{
    apps::v1::Deployment,
    autoscaling::v2::HorizontalPodAutoscaler,
    coordination::v1::Lease,
    core::v1::{ConfigMap, Node, Pod, Service},
};
use kube::api::ApiResource;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Autoscaler,
    Metric,
    /// A ServerlessService.
    Route,
    RevisionPod,
    PlainPod,
    Service,
    Deployment,
    Hpa,
    Node,
    ConfigMap,
    Lease,
    /// A Lease in Knative's namespace.
    KnativeLease,
}

impl Kind {
    /// What every installation needs before it can act. The others are watched once they are needed.
    pub(crate) const ESSENTIAL: [Self; 5] =
        [Self::Autoscaler, Self::Metric, Self::Deployment, Self::Hpa, Self::ConfigMap];

    pub(crate) fn resource(self) -> ApiResource {
        match self {
            Self::Autoscaler => ApiResource::erase::<PodAutoscaler>(&()),
            Self::Metric => ApiResource::erase::<Metric>(&()),
            Self::Route => ApiResource::erase::<ServerlessService>(&()),
            Self::RevisionPod | Self::PlainPod => ApiResource::erase::<Pod>(&()),
            Self::Service => ApiResource::erase::<Service>(&()),
            Self::Deployment => ApiResource::erase::<Deployment>(&()),
            Self::Hpa => ApiResource::erase::<HorizontalPodAutoscaler>(&()),
            Self::Node => ApiResource::erase::<Node>(&()),
            Self::ConfigMap => ApiResource::erase::<ConfigMap>(&()),
            Self::Lease | Self::KnativeLease => ApiResource::erase::<Lease>(&()),
        }
    }

    pub(crate) fn label_selector(self) -> Option<&'static str> {
        match self {
            Self::RevisionPod => Some("serving.knative.dev/revision"),
            Self::PlainPod => Some("!serving.knative.dev/revision"),
            _ => None,
        }
    }

    /// What is lost if this kind cannot be watched, or `None` if Bellows has to wait for it.
    pub(crate) fn optional_for(self) -> Option<&'static str> {
        match self {
            Self::Hpa => Some("an HPA on the same target goes unnoticed"),
            Self::KnativeLease => Some("Knative's autoscaler goes unnoticed, and must not be running"),
            Self::Node => Some("the node labels in metrics.extra-labels stay empty"),
            _ => None,
        }
    }

    /// The URL path of this kind's objects in `namespace`.
    pub(crate) fn collection(self, namespace: &str) -> String {
        <super::Raw as kube::Resource>::url_path(&self.resource(), Some(namespace))
    }
}
