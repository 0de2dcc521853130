//! Takes, renews and releases this replica's Leases.
//!
//! Within one set of buckets, the API server's compare-and-swap picks the holder. Sets of different
//! sizes share no Lease, so a new holder first waits until the watch shows its own write. The watch
//! is ordered, so of two rivals the later one has by then seen the earlier one, and writes nothing.

mod survey;

use std::{collections::HashMap, time::Duration};

use futures::future::join_all;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tracing::{info, warn};

use super::{
    Buckets, Directory, Election, Fence, Identity, bucket_service,
    lease::{self, Lease},
};
use crate::{
    cluster::{Change, Kind, Raw, Version},
    write::{Api, Request, WriteError},
};

/// With several buckets each replica keeps a Lease of its own, so that one with no bucket is seen.
const MEMBER_PREFIX: &str = "bellows-replica-";
/// How long a free bucket is left for a replica that has fewer.
const COURTESY: Duration = Duration::from_secs(1);
/// The pause after a write that failed.
const RETRY: Duration = Duration::from_millis(500);
/// How long a release waits for writes in flight. After that, the Lease is left to run out.
const DRAIN: Duration = Duration::from_secs(1);
/// The same when stopping, since no renewal is waiting then.
const LAST_DRAIN: Duration = Duration::from_secs(10);

/// Replicas share buckets only with those that have the same number of them.
fn member_prefix(buckets: usize) -> String {
    format!("{MEMBER_PREFIX}{buckets:02}-")
}

/// A Lease that this replica holds.
struct Tenure {
    renew_at: Instant,
    /// When writes may last start, and when they must have ended.
    term: (Instant, Instant),
    /// The write that took the Lease, or revived it, until the watch has shown it.
    unconfirmed: Option<Version>,
    /// Whether it has ever been confirmed. Its workloads then stay here through a lapse.
    is_established: bool,
    /// Ends with the tenure, so that it never points the Service away from a later holder.
    _publisher: JoinSet<()>,
}

pub(crate) struct Elector {
    api: Api,
    namespace: String,
    domain: String,
    identity: Identity,
    holder: String,
    election: Election,
    buckets: Buckets,
    member: Option<String>,
    leases: HashMap<String, Lease>,
    held: HashMap<String, Tenure>,
    /// Since when Leases may be taken.
    eligible: Option<Instant>,
    not_before: Instant,
    last_error: Option<u16>,
    fence: Fence,
    directory: watch::Sender<Directory>,
}

impl Elector {
    pub(crate) fn new(
        api: Api,
        namespace: String,
        domain: String,
        identity: Identity,
        election: Election,
        directory: watch::Sender<Directory>,
    ) -> Self {
        Self {
            holder: identity.holder(),
            buckets: Buckets::leases(election.buckets),
            member: (election.buckets > 1).then(|| member_prefix(election.buckets) + &identity.name),
            leases: HashMap::new(),
            held: HashMap::new(),
            eligible: None,
            not_before: Instant::now(),
            last_error: None,
            fence: Fence::new(election.buckets),
            api,
            namespace,
            domain,
            identity,
            election,
            directory,
        }
    }

    pub(crate) fn fence(&self) -> Fence {
        self.fence.clone()
    }

    /// Follows the Leases from the start, competes while it `may_act`, and releases everything when
    /// it may not and on `stop`.
    pub(crate) async fn run(
        mut self,
        mut changes: mpsc::Receiver<(Kind, Change)>,
        mut may_act: watch::Receiver<bool>,
        mut stop: oneshot::Receiver<()>,
    ) {
        let mut listed = false;
        loop {
            tokio::select! {
                biased;
                _ = &mut stop => return self.leave().await,
                Some((_, change)) = changes.recv() => listed |= self.observe(change),
                Ok(()) = may_act.changed() => {}
                () = sleep_until(self.next_look()) => {}
            }
            while let Ok((_, change)) = changes.try_recv() {
                listed |= self.observe(change);
            }
            if listed && *may_act.borrow() {
                self.eligible.get_or_insert_with(Instant::now);
            } else if self.eligible.take().is_some() {
                self.leave().await;
            }
            self.announce();
            if self.eligible.is_some() && Instant::now() >= self.not_before {
                self.act().await;
                self.announce();
            }
        }
    }

    /// Stops acting on a Lease, and says whether it was held.
    fn give_up(&mut self, name: &str) -> bool {
        self.bucket(name).inspect(|&bucket| self.fence.set(bucket, None));
        self.held.remove(name).is_some()
    }

    fn bucket(&self, name: &str) -> Option<usize> {
        self.buckets.names().iter().position(|bucket| bucket == name)
    }

    /// The next time at which something is due or a Lease runs out.
    fn next_look(&self) -> Instant {
        let now = Instant::now();
        let ends = self.leases.values().flat_map(|lease| [lease.free_at, lease.free_at + COURTESY]);
        let events = ends.chain([self.not_before]).chain(self.eligible.map(|since| since + COURTESY));
        let renewals = self.held.values().map(|tenure| tenure.renew_at.max(self.not_before));
        events.filter(|&at| at > now).chain(renewals).min().unwrap_or(now + self.election.lease_duration)
    }

    async fn act(&mut self) {
        let now = Instant::now();
        let mut writes = Vec::from_iter(self.member.clone().filter(|member| !self.held.contains_key(member)));
        let shares = self.shares(now);
        let free = self.free(now);
        // If both sets have holders, as when two replicas start together, the smaller one stays.
        match self.rival_count(now) {
            Some(count) if count < self.election.buckets => self.release(self.held_buckets(), DRAIN).await,
            Some(_) => {}
            None if free.is_empty() && shares.has_too_many() => {
                self.release(self.held_buckets().into_iter().take(1).collect(), DRAIN).await;
            }
            None => {
                let share = shares.to_take(free.len());
                let due = free
                    .into_iter()
                    .enumerate()
                    .filter(|(rank, (_, since))| *rank < share || now >= *since + COURTESY);
                writes.extend(due.map(|(_, (name, _))| name));
            }
        }
        let due = self.held.iter().filter(|(_, tenure)| tenure.renew_at <= now);
        writes.extend(due.map(|(name, _)| name.clone()));
        self.hold(writes).await;
    }

    fn held_buckets(&self) -> Vec<String> {
        self.buckets.names().iter().filter(|name| self.held.contains_key(*name)).cloned().collect()
    }

    async fn write(
        &self,
        name: &str,
        holder: &str,
        duration: Duration,
        limit: Duration,
    ) -> Result<Raw, WriteError> {
        self.api
            .send(lease::hold(&self.namespace, name, self.leases.get(name), holder, duration), limit)
            .await
    }

    async fn hold(&mut self, names: Vec<String>) {
        let Election { lease_duration, renew_deadline, retry_period, .. } = self.election;
        // The term runs from before the write, and others count from after it.
        let sent = Instant::now();
        let writes = names.iter().map(|name| self.write(name, &self.holder, lease_duration, renew_deadline));
        let results = join_all(writes).await;
        for (name, result) in names.into_iter().zip(results) {
            let raw = match result {
                Ok(raw) => raw,
                Err(error) => {
                    self.not_before = Instant::now() + error.retry_after.unwrap_or(RETRY).min(retry_period);
                    if error.code != 409 && self.last_error.replace(error.code) != Some(error.code) {
                        warn!(
                            "cannot write the Lease {}/{name}, without which nothing is scaled: {error}",
                            self.namespace
                        );
                    }
                    continue;
                }
            };
            self.last_error = None;
            self.store_if_newer(&raw);
            let (renew_at, term) = (sent + retry_period, (sent + renew_deadline, sent + lease_duration));
            if let Some(tenure) = self.held.get_mut(&name) {
                if Instant::now() >= tenure.term.1 {
                    tenure.unconfirmed = Some(raw.version());
                }
                (tenure.renew_at, tenure.term) = (renew_at, term);
                continue;
            }
            let (unconfirmed, _publisher) = (Some(raw.version()), self.publish(&name));
            self.held.insert(name, Tenure { renew_at, term, unconfirmed, is_established: false, _publisher });
        }
    }

    /// Makes a newly taken bucket known, in the log and through its Service.
    fn publish(&self, name: &str) -> JoinSet<()> {
        let mut publisher = JoinSet::new();
        if self.bucket(name).is_some() {
            info!("holding {name}");
            if self.identity.is_pod {
                let (api, namespace) = (self.api.clone(), self.namespace.clone());
                publisher.spawn(bucket_service::publish(api, namespace, name.into(), self.identity.ip));
            }
        }
        publisher
    }

    async fn release(&mut self, mut names: Vec<String>, patience: Duration) {
        names.retain(|name| self.give_up(name));
        self.announce();
        let is_writing =
            |name: &String| self.bucket(name).is_some_and(|bucket| self.fence.has_writers(bucket));
        let deadline = Instant::now() + patience;
        while names.iter().any(is_writing) && Instant::now() < deadline {
            sleep(Duration::from_millis(5)).await;
        }
        names.retain(|name| !is_writing(name));
        let limit = (patience * 2).min(self.election.renew_deadline);
        let writes = names.iter().map(|name| self.write(name, "", Duration::from_secs(1), limit));
        let results = join_all(writes).await;
        for (name, result) in names.iter().zip(results) {
            match result {
                Ok(raw) => {
                    info!("released {name}");
                    self.store_if_newer(&raw);
                }
                Err(error) => warn!("cannot release {name}, so it has to run out: {error}"),
            }
        }
    }

    async fn leave(&mut self) {
        // First, so that no peer leaves a bucket free for this replica.
        if let Some(member) = self.member.clone().filter(|member| self.give_up(member)) {
            let _ = self.api.send(Request::delete(lease::path(&self.namespace, &member)), DRAIN).await;
        }
        self.release(self.held_buckets(), LAST_DRAIN).await;
    }
}
