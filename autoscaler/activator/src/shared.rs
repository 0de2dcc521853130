//! The state that all connections and the reporter share.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::RwLock;
use tokio::sync::Semaphore;

use crate::{
    budget::Budget,
    counts::Totals,
    gate::Gate,
    hold_limit::HoldLimit,
    limits::Limits,
    news::News,
    peers::{Other, Peer, Peers},
    table::{Table, Workload},
    workers::Workers,
};

const MAX_CONNECTIONS: usize = 1 << 24;

pub(crate) struct Shared {
    pub(crate) limits: Limits,
    pub(crate) table: RwLock<Table>,
    pub(crate) peers: RwLock<Peers>,
    /// One permit for each connection that clients may have, on all ports together.
    pub(crate) connections: Arc<Semaphore>,
    /// Without them, a connection is served by the runtime that has accepted it.
    pub(crate) workers: OnceLock<Workers>,
    pub(crate) hold_limit: Arc<HoldLimit>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) news: Arc<News>,
    pub(crate) totals: Totals,
    /// Set when health checks should fail, when clients should take their next request elsewhere, and
    /// when connections should close. They order nothing.
    pub(crate) is_leaving: AtomicBool,
    pub(crate) is_draining: AtomicBool,
    pub(crate) is_closing: AtomicBool,
}

impl Shared {
    pub(crate) fn new(limits: Limits, me: Peer) -> Self {
        let limits = Limits { connections: limits.connections.min(MAX_CONNECTIONS), ..limits };
        Self {
            limits,
            connections: Arc::new(Semaphore::new(limits.connections)),
            workers: OnceLock::new(),
            table: RwLock::default(),
            peers: RwLock::new(Peers::new(me)),
            hold_limit: Arc::new(HoldLimit::new(limits.held, limits.held_in_all)),
            news: Arc::default(),
            totals: Totals::default(),
            budget: Budget::unlimited(),
            is_leaving: AtomicBool::new(false),
            is_draining: AtomicBool::new(false),
            is_closing: AtomicBool::new(false),
        }
    }

    pub(crate) fn is_ready(&self) -> bool {
        !self.is_leaving.load(Relaxed)
    }

    /// The peer that keeps this workload's limit, if it has one and that is not this replica.
    pub(crate) fn keeper(&self, gate: &Gate) -> Option<Arc<Other>> {
        let peers = self.peers.read();
        let is_shared = peers.len() > 0 && gate.is_limited();
        is_shared.then(|| peers.keeper(&gate.key, self.is_draining.load(Relaxed)).cloned())?
    }

    /// Has the requests that are held for a workload routed again, if a peer now keeps its limit.
    pub(crate) fn hand_over(&self) {
        let gates = Vec::from_iter(self.table.read().workloads().flat_map(Workload::gates).cloned());
        for gate in gates.iter().filter(|gate| self.keeper(gate).is_some()) {
            gate.evict();
        }
    }
}
