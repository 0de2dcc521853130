//! Gets each pushed stat to its workload, here or on another replica.

use std::{collections::HashMap, time::Duration};

use bellows_collector::Clock;
use bellows_policy::Time;
use tokio::sync::mpsc;

use super::{Engine, Stale};
use crate::{
    shard::{Directory, Holder},
    stats::{Forwarder, Pushed},
};

/// Stats wait this long for an owner. An activator repeats itself each second while it holds a request.
const PATIENCE_SECONDS: u32 = 15;
const MAX_WAITING: usize = 50_000;
const RETRY: Duration = Duration::from_millis(500);

pub(super) struct Router {
    forwarder: Forwarder,
    /// Stats that nobody can take yet, as just after a start.
    waiting: Vec<Pushed>,
    retry: Option<Time>,
}

impl Router {
    pub(super) fn new(clock: Clock, returns: mpsc::Sender<Vec<Pushed>>) -> Self {
        Self { forwarder: Forwarder::new(clock, returns), waiting: Vec::new(), retry: None }
    }

    pub(super) fn next_retry(&self) -> Option<Time> {
        self.retry
    }

    pub(super) fn follow(&mut self, directory: &Directory) {
        self.forwarder.retain(directory);
    }
}

impl Engine {
    pub(super) fn route(&mut self, stats: Vec<Pushed>) {
        let instruments = self.world.outlets.instruments.clone();
        let mut outgoing = HashMap::<_, Vec<_>>::new();
        for pushed in stats {
            let is_expired = pushed.second + PATIENCE_SECONDS < self.world.now.second();
            match self.directory.holder(pushed.key.as_str()).clone() {
                Holder::Me if self.can_act_on(&pushed.key) => self.record(pushed),
                _ if is_expired => instruments.drop_stats("undeliverable", 1),
                Holder::Peer(urls) => outgoing.entry(urls).or_default().push(pushed),
                _ if self.router.waiting.len() >= MAX_WAITING => instruments.drop_stats("overload", 1),
                _ => {
                    self.router.waiting.push(pushed);
                    self.router.retry.get_or_insert(self.world.now + RETRY);
                }
            }
        }
        for (urls, stats) in outgoing {
            let count = stats.len();
            let dropped = self.router.forwarder.send(urls, stats);
            instruments.stats_forwarded.inc_by((count - dropped) as u64);
            instruments.drop_stats("overload", dropped);
        }
    }

    /// Tries the waiting stats again.
    pub(super) fn reroute(&mut self) {
        self.router.retry = None;
        let waiting = std::mem::take(&mut self.router.waiting);
        self.route(waiting);
    }

    fn record(&mut self, pushed: Pushed) {
        // It may be waiting behind thousands of others to be adopted.
        if self.stale.get(&pushed.key) == Some(&Stale::Objects) {
            self.stale.remove(&pushed.key);
            self.update(&pushed.key, Stale::Objects);
        }
        let Some(workload) = self.entries.get_mut(&pushed.key).and_then(|entry| entry.workload.as_mut())
        else {
            return self.world.outlets.instruments.drop_stats("unknown_workload", 1);
        };
        workload.take_stat(&pushed);
        self.world.outlets.instruments.stats_received.inc();
        self.mark(pushed.key, Stale::Load);
    }
}
