//! The steps that detach one workload. Each looks at what is there, so that they can be taken again.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bellows_controller::{
    Key,
    api::Kind,
    front::{MANAGED_BY, MANAGER, SERVICE_NAME, slice_name},
};
use bellows_crds::{
    FRONTED, PodAutoscalerStatus, REVISION_LABEL, ScaleTargetRef,
    settings::{Annotations, PREFIX},
};
use serde_json::{Map, Value, json};

use super::objects::{self, Objects};

/// The reasons of `Fronted` for a Service that has never led to the workload.
const REFUSALS: [&str; 5] =
    ["ServiceNotFound", "ServiceTaken", "NotOwned", "HeadlessService", "ExternalNameService"];

pub(super) enum Progress {
    Done,
    Waiting(&'static str),
}

pub(super) struct Workload {
    pub(super) key: Key,
    target: ScaleTargetRef,
    annotations: Annotations,
    has_hosts: bool,
    /// Whether the Service that it names is not its own to change.
    is_refused: bool,
    /// Known once Bellows has been told to leave the replicas alone.
    scale_path: Option<String>,
    /// What has been done since this was last emptied.
    pub(super) news: Vec<String>,
}

impl Workload {
    /// `None` for a PodAutoscaler that is Knative's, or of another class.
    pub(super) fn of(autoscaler: &Value) -> Option<Self> {
        let given: BTreeMap<String, String> =
            serde_json::from_value(autoscaler["metadata"]["annotations"].clone()).unwrap_or_default();
        let is_plain =
            autoscaler["metadata"]["labels"][REVISION_LABEL].is_null() && Annotations::is_kpa(&given);
        let status: PodAutoscalerStatus =
            serde_json::from_value(autoscaler["status"].clone()).unwrap_or_default();
        is_plain.then(|| Self {
            key: objects::key(autoscaler),
            target: serde_json::from_value(autoscaler["spec"]["scaleTargetRef"].clone()).unwrap_or_default(),
            annotations: Annotations::for_routing(&given, &status),
            has_hosts: given.contains_key(&format!("{PREFIX}bellows-hosts")),
            is_refused: status.conditions.get(FRONTED).is_some_and(|it| REFUSALS.contains(&&*it.reason)),
            scale_path: None,
            news: Vec::new(),
        })
    }

    /// The EndpointSlice of its front Service.
    pub(super) fn slice(&self) -> Option<Key> {
        Some(self.key.sibling(&slice_name(self.annotations.front().filter(|_| !self.is_refused)?)))
    }

    fn tell(&mut self, objects: &Objects, [done, to_do]: [&str; 2], what: &str) {
        self.news.push(if objects.is_dry_run {
            format!("would {to_do} {what}")
        } else {
            format!("{done} {what}")
        });
    }

    async fn annotate(&self, objects: &Objects, name: &str, value: Option<&str>) -> Result<()> {
        let path = Kind::PodAutoscaler.path(self.key.namespace(), self.key.name());
        objects.patch(&path, &json!({"metadata": {"annotations": {format!("{PREFIX}{name}"): value}}})).await
    }

    /// Does what can be done now. A dry run goes through every step without waiting.
    pub(super) async fn advance(&mut self, objects: &Objects) -> Result<Progress> {
        let (is_first, waits) = (self.scale_path.is_none(), !objects.is_dry_run);
        let path = match self.scale_path.clone() {
            Some(path) => path,
            None => {
                self.annotate(objects, "bellows-mode", Some("off")).await?;
                self.tell(objects, ["set", "set"], "bellows-mode to off");
                objects.scale_path(self.key.namespace(), &self.target).await?
            }
        };
        self.scale_path = Some(path.clone());
        let ScaleTargetRef { kind, name, .. } = self.target.clone();
        let scale = objects.get(&path).await?.with_context(|| format!("{kind} {name} does not exist"))?;
        if scale["spec"]["replicas"].as_u64().unwrap_or(0) == 0 {
            objects.patch(&path, &json!({"spec": {"replicas": 1}})).await?;
            self.tell(objects, ["woke", "wake"], &format!("{kind} {name}"));
        }
        let selector =
            self.selector(objects, scale["status"]["selector"].as_str().unwrap_or_default()).await?;
        if waits && (is_first || !self.has_ready_pod(objects, &selector).await?) {
            return Ok(Progress::Waiting("a ready pod"));
        }
        if let Some((front, slice)) = self.annotations.front().map(str::to_owned).zip(self.slice()) {
            let was_changed = self.give_selector(objects, &front, &selector).await?;
            if waits && (was_changed || !self.leads_to_pods(objects, &front).await?) {
                return Ok(Progress::Waiting("the Service to lead to its pods"));
            }
            self.annotate(objects, "bellows-front", None).await?;
            objects.delete(&Kind::EndpointSlice.path(slice.namespace(), slice.name())).await?;
            self.tell(
                objects,
                ["removed", "remove"],
                &format!("bellows-front and EndpointSlice {}", slice.name()),
            );
        } else if self.annotations.front().is_some() {
            self.annotate(objects, "bellows-front", None).await?;
            self.tell(
                objects,
                ["removed", "remove"],
                "bellows-front, which named a Service that it did not have",
            );
        }
        if self.has_hosts {
            self.news.push(
                "it has bellows-hosts, so point those routes at its own Service before you uninstall".into(),
            );
        }
        Ok(Progress::Done)
    }

    /// The selector of its pods: that of `bellows-service` if that has one, or else the target's.
    async fn selector(&self, objects: &Objects, of_target: &str) -> Result<String> {
        let service = match self.annotations.service() {
            Some(name) => {
                objects.get(&Kind::Service.path(self.key.namespace(), name)).await?.unwrap_or_default()
            }
            None => Value::Null,
        };
        let labels = service["spec"]["selector"].as_object().into_iter().flatten();
        let labels =
            Vec::from_iter(labels.map(|(label, value)| format!("{label}={}", value.as_str().unwrap_or(""))));
        let selector = if labels.is_empty() { of_target.into() } else { labels.join(",") };
        Some(selector).filter(|it| !it.is_empty()).context("its target has no selector to find its pods by")
    }

    async fn has_ready_pod(&self, objects: &Objects, selector: &str) -> Result<bool> {
        let pods = objects.list(Kind::PlainPod, Some(self.key.namespace()), selector).await?;
        let staying = pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let mut conditions = staying.filter_map(|pod| pod["status"]["conditions"].as_array()).flatten();
        Ok(conditions.any(|it| it["type"] == "Ready" && it["status"] == "True"))
    }

    /// Returns whether the Service had none.
    async fn give_selector(&mut self, objects: &Objects, name: &str, selector: &str) -> Result<bool> {
        let path = Kind::Service.path(self.key.namespace(), name);
        let service = objects.get(&path).await?.with_context(|| format!("Service {name} does not exist"))?;
        if service["spec"]["selector"].is_object() {
            return Ok(false);
        }
        let labels = selector.split(',').map(|term| {
            let (label, value) = term.split_once('=').filter(|_| !term.contains(['!', ' ']))?;
            Some((label.to_owned(), value.into()))
        });
        let labels: Map<_, _> = labels.collect::<Option<_>>().with_context(|| {
            format!("a Service cannot have the selector {selector}; give Service {name} one yourself")
        })?;
        objects.patch(&path, &json!({"spec": {"selector": labels}})).await?;
        self.tell(objects, ["gave", "give"], &format!("Service {name} the selector {selector}"));
        Ok(true)
    }

    /// Whether the slices that Kubernetes keeps for the Service have a ready endpoint.
    async fn leads_to_pods(&self, objects: &Objects, service: &str) -> Result<bool> {
        let labels = format!("{SERVICE_NAME}={service},{MANAGED_BY}!={MANAGER}");
        let slices = objects.list(Kind::EndpointSlice, Some(self.key.namespace()), &labels).await?;
        let mut endpoints = slices.iter().filter_map(|slice| slice["endpoints"].as_array()).flatten();
        Ok(endpoints.any(|it| it["conditions"]["ready"] != false))
    }
}
