//! Takes, renews and releases this replica's Leases.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use futures::future::join_all;
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::{Instant, sleep, sleep_until},
};
use tracing::{info, warn};

use super::{
    Buckets, Directory, Election, Fence, Holder, Identity,
    balance::Shares,
    bucket_service,
    lease::{self, Lease},
};
use crate::{
    cluster::{Change, Kind, Raw},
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
    /// The Leases that this replica holds, and when to renew each.
    held: HashMap<String, Instant>,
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
            member: (election.buckets > 1).then(|| format!("{MEMBER_PREFIX}{}", identity.name)),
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

    /// Follows the Leases from the start, competes once the caches are `synced`, and releases
    /// everything on `stop`.
    pub(crate) async fn run(
        mut self,
        mut changes: mpsc::Receiver<(Kind, Change)>,
        mut synced: watch::Receiver<bool>,
        mut stop: oneshot::Receiver<()>,
    ) {
        let mut listed = false;
        loop {
            tokio::select! {
                biased;
                _ = &mut stop => return self.leave().await,
                Some((_, change)) = changes.recv() => listed |= self.observe(change),
                Ok(()) = synced.changed() => {}
                () = sleep_until(self.next_look()) => {}
            }
            while let Ok((_, change)) = changes.try_recv() {
                listed |= self.observe(change);
            }
            if listed && *synced.borrow() {
                self.eligible.get_or_insert_with(Instant::now);
            }
            self.announce();
            if self.eligible.is_some() && Instant::now() >= self.not_before {
                self.act().await;
                self.announce();
            }
        }
    }

    /// Returns whether the list is complete.
    fn observe(&mut self, change: Change) -> bool {
        match change {
            Change::Listed(_, raw) => self.store(&raw),
            Change::Applied(_, raw) => self.store_if_newer(&raw),
            Change::Deleted(key) => {
                self.leases.remove(key.name());
                self.give_up(key.name());
            }
            Change::Synced => return true,
        }
        false
    }

    fn store_if_newer(&mut self, raw: &Raw) {
        if self.leases.get(raw.key().name()).is_none_or(|known| !raw.version().precedes(&known.version)) {
            self.store(raw);
        }
    }

    fn store(&mut self, raw: &Raw) {
        let name = raw.key().name().to_owned();
        if name.starts_with(MEMBER_PREFIX) || Buckets::count_in(&name).is_some() {
            let lease = Lease::seen(raw, self.leases.get(&name));
            if lease.last_holder() != self.holder && self.give_up(&name) {
                warn!(holder = lease.last_holder(), "lost {name}");
            }
            self.leases.insert(name, lease);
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
        let renewals = self.held.values().map(|&due| due.max(self.not_before));
        events.filter(|&at| at > now).chain(renewals).min().unwrap_or(now + self.election.lease_duration)
    }

    /// The size of another set of buckets that is in use, as while the count is being changed.
    /// Acting beside its holders would make two writers.
    fn rival_count(&self, now: Instant) -> Option<usize> {
        let held = self.leases.iter().filter(|(_, lease)| lease.holder(now).is_some());
        held.filter_map(|(name, _)| Buckets::count_in(name))
            .filter(|&count| count != self.election.buckets)
            .min()
    }

    async fn act(&mut self) {
        let now = Instant::now();
        let mut writes: Vec<_> =
            self.held.iter().filter(|&(_, &due)| due <= now).map(|(name, _)| name.clone()).collect();
        writes.extend(self.member.clone().filter(|member| !self.held.contains_key(member)));
        let shares = self.shares(now);
        let free = self.free(now);
        // If both sets have holders, as when two replicas start together, the smaller one stays.
        match self.rival_count(now) {
            Some(count) if count < self.election.buckets => self.release(self.held_buckets()).await,
            Some(_) => {}
            None if free.is_empty() && shares.has_too_many() => {
                self.release(self.held_buckets().into_iter().take(1).collect()).await;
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
        // A Lease that was just released is not renewed.
        writes.retain(|name| {
            self.leases.get(name).is_none_or(|lease| lease.free_at <= now || !lease.last_holder().is_empty())
        });
        self.hold(writes).await;
    }

    fn held_buckets(&self) -> Vec<String> {
        self.buckets.names().iter().filter(|name| self.held.contains_key(*name)).cloned().collect()
    }

    fn shares(&self, now: Instant) -> Shares {
        let holders: Vec<_> =
            self.buckets.names().iter().filter_map(|name| self.leases.get(name)?.holder(now)).collect();
        let members = self.leases.iter().filter(|(name, _)| name.starts_with(MEMBER_PREFIX));
        let others =
            members.filter_map(|(_, lease)| lease.holder(now)).filter(|&holder| holder != self.holder);
        let others = others.map(|other| holders.iter().filter(|&&holder| holder == other).count());
        Shares { mine: self.held_buckets().len(), others: others.collect() }
    }

    /// The buckets that may be taken, and since when. One under this replica's own name is left
    /// from before its container restarted.
    fn free(&self, now: Instant) -> Vec<(String, Instant)> {
        let eligible = self.eligible.unwrap_or(now);
        let unheld = self.buckets.names().iter().filter(|name| !self.held.contains_key(*name));
        let free = unheld.filter_map(|name| match self.leases.get(name) {
            Some(lease) if lease.free_at <= now => Some((name.clone(), lease.free_at.max(eligible))),
            Some(lease) if lease.last_holder() != self.holder => None,
            _ => Some((name.clone(), eligible)),
        });
        free.collect()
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
            let is_new = self.held.insert(name.clone(), sent + retry_period).is_none();
            let Some(bucket) = self.bucket(&name) else { continue };
            self.fence.set(bucket, Some((sent + renew_deadline, sent + lease_duration)));
            if is_new {
                info!("holding {name}");
                if self.identity.is_pod {
                    tokio::spawn(bucket_service::publish(
                        self.api.clone(),
                        self.namespace.clone(),
                        name,
                        self.identity.ip,
                    ));
                }
            }
        }
    }

    async fn release(&mut self, mut names: Vec<String>) {
        names.retain(|name| self.give_up(name));
        self.announce();
        let is_writing =
            |name: &String| self.bucket(name).is_some_and(|bucket| self.fence.has_writers(bucket));
        let deadline = Instant::now() + DRAIN;
        while names.iter().any(is_writing) && Instant::now() < deadline {
            sleep(Duration::from_millis(5)).await;
        }
        names.retain(|name| !is_writing(name));
        let writes = names.iter().map(|name| self.write(name, "", Duration::from_secs(1), DRAIN * 2));
        for raw in join_all(writes).await.into_iter().flatten() {
            info!("released {}", raw.key().name());
            self.store_if_newer(&raw);
        }
    }

    async fn leave(&mut self) {
        // First, so that no peer leaves a bucket free for this replica.
        if let Some(member) = self.member.as_ref().filter(|&member| self.held.contains_key(member)) {
            let _ = self.api.send(Request::delete(lease::path(&self.namespace, member)), DRAIN).await;
        }
        self.release(self.held_buckets()).await;
    }

    /// Tells the engine who holds what, and clears away the Leases of replicas that crashed.
    fn announce(&mut self) {
        let now = Instant::now();
        let rivals = self.rival_count(now).filter(|_| self.held_buckets().is_empty());
        let buckets = rivals.map_or_else(|| self.buckets.clone(), Buckets::leases);
        let holders = buckets.names().iter().map(|name| self.holder_of(name, now)).collect();
        let directory = Directory { buckets, holders };
        self.directory.send_if_modified(|old| std::mem::replace(old, directory.clone()) != directory);

        let is_dead = |name: &String, lease: &mut Lease| {
            name.starts_with(MEMBER_PREFIX) && lease.free_at <= now && lease.last_holder() != self.holder
        };
        for (name, _) in self.leases.extract_if(is_dead) {
            let (api, request) = (self.api.clone(), Request::delete(lease::path(&self.namespace, &name)));
            tokio::spawn(async move { api.send(request, DRAIN).await.map(drop) });
        }
    }

    fn holder_of(&self, name: &str, now: Instant) -> Holder {
        if self.held.contains_key(name) {
            return Holder::Me;
        }
        let holder =
            self.leases.get(name).and_then(|lease| lease.holder(now)).filter(|&holder| holder != self.holder);
        let Some(ip) = holder.and_then(|holder| holder.split_once('_')?.1.parse::<IpAddr>().ok()) else {
            return Holder::Nobody;
        };
        let service = format!("ws://{name}.{}.svc.{}:8080/", self.namespace, self.domain);
        let service = self.identity.is_pod.then_some(service);
        Holder::Peer([format!("ws://{}/", SocketAddr::new(ip, 8080))].into_iter().chain(service).collect())
    }
}
