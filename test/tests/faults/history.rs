//! Every count that a namespace's Deployments go through, so that no brief dip is missed.

use std::collections::HashMap;

use bellows_test::{Event, Sandbox};
use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use kube::api::{ApiResource, DynamicObject};
use kube::{Api, ResourceExt};
use tokio::sync::watch;

type Counts = HashMap<String, Vec<i64>>;

pub(crate) struct History(watch::Receiver<Counts>);

impl History {
    /// Records from now until it is dropped.
    pub(crate) async fn start(sandbox: &Sandbox) -> anyhow::Result<Self> {
        let api = Api::namespaced_with(
            sandbox.plane().client(),
            sandbox.name(),
            &ApiResource::erase::<Deployment>(&()),
        );
        let (sender, mut receiver) = watch::channel(Counts::new());
        tokio::spawn(async move {
            let mut events = std::pin::pin!(bellows_test::watch(api).take_until(sender.closed()));
            while let Some(event) = events.next().await {
                if let Event::Applied(deployment) = event {
                    sender.send_modify(|counts| record(counts, &deployment));
                }
            }
        });
        tokio::time::timeout(crate::scene::SOON, receiver.changed()).await??;
        Ok(Self(receiver))
    }

    /// The counts of a revision's Deployment, oldest first.
    pub(crate) fn of(&self, revision: &str) -> Vec<i64> {
        self.0.borrow().get(&format!("{revision}-deployment")).cloned().unwrap_or_default()
    }
}

fn record(counts: &mut Counts, deployment: &DynamicObject) {
    let counts = counts.entry(deployment.name_any()).or_default();
    counts.extend(deployment.data["spec"]["replicas"].as_i64());
    counts.dedup();
}
