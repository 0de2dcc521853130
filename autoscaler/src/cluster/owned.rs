//! A workload's own three objects, as last observed.

use bellows_crds::{
    Conditions, HostClaims, MetricSpec, MetricStatus, PodAutoscalerSpec, PodAutoscalerStatus, REVISION_LABEL,
    ServerlessServiceSpec, ServerlessServiceStatus, settings::Annotations,
};

use super::{Json, Kind, Raw, Version};
use crate::diagnostics::Published;

/// The metadata that is used of each of them.
#[derive(Debug)]
pub(crate) struct Meta {
    pub(crate) version: Version,
    pub(crate) generation: i64,
    pub(crate) is_revision: bool,
    controller: Option<Box<str>>,
}

impl Meta {
    fn of(raw: &Raw) -> Self {
        Self {
            version: raw.version(),
            generation: raw.meta.generation,
            is_revision: raw.meta.labels.labels().contains_key(REVISION_LABEL),
            controller: raw.meta.controller(),
        }
    }

    pub(crate) fn is_controlled_by(&self, autoscaler: &Autoscaler) -> bool {
        self.controller.as_ref() == Some(&autoscaler.meta.version.uid)
    }
}

#[derive(Debug)]
pub(crate) struct Autoscaler {
    pub(crate) meta: Meta,
    /// The Unix second of its creation.
    pub(crate) created: i64,
    pub(crate) labels: Json,
    pub(crate) annotations: Json,
    pub(crate) spec: PodAutoscalerSpec,
    pub(crate) status: PodAutoscalerStatus,
    /// None for a revision, which has Knative's activator.
    pub(crate) hosts: HostClaims,
}

impl Autoscaler {
    /// The name of the Service that selects a plain workload's pods.
    pub(crate) fn service<'a>(&'a self, annotations: &'a Annotations) -> &'a str {
        annotations.service().unwrap_or(&self.spec.scale_target_ref.name)
    }

    /// `None` for one that is being deleted, or is of another class.
    pub(crate) fn read(raw: Raw) -> Option<Box<Self>> {
        let annotations = raw.meta.annotations.map();
        if raw.meta.deletion_timestamp.is_some() || !Annotations::is_kpa(&annotations) {
            return None;
        }
        let (meta, status) = (Meta::of(&raw), raw.status.parse());
        let created = raw.meta.creation_timestamp.unwrap_or_default().timestamp();
        let hosts = (!meta.is_revision).then(|| HostClaims::of(&annotations, created, &status));
        Some(Box::new(Self {
            hosts: hosts.unwrap_or_default(),
            spec: raw.spec.parse(),
            labels: raw.meta.labels,
            annotations: raw.meta.annotations,
            meta,
            created,
            status,
        }))
    }
}

#[derive(Debug)]
pub(crate) struct Metric {
    pub(crate) meta: Meta,
    pub(crate) labels: Json,
    pub(crate) annotations: Json,
    pub(crate) spec: MetricSpec,
    pub(crate) conditions: Conditions,
    pub(crate) observed_generation: Option<i64>,
    pub(crate) published: Published,
}

#[derive(Debug)]
pub(crate) struct Route {
    pub(crate) meta: Meta,
    pub(crate) spec: ServerlessServiceSpec,
    pub(crate) status: ServerlessServiceStatus,
}

impl Route {
    /// Whether Knative's controller has made its two Services.
    pub(crate) fn has_services(&self) -> bool {
        !self.status.service_name.is_empty() && !self.status.private_service_name.is_empty()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Objects {
    /// Absent too while it is being deleted, or is of another class.
    pub(crate) autoscaler: Option<Box<Autoscaler>>,
    pub(crate) metric: Option<Box<Metric>>,
    pub(crate) route: Option<Box<Route>>,
}

impl Objects {
    pub(crate) fn version(&self, kind: Kind) -> Option<&Version> {
        let meta = match kind {
            Kind::Autoscaler => &self.autoscaler.as_ref()?.meta,
            Kind::Metric => &self.metric.as_ref()?.meta,
            _ => &self.route.as_ref()?.meta,
        };
        Some(&meta.version)
    }

    pub(crate) fn set(&mut self, kind: Kind, raw: Option<Raw>) {
        match kind {
            Kind::Autoscaler => self.autoscaler = raw.and_then(Autoscaler::read),
            Kind::Metric => self.metric = raw.map(metric),
            _ => self.route = raw.map(route),
        }
    }

    /// The object that makes this a workload: the PodAutoscaler, or else a Metric on its own.
    pub(crate) fn subject(&self) -> Option<(&Meta, &Json, &Json)> {
        let autoscaler = self.autoscaler.as_ref().map(|it| (&it.meta, &it.labels, &it.annotations));
        autoscaler.or(self.metric.as_ref().map(|it| (&it.meta, &it.labels, &it.annotations)))
    }

    /// The kind of the child that has the PodAutoscaler's name but belongs to something else.
    pub(crate) fn not_owned(&self) -> Option<&'static str> {
        let autoscaler = self.autoscaler.as_ref()?;
        let route = self.route.as_ref().filter(|_| autoscaler.meta.is_revision);
        let children = [
            ("Metric", self.metric.as_ref().map(|metric| &metric.meta)),
            ("ServerlessService", route.map(|route| &route.meta)),
        ];
        children.into_iter().find_map(|(kind, meta)| (!meta?.is_controlled_by(autoscaler)).then_some(kind))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.subject().is_none() && self.route.is_none()
    }
}

fn metric(raw: Raw) -> Box<Metric> {
    let status: MetricStatus = raw.status.parse();
    Box::new(Metric {
        meta: Meta::of(&raw),
        spec: raw.spec.parse(),
        published: Published::read(&status.annotations),
        conditions: status.conditions,
        observed_generation: status.observed_generation,
        labels: raw.meta.labels,
        annotations: raw.meta.annotations,
    })
}

fn route(raw: Raw) -> Box<Route> {
    let mut status: ServerlessServiceStatus = raw.status.parse();
    status.conditions.retain(&["Ready", "ActivatorEndpointsPopulated"]);
    Box::new(Route { meta: Meta::of(&raw), spec: raw.spec.parse(), status })
}
