//! The test node, which stands in for the scheduler, the kubelet and the containers.
//!
//! It gives each new pod a loopback address, listens on the pod's container ports and marks it ready.
//! Pods are never bound to a node, so the API server deletes them without a grace period.

mod app;
mod behavior;
mod fake;
mod page;
mod pods;
mod server;

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DynamicObject};
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::{Semaphore, broadcast};

pub use self::behavior::{Behavior, Load};
pub(crate) use self::fake::{Route, scrape};
pub use self::page::Page;
pub(crate) use self::pods::Key;
pub use self::pods::{Pods, ReadyPod};
use self::server::{Container, Program};
use crate::address::unique_address;
use crate::namespace::{Namespace, condition, is_not_found, timestamp};
use crate::pod_spec::{RELAY_TO, SAMPLE_APP, START_DELAY, STOP_DELAY, WORKLOAD_LABEL};
use crate::runtime::{Task, lock};
use crate::watch::{Event, watch};

const PARALLEL_WRITES: usize = 32;

/// Runs every pod in a cluster, until the last clone is dropped.
#[derive(Clone)]
pub struct Node {
    registry: Arc<Registry>,
    _watch: Arc<Task>,
}

impl Node {
    /// Starts watching pods.
    pub fn start(client: Client) -> Self {
        let registry =
            Arc::new(Registry { workloads: Mutex::default(), changes: broadcast::channel(4096).0 });
        let kubelet = Kubelet {
            client,
            registry: registry.clone(),
            writes: Arc::new(Semaphore::new(PARALLEL_WRITES)),
            running: HashMap::new(),
        };
        Self { registry, _watch: Arc::new(Task::spawn(kubelet.watch())) }
    }

    /// The pods in `namespace` with the label `app: <workload>`, present and future.
    pub fn pods(&self, namespace: &str, workload: &str) -> Pods {
        self.registry.pods((namespace.into(), workload.into()))
    }

    /// Names each workload whose ready pods change.
    pub(crate) fn changes(&self) -> broadcast::Receiver<Key> {
        self.registry.changes.subscribe()
    }
}

struct Registry {
    workloads: Mutex<HashMap<Key, Pods>>,
    changes: broadcast::Sender<Key>,
}

impl Registry {
    fn pods(&self, key: Key) -> Pods {
        let mut workloads = lock(&self.workloads);
        workloads.entry(key).or_insert_with_key(|key| Pods::new(key.clone(), self.changes.clone())).clone()
    }
}

/// Owns the pods, by uid. Dropping one stops its servers.
struct Kubelet {
    client: Client,
    registry: Arc<Registry>,
    writes: Arc<Semaphore>,
    running: HashMap<String, Running>,
}

struct Running {
    container: Container,
    _startup: Task,
}

impl Kubelet {
    async fn watch(mut self) {
        let api = Api::all_with(self.client.clone(), &ApiResource::erase::<Pod>(&()));
        let mut events = watch(api);
        while let Some(event) = events.next().await {
            match event {
                Event::Listed(uids) => self.running.retain(|uid, _| uids.contains(uid)),
                Event::Applied(pod) => self.observe(&pod),
                Event::Deleted(pod) => drop(self.running.remove(&pod.uid().unwrap_or_default())),
            }
        }
    }

    fn observe(&mut self, pod: &DynamicObject) {
        let uid = pod.uid().unwrap_or_default();
        if pod.metadata.deletion_timestamp.is_some() {
            self.running.remove(&uid);
        } else if let Some(running) = self.running.get(&uid) {
            // Taken from the watch, so that load shifts when an autoscaler sees the pod turn ready.
            running.container.set_ready(condition(&pod.data, "Ready")["status"] == "True");
        } else {
            match self.launch(pod) {
                Ok(running) => drop(self.running.insert(uid, running)),
                Err(error) => eprintln!("The test node cannot run the pod {}: {error:#}", pod.name_any()),
            }
        }
    }

    fn launch(&self, pod: &DynamicObject) -> Result<Running> {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        let workload = pod.labels().get(WORKLOAD_LABEL).unwrap_or(&name).clone();
        let containers = pod.data["spec"]["containers"].as_array().into_iter().flatten();
        let ports = containers.filter_map(|container| container["ports"].as_array()).flatten();
        let ports =
            ports.map(|port| u16::deserialize(&port["containerPort"])).collect::<Result<Vec<_>, _>>()?;
        let delay = match pod.annotations().get(START_DELAY).map(String::as_str) {
            None => Some(Duration::ZERO),
            Some("never") => None,
            Some(milliseconds) => Some(Duration::from_millis(milliseconds.parse()?)),
        };

        let ip = unique_address()?;
        let api = Namespace::new(self.client.clone(), &namespace);
        let pods = self.registry.pods((namespace, workload));
        let program = match pod.annotations().get(RELAY_TO) {
            Some(address) => Program::Relay(address.parse()?),
            None if pod.annotations().contains_key(SAMPLE_APP) => Program::App(Arc::default()),
            None => Program::Fake,
        };
        let mut container = Container::start(pods, &name, ip, &ports, program)?;
        container.stop_delay =
            Duration::from_millis(pod.annotations().get(STOP_DELAY).map_or(Ok(0), |it| it.parse())?);
        let writes = self.writes.clone();
        let _startup = Task::spawn(async move {
            if let Some(delay) = delay {
                tokio::time::sleep(delay).await;
                let _permit = writes.acquire().await;
                mark_ready(&api, &name, ip).await;
            }
        });
        Ok(Running { container, _startup })
    }
}

async fn mark_ready(api: &Namespace, name: &str, ip: Ipv4Addr) {
    let now = timestamp();
    let patch = json!({"status": {
        "phase": "Running",
        "podIP": ip,
        "podIPs": [{"ip": ip}],
        "startTime": now,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now}],
    }});
    while api.patch("pods/status", name, patch.clone()).await.is_err_and(|error| !is_not_found(&error)) {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
