//! The kinds of object that the model knows.

use bellows_controller::api::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Resource {
    PodAutoscaler,
    Metric,
    ServerlessService,
    Deployment,
    StatefulSet,
    Hpa,
    Pod,
    Service,
    Endpoints,
    EndpointSlice,
    ConfigMap,
    Lease,
    Event,
    Node,
    Route,
}

impl Resource {
    pub(super) const PLURALS: [(Self, &str); 15] = [
        (Self::PodAutoscaler, "podautoscalers"),
        (Self::Metric, "metrics"),
        (Self::ServerlessService, "serverlessservices"),
        (Self::Deployment, "deployments"),
        (Self::StatefulSet, "statefulsets"),
        (Self::Hpa, "horizontalpodautoscalers"),
        (Self::Pod, "pods"),
        (Self::Service, "services"),
        (Self::Endpoints, "endpoints"),
        (Self::EndpointSlice, "endpointslices"),
        (Self::ConfigMap, "configmaps"),
        (Self::Lease, "leases"),
        (Self::Event, "events"),
        (Self::Node, "nodes"),
        (Self::Route, "routes"),
    ];

    pub(crate) fn named(plural: &str) -> Option<Self> {
        Self::PLURALS.into_iter().find(|(_, it)| *it == plural).map(|(resource, _)| resource)
    }

    pub(crate) fn plural(self) -> &'static str {
        Self::PLURALS[self as usize].1
    }

    /// Whether it has a generation, and a status that only its subresource can write.
    pub(super) fn has_status(self) -> bool {
        matches!(self, Self::PodAutoscaler | Self::Metric | Self::ServerlessService) || self.has_scale()
    }

    pub(crate) fn has_scale(self) -> bool {
        matches!(self, Self::Deployment | Self::StatefulSet)
    }
}

impl From<Kind> for Resource {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::PodAutoscaler => Self::PodAutoscaler,
            Kind::Metric => Self::Metric,
            Kind::ServerlessService => Self::ServerlessService,
            Kind::RevisionPod | Kind::PlainPod => Self::Pod,
            Kind::Service => Self::Service,
            Kind::Deployment => Self::Deployment,
            Kind::EndpointSlice => Self::EndpointSlice,
            Kind::Hpa => Self::Hpa,
            Kind::Node => Self::Node,
            Kind::ConfigMap => Self::ConfigMap,
            Kind::Lease | Kind::KnativeLease => Self::Lease,
        }
    }
}
