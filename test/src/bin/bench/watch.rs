//! Notes when objects change, as a watch on the API server shows it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bellows_test::{Event, condition, seconds};
use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client, ResourceExt};
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;

/// One object's number, which counts as 0 before the object exists.
#[derive(Default)]
struct History {
    value: i64,
    changes: usize,
    rises: Vec<Instant>,
}

/// Follows one number in each object of a kind, by `namespace/name`, until dropped.
pub(crate) struct Watch {
    histories: watch::Receiver<HashMap<String, History>>,
    _task: JoinSet<()>,
}

impl Watch {
    /// Follows each Deployment's `spec.replicas`.
    pub(crate) async fn replicas(client: Client) -> Result<Self> {
        let kind = GroupVersionKind::gvk("apps", "v1", "Deployment");
        Self::start(client, &kind, |object| object["spec"]["replicas"].as_i64().unwrap_or(1)).await
    }

    /// Follows whether each Metric is Ready, as 0 or 1.
    pub(crate) async fn ready_metrics(client: Client) -> Result<Self> {
        let kind = GroupVersionKind::gvk("autoscaling.internal.knative.dev", "v1alpha1", "Metric");
        Self::start(client, &kind, |object| (condition(object, "Ready")["status"] == "True").into()).await
    }

    async fn start(client: Client, kind: &GroupVersionKind, read: fn(&Value) -> i64) -> Result<Self> {
        let api = Api::<DynamicObject>::all_with(client, &ApiResource::from_gvk(kind));
        let (sender, histories) = watch::channel(HashMap::<String, History>::new());
        let (listed, has_listed) = oneshot::channel();
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut listing = Some(listed);
            let mut events = bellows_test::watch(api);
            while let Some(event) = events.next().await {
                match event {
                    Event::Applied(object) => sender.send_modify(|histories| {
                        let key = format!("{}/{}", object.namespace().unwrap_or_default(), object.name_any());
                        let (history, value) = (histories.entry(key).or_default(), read(&object.data));
                        if listing.is_none() && value != history.value {
                            history.changes += 1;
                            history.rises.extend((value > history.value).then(Instant::now));
                        }
                        history.value = value;
                    }),
                    Event::Listed(_) => drop(listing.take().map(|listed| listed.send(()))),
                    Event::Deleted(_) => {}
                }
            }
        });
        let listed = tokio::time::timeout(seconds(120), has_listed).await;
        listed.with_context(|| format!("listing each {}", kind.kind))??;
        Ok(Self { histories, _task: task })
    }

    /// How many changes there have been since the watch began.
    pub(crate) fn changes(&self) -> usize {
        self.histories.borrow().values().map(|history| history.changes).sum()
    }

    /// How long after `since` the object's number first rose, if it has.
    pub(crate) fn rise_after(&self, key: &str, since: Instant) -> Option<Duration> {
        self.histories.borrow().get(key)?.rises.iter().find_map(|at| at.checked_duration_since(since))
    }
}
