//! The ServerlessService resource, and a controller that writes its status.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{FutureExt, StreamExt, future};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use crate::namespace::{Namespace, condition, is_not_found, timestamp};
use crate::node::{Key, Node};
use crate::runtime::{Task, lock};
use crate::watch::{Event, watch};

const GROUP: &str = "networking.internal.knative.dev";
const PARALLEL_WRITES: usize = 32;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// A definition of ServerlessService that accepts any spec and status.
pub fn serverless_service_crd() -> Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("serverlessservices.{GROUP}")},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": "ServerlessService", "plural": "serverlessservices", "shortNames": ["sks"]},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}

/// The status that [`ServerlessServices`] would give this new object, and so would leave alone.
pub fn serverless_service_status(object: &Value, has_ready_pod: bool) -> serde_json::Result<Value> {
    let mut object: DynamicObject = serde_json::from_value(object.clone())?;
    object.metadata.generation = Some(1);
    Ok(status(&object, has_ready_pod))
}

type Modes = Arc<Mutex<HashMap<Key, Vec<String>>>>;

/// Keeps each ServerlessService's status in step with its mode and with the ready pods of the
/// workload of the same name, until dropped. It names the two Services but does not create them.
pub struct ServerlessServices {
    modes: Modes,
    _task: Task,
}

impl ServerlessServices {
    /// Starts the controller for one namespace, or for all.
    pub fn start(client: Client, node: &Node, namespace: Option<&str>) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1alpha1", "ServerlessService"));
        let api = match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        };
        let modes = Modes::default();
        let controller = Controller {
            client,
            node: node.clone(),
            modes: modes.clone(),
            known: HashMap::new(),
            stale: HashSet::new(),
        };
        Self { modes, _task: Task::spawn(controller.run(api)) }
    }

    /// The modes that a ServerlessService has gone through, such as `["Proxy", "Serve"]`.
    pub fn modes(&self, namespace: &str, name: &str) -> Vec<String> {
        lock(&self.modes).get(&(namespace.into(), name.into())).cloned().unwrap_or_default()
    }
}

struct Controller {
    client: Client,
    node: Node,
    modes: Modes,
    /// Each object's latest spec, with the status last written, which the watch may not show yet.
    known: HashMap<Key, DynamicObject>,
    stale: HashSet<Key>,
}

impl Controller {
    async fn run(mut self, api: Api<DynamicObject>) {
        let mut events = watch(api);
        let mut changes = self.node.changes();
        loop {
            // Takes all the input that is waiting before it writes, so that writes go out in batches.
            tokio::select! {
                biased;
                Some(event) = events.next() => match event {
                    Event::Listed(_) => {}
                    Event::Applied(object) => self.observe(object),
                    Event::Deleted(object) => drop(self.known.remove(&key(&object))),
                },
                change = changes.recv() => match change {
                    Ok(key) => drop(self.stale.insert(key)),
                    Err(RecvError::Lagged(_)) => self.stale.extend(self.known.keys().cloned()),
                    Err(RecvError::Closed) => return,
                },
                () = future::ready(()), if !self.stale.is_empty() => self.write_batch().await,
            }
        }
    }

    fn observe(&mut self, mut object: DynamicObject) {
        let key = key(&object);
        let mode = object.data["spec"]["mode"].as_str().unwrap_or_default().to_owned();
        let mut modes = lock(&self.modes);
        let history = modes.entry(key.clone()).or_default();
        if history.last() != Some(&mode) {
            history.push(mode);
        }
        if let Some(previous) = self.known.get_mut(&key).filter(|previous| previous.uid() == object.uid()) {
            object.data["status"] = previous.data["status"].take();
        }
        self.known.insert(key.clone(), object);
        self.stale.insert(key);
    }

    async fn write_batch(&mut self) {
        let batch: Vec<Key> = self.stale.extract_if(|_| true).take(PARALLEL_WRITES).collect();
        let writes = batch.into_iter().filter_map(|key| {
            let object = self.known.get(&key)?;
            let status = status(object, self.node.pods(&key.0, &key.1).ready_count() > 0);
            let (api, name) = (Namespace::new(self.client.clone(), &key.0), key.1.clone());
            (status != object.data["status"]).then(|| {
                async move { api.patch("serverlessservices/status", &name, json!({"status": status})).await }
                    .map(|written| (key, written))
            })
        });
        let mut failed = false;
        for (key, written) in future::join_all(writes).await {
            match written {
                Ok(mut written) => {
                    self.known
                        .entry(key)
                        .and_modify(|object| object.data["status"] = written["status"].take());
                }
                Err(error) if is_not_found(&error) => drop(self.known.remove(&key)),
                Err(_) => {
                    self.stale.insert(key);
                    failed = true;
                }
            }
        }
        if failed {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

fn key(object: &DynamicObject) -> Key {
    (object.namespace().unwrap_or_default(), object.name_any())
}

fn status(object: &DynamicObject, has_ready_pod: bool) -> Value {
    const ACTIVATOR: &str = "ActivatorEndpointsPopulated";
    let proxied = object.data["spec"]["mode"] == "Proxy" || !has_ready_pod;
    let activator = json!({
        "type": ACTIVATOR,
        "status": if proxied { "True" } else { "False" },
        "severity": "Info",
        "reason": ACTIVATOR,
        "message": if proxied { "Requests go through an activator" } else { "Requests go straight to pods" },
    });
    let readiness = |kind: &str| {
        if has_ready_pod {
            json!({"type": kind, "status": "True"})
        } else {
            json!({"type": kind, "status": "Unknown", "reason": "NoHealthyBackends", "message": "No pod is ready"})
        }
    };
    let conditions = [activator, readiness("EndpointsPopulated"), readiness("Ready")].map(|mut new| {
        // Here the reason and message follow from the status, so the status alone marks a transition.
        let old = condition(&object.data, new["type"].as_str().unwrap_or_default());
        let unchanged = old["status"] == new["status"];
        new["lastTransitionTime"] =
            if unchanged { old["lastTransitionTime"].clone() } else { timestamp().into() };
        new
    });
    json!({
        "observedGeneration": object.metadata.generation,
        "serviceName": object.name_any(),
        "privateServiceName": format!("{}-private", object.name_any()),
        "conditions": conditions,
    })
}
