//! The handle through which the owner tells the proxy of workloads, hosts and peers.

use std::{collections::HashMap, sync::Arc};

use crate::{
    backend::Backend,
    front::{Front, FrontPort},
    gate::{Exemptions, Gate},
    limits::Limits,
    peers::Peer,
    shared::Shared,
    table::Route,
    workers::Workers,
};

/// The proxy's state. Clones share it.
#[derive(Clone)]
pub struct Activator(pub(crate) Arc<Shared>);

impl Activator {
    /// An activator that routes nothing yet. `me` is how its peers know it.
    pub fn new(limits: Limits, me: Peer) -> Self {
        Self(Arc::new(Shared::new(limits, me)))
    }

    /// Limits the memory of connections and requests, which at first has no limit. Near it, requests
    /// wait or get 503, and connections wait to be accepted.
    pub fn set_memory_budget(&self, bytes: usize) {
        self.0.budget.set_limit(bytes);
    }

    /// Spreads connections over `workers`, on one of which all listeners must be. Only the first call counts.
    #[doc(hidden)]
    pub fn set_workers(&self, workers: Workers) {
        let _ = self.0.workers.set(workers);
    }

    /// Adds, changes or removes the workload `namespace/name`. Its requests in flight run on.
    pub fn set_workload(&self, key: &str, backend: Option<Backend>) {
        let known = self.0.table.read().workload(key).cloned();
        match (known, backend) {
            (Some(workload), Some(backend)) => workload.gate.update(backend),
            (None, Some(backend)) => {
                let gate =
                    Gate::new(key, self.0.hold_limit.clone(), &self.0.budget, self.0.limits.settle_time);
                gate.update(backend);
                self.0.table.write().insert(gate);
            }
            (Some(workload), None) => {
                self.0.table.write().remove(key);
                workload.gates().for_each(|gate| gate.close());
            }
            (None, None) => {}
        }
    }

    /// Replaces the front of a workload that has been [added](Self::set_workload). Each of its ports also
    /// needs [`serve_port`](Self::serve_port).
    #[doc(hidden)]
    pub fn set_front(&self, key: &str, front: Front) {
        let Some(workload) = self.0.table.read().workload(key).cloned() else { return };
        let Front { ports, is_standby, health_paths, has_waiting_page, is_unhealthy } = front;
        let exemptions = Exemptions { health_paths: health_paths.into(), has_waiting_page, is_unhealthy };
        workload.gate.set_exemptions(&exemptions);
        let mut old = HashMap::<_, _>::from_iter(workload.other_gates());
        let routes = ports.into_iter().map(|FrontPort { number, kind, backend }| {
            let gate = backend.map_or(workload.gate.clone(), |backend| {
                let new = || workload.gate.sibling(self.0.hold_limit.clone(), &self.0.budget);
                let gate = old.remove(&number).cloned().unwrap_or_else(new);
                gate.set_exemptions(&exemptions);
                gate.update(backend);
                gate
            });
            (number, Route { gate, kind, is_standby })
        });
        let routes = routes.collect();
        self.0.table.write().set_ports(key, routes);
        old.values().for_each(|gate| gate.close());
    }

    /// Routes `host`, which is in lower case and may start with `*.`, to a workload or to none.
    pub fn set_host(&self, host: &str, key: Option<&str>) {
        self.0.table.write().route(host, key);
    }

    /// Replaces the other replicas.
    pub fn set_peers(&self, peers: Vec<Peer>) {
        if self.0.peers.write().replace(peers, &self.0.budget) {
            self.0.hand_over();
        }
    }
}
