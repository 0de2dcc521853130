//! Keeps a standalone Bellows from acting while Knative's autoscaler does.
//!
//! Both would scale the same PodAutoscalers, and their Leases, being in different namespaces, do not
//! exclude each other. So Bellows watches Knative's, and competes for its own only while those are idle.

use std::{collections::HashMap, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use kube::Client;
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};
use tracing::{info, warn};

use crate::{
    cluster::{self, Change, Kind, LeaseSpec},
    key::Key,
    shard::Buckets,
};

/// A Lease that ran out this long ago, by this machine's clock, is left over and is not waited for.
const CLOCK_SKEW: TimeDelta = TimeDelta::minutes(10);
/// How long a watch that has been mended gets to deliver the renewals that it missed.
const CATCH_UP: Duration = Duration::from_secs(3);

/// Follows `ready`, but is false while a bucket Lease in `namespace` is in use.
pub(super) fn unless_running(
    client: Client,
    namespace: String,
    mut ready: watch::Receiver<bool>,
) -> watch::Receiver<bool> {
    let (changes, mut changed) = mpsc::channel(256);
    tokio::spawn(cluster::watch(client, Kind::KnativeLease, Some(namespace.clone()), changes));
    let (may_act, answer) = watch::channel(false);
    tokio::spawn(async move {
        let (mut leases, mut was_running) = (Leases::default(), false);
        loop {
            let end = leases.in_use_until.filter(|_| was_running && !leases.is_broken);
            tokio::select! {
                Some((_, change)) = changed.recv() => leases.observe(change),
                Ok(()) = ready.changed() => {}
                () = sleep_until(end.unwrap_or_else(Instant::now)), if end.is_some() => {}
                else => return,
            }
            let is_running = leases.in_use() || (was_running && leases.is_broken);
            match (std::mem::replace(&mut was_running, is_running), is_running) {
                (false, true) => warn!(
                    "standing back while Knative's autoscaler holds its Leases in {namespace}, because both \
                     would scale the same workloads; to replace it, run Bellows in its Deployment instead"
                ),
                (true, false) => info!("Knative's autoscaler has gone, so Bellows takes over"),
                _ => {}
            }
            let now = leases.is_listed && !is_running && *ready.borrow();
            may_act.send_if_modified(|before| std::mem::replace(before, now) != now);
        }
    });
    answer
}

#[derive(Default)]
struct Leases {
    renewals: HashMap<Key, Option<DateTime<Utc>>>,
    /// One lease duration after the last renewal was seen. A release does not bring that forward,
    /// because in a rolling restart Knative's next replica takes a while to notice it.
    in_use_until: Option<Instant>,
    is_listed: bool,
    is_broken: bool,
}

impl Leases {
    fn in_use(&self) -> bool {
        self.in_use_until.is_some_and(|end| Instant::now() < end)
    }

    fn observe(&mut self, change: Change) {
        match change {
            Change::Listed(key, raw) | Change::Applied(key, raw) => self.note(key, raw.spec.parse()),
            Change::Deleted(key) => drop(self.renewals.remove(&key)),
            Change::Synced => self.is_listed = true,
            Change::Broken(true) => {
                self.in_use_until = self.in_use_until.filter(|_| self.in_use());
                self.is_broken = true;
            }
            Change::Broken(false) => {
                self.in_use_until = self.in_use_until.map(|end| end.max(Instant::now() + CATCH_UP));
                self.is_broken = false;
            }
        }
    }

    fn note(&mut self, key: Key, spec: LeaseSpec) {
        if Buckets::count_in(key.name()).is_none() {
            return;
        }
        let seconds = spec.lease_duration_seconds;
        let is_fresh = match self.renewals.insert(key, spec.renew_time) {
            Some(previous) => previous != spec.renew_time,
            None => spec
                .renew_time
                .is_none_or(|at| Utc::now() - at < TimeDelta::seconds(seconds.into()) + CLOCK_SKEW),
        };
        if is_fresh && !spec.holder_identity.is_empty() {
            let end = Instant::now() + Duration::from_secs(seconds.into());
            self.in_use_until = self.in_use_until.max(Some(end));
        }
    }
}
