//! The proxy that holds requests until a pod is ready, and reports their number to the autoscaler.
//!
//! ```text
//! connection ─▶ proxy ─▶ table (by host) ─▶ gate (queue, pods) ─▶ upstream ─▶ pod
//!                 └─▶ the peer that keeps the workload's limit       └─▶ meter ─▶ reporter ─▶ autoscaler
//! ```
//!
//! It knows neither Kubernetes nor the policy. Its owner tells an [`Activator`] of workloads, hosts
//! and peers, and runs [`Activator::serve`] and [`Activator::report`].

mod body;
mod connection;
mod gate;
mod headers;
mod meter;
mod metrics;
mod peers;
mod proxy;
mod refusal;
mod reporter;
mod room;
mod server;
mod socket;
mod table;
mod tunnel;
mod upstream;

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use parking_lot::RwLock;

pub use crate::peers::Peer;
use crate::{gate::Gate, metrics::Totals, peers::Peers, reporter::News, room::Room, table::Table};

/// What the activator allows its clients.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The requests that may be held for one workload.
    pub held: usize,
    /// The requests that may be held in all.
    pub held_in_all: usize,
    /// How long a request may be held.
    pub hold_time: Duration,
    /// How long a request waits to see whether a pod goes that the autoscaler is about to remove.
    pub settle_time: Duration,
    /// The size of a request's head, from 8 KiB up.
    pub header_bytes: u32,
    /// How long a request's head may take to arrive.
    pub header_time: Duration,
    /// How long a connection may go without a request.
    pub idle_time: Duration,
    /// The clients' connections. Further ones wait to be accepted.
    pub connections: usize,
}

/// Where one workload's requests go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backend {
    /// The ready pods.
    pub pods: Vec<SocketAddr>,
    /// The most requests that one pod is given at once, by all activators together.
    pub limit: Option<u32>,
    /// Whether the pods speak HTTP/2.
    pub http2: bool,
    /// Whether there is any pod, ready or not. The workload is then reported on even while idle.
    pub is_awake: bool,
    /// Whether the autoscaler is about to remove the last pod, or has.
    pub is_leaving: bool,
    /// Why no pod can be found, for the answer to a request that has waited in vain.
    pub problem: Option<&'static str>,
}

/// The proxy's state. Clones share it.
#[derive(Clone)]
pub struct Activator(Arc<Shared>);

struct Shared {
    limits: Limits,
    table: RwLock<Table>,
    peers: RwLock<Peers>,
    room: Arc<Room>,
    news: News,
    totals: Totals,
    /// Set when clients should take their next request elsewhere, and then when connections should
    /// close. They order nothing.
    is_draining: AtomicBool,
    is_closing: AtomicBool,
}

impl Activator {
    /// An activator that routes nothing yet. `me` is how its peers know it.
    pub fn new(limits: Limits, me: Peer) -> Self {
        Self(Arc::new(Shared {
            limits,
            table: RwLock::default(),
            peers: RwLock::new(Peers::new(me)),
            room: Arc::new(Room::new(limits.held, limits.held_in_all)),
            news: News::default(),
            totals: Totals::default(),
            is_draining: AtomicBool::new(false),
            is_closing: AtomicBool::new(false),
        }))
    }

    /// Adds, changes or removes the workload `namespace/name`. Its requests in flight run on.
    pub fn set_workload(&self, key: &str, backend: Option<Backend>) {
        let known = self.0.table.read().workload(key).cloned();
        match (known, backend) {
            (Some(gate), Some(backend)) => gate.update(backend),
            (None, Some(backend)) => {
                let gate = Gate::new(key, self.0.room.clone(), self.0.limits.settle_time);
                gate.update(backend);
                self.0.table.write().insert(gate);
            }
            (Some(gate), None) => {
                self.0.table.write().remove(key);
                gate.close();
            }
            (None, None) => {}
        }
    }

    /// Routes `host`, which is in lower case and may start with `*.`, to a workload or to none.
    pub fn set_host(&self, host: &str, key: Option<&str>) {
        self.0.table.write().route(host, key);
    }

    /// Replaces the other replicas.
    pub fn set_peers(&self, peers: Vec<Peer>) {
        if self.0.peers.write().replace(peers) {
            self.0.hand_over();
        }
    }
}

impl Shared {
    /// Has the requests that are held for a workload routed again, if a peer now keeps its limit.
    fn hand_over(&self) {
        let gates = self.table.read().gates();
        for gate in gates.iter().filter(|gate| self.keeper(gate).is_some()) {
            gate.evict();
        }
    }
}
