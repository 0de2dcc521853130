//! A workload as its user describes it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    api::{Content, Json, Resource},
    time::{Millis, millis},
};

/// The one namespace, which has the Leases and the ConfigMaps too.
pub(crate) const NAMESPACE: &str = "default";
pub(crate) const SETTING_PREFIX: &str = "autoscaling.knative.dev/";

/// What takes a workload's requests first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Front {
    Knative,
    Bellows,
    None,
}

/// A Deployment, its Service and its PodAutoscaler, all of one name.
#[derive(Clone, Debug)]
pub struct Workload {
    pub(crate) name: &'static str,
    pub(crate) front: Front,
    /// Whether its Service is its front Service, and whether that has a selector.
    pub(crate) is_fronted: bool,
    pub(crate) has_selector: bool,
    pub(crate) target: Resource,
    pub(crate) replicas: u32,
    pub(crate) is_cold: bool,
    pub(crate) load: f64,
    pub(crate) activators: usize,
    pub(crate) start_time: Millis,
    pub(crate) has_hpa: bool,
    pub(crate) pod_spec: Json,
    /// The most pods that may be created, and the most that find a node.
    pub(crate) quota: usize,
    pub(crate) room: usize,
    /// A revision's Configuration, and its generation of that.
    lineage: Option<(&'static str, u32)>,
    settings: BTreeMap<String, String>,
}

impl Workload {
    /// One whose pods are scraped, with nothing in front of them.
    pub fn plain(name: &'static str) -> Self {
        Self {
            name,
            front: Front::None,
            is_fronted: false,
            has_selector: true,
            target: Resource::Deployment,
            replicas: 1,
            is_cold: false,
            load: 0.0,
            activators: 0,
            start_time: millis(1.0),
            has_hpa: false,
            pod_spec: Json::default(),
            quota: usize::MAX,
            room: usize::MAX,
            lineage: None,
            settings: BTreeMap::new(),
        }
    }

    /// One behind Bellows's activator.
    pub fn hosted(name: &'static str) -> Self {
        Self { front: Front::Bellows, activators: 1, ..Self::plain(name) }
            .setting("bellows-hosts", format!("{name}.example"))
    }

    /// One whose Service has no selector, and is its front Service. It needs
    /// [activators](crate::Simulation::start_activator) to be found.
    pub fn fronted(name: &'static str) -> Self {
        Self { has_selector: false, ..Self::on_standby(name) }
    }

    /// The same with a selector.
    pub fn on_standby(name: &'static str) -> Self {
        Self { front: Front::Bellows, is_fronted: true, activators: 1, ..Self::plain(name) }
            .setting("bellows-front", name)
    }

    /// A Knative revision. The model does not cover one with `bellows-signal`.
    pub fn revision(name: &'static str) -> Self {
        Self { front: Front::Knative, activators: 1, ..Self::plain(name) }
    }

    /// Sets the annotation `autoscaling.knative.dev/KEY`.
    #[must_use]
    pub fn setting(mut self, key: &str, value: impl ToString) -> Self {
        self.settings.insert(format!("{SETTING_PREFIX}{key}"), value.to_string());
        self
    }

    /// It is found with this many pods, which are ready.
    #[must_use]
    pub fn replicas(self, replicas: u32) -> Self {
        Self { replicas, ..self }
    }

    /// Those pods have yet to be created.
    #[must_use]
    pub fn cold(self) -> Self {
        Self { is_cold: true, ..self }
    }

    /// It has this many requests in flight at all times. Each counts as 10 a second for `metric: rps`, and
    /// as 100 for any `bellows-signal`.
    #[must_use]
    pub fn load(self, load: f64) -> Self {
        Self { load, ..self }
    }

    /// Its requests are shared by this many activators, if it has any.
    #[must_use]
    pub fn activators(self, count: usize) -> Self {
        Self { activators: if self.front == Front::None { 0 } else { count }, ..self }
    }

    /// A new pod takes between this many seconds and a fifth more to turn ready.
    #[must_use]
    pub fn start_time(self, seconds: f64) -> Self {
        Self { start_time: millis(seconds), ..self }
    }

    /// A quota refuses it any more pods than these.
    #[must_use]
    pub fn quota(self, pods: usize) -> Self {
        Self { quota: pods, ..self }
    }

    /// Any more pods than these stay pending.
    #[must_use]
    pub fn room_for(self, pods: usize) -> Self {
        Self { room: pods, ..self }
    }

    /// It is the revision for this generation of a Configuration.
    #[must_use]
    pub fn generation(self, configuration: &'static str, generation: u32) -> Self {
        Self { lineage: Some((configuration, generation)), ..self }
    }

    /// It has a StatefulSet in place of the Deployment.
    #[must_use]
    pub fn stateful(self) -> Self {
        Self { target: Resource::StatefulSet, ..self }
    }

    /// Its pods have these containers.
    #[must_use]
    pub fn containers(self, containers: Value) -> Self {
        Self { pod_spec: json!({"containers": containers}).into(), ..self }
    }

    /// An HPA has the same target, and never changes it.
    #[must_use]
    pub fn with_hpa(self) -> Self {
        Self { has_hpa: true, ..self }
    }

    pub(crate) fn labels(&self) -> Json {
        let label = if self.front == Front::Knative { "serving.knative.dev/revision" } else { "app" };
        Json::from_text(format!(r#"{{"{label}":"{}"}}"#, self.name))
    }

    fn reference(&self) -> Value {
        json!({"apiVersion": "apps/v1", "kind": format!("{:?}", self.target), "name": self.name})
    }

    pub(crate) fn hpa(&self) -> Content {
        Content { spec: json!({"scaleTargetRef": self.reference()}).into(), ..Content::default() }
    }

    /// The objects to create, in order.
    pub(crate) fn objects(&self) -> impl Iterator<Item = (Resource, Content)> {
        let of = |spec: Value| Content { labels: self.labels(), spec: spec.into(), ..Content::default() };
        let service = (self.front != Front::Knative).then(|| {
            let port = json!({"name": "http", "port": 80, "targetPort": 8080, "protocol": "TCP"});
            let selector = self.has_selector.then(|| self.labels().value().clone());
            (Resource::Service, of(json!({"selector": selector, "ports": [port]})))
        });
        let spec =
            json!({"protocolType": "http1", "reachability": "Reachable", "scaleTargetRef": self.reference()});
        let mut autoscaler = Content { annotations: json!(self.settings).into(), ..of(spec) };
        if let Some((configuration, generation)) = self.lineage {
            autoscaler.labels.merge(&json!({
                "serving.knative.dev/configuration": configuration,
                "serving.knative.dev/configurationGeneration": generation.to_string(),
            }));
        }
        [(
            self.target,
            of(json!({"replicas": self.replicas, "selector": {"matchLabels": self.labels().value()}})),
        )]
        .into_iter()
        .chain(service)
        .chain(self.has_hpa.then(|| (Resource::Hpa, self.hpa())))
        .chain([(Resource::PodAutoscaler, autoscaler)])
    }
}

/// What someone does to a workload.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// Sets or removes these `autoscaling.knative.dev` annotations, in one write.
    Settings(Vec<(&'static str, Option<String>)>),
    /// Sets the replicas behind the controller's back.
    Replicas(u32),
    /// Deletes its oldest ready pod.
    DeletePod,
    /// Deletes its Metric.
    DeleteMetric,
    /// Deletes its ServerlessService, whose Services go on working.
    DeleteServerlessService,
    /// Deletes its PodAutoscaler and creates it again, without the status.
    ReplaceAutoscaler,
    /// Adds an HPA for the same target.
    AddHpa,
    /// Deletes that HPA.
    DeleteHpa,
    /// Deletes all that its user created, and ends its traffic.
    Delete,
}

impl Edit {
    /// Sets these annotations, and removes those whose value is empty.
    pub fn settings<V: ToString>(pairs: impl IntoIterator<Item = (&'static str, V)>) -> Self {
        let value = |value: V| Some(value.to_string()).filter(|value| !value.is_empty());
        Self::Settings(pairs.into_iter().map(|(key, it)| (key, value(it))).collect())
    }
}
