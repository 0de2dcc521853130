//! What the elector learns from the Leases, and what it tells the rest of the process.

use std::net::{IpAddr, SocketAddr};

use tokio::time::Instant;
use tracing::warn;

use super::{DRAIN, Elector, MEMBER_PREFIX, member_prefix};
use crate::{
    cluster::{Change, Raw},
    shard::{
        Buckets, Directory, Holder,
        balance::Shares,
        lease::{self, Lease},
    },
    write::Request,
};

impl Elector {
    /// Returns whether the list is complete.
    pub(super) fn observe(&mut self, change: Change) -> bool {
        match change {
            Change::Listed(_, raw) => self.store(&raw),
            Change::Applied(key, raw) => {
                self.store_if_newer(&raw);
                if let Some(tenure) = self.held.get_mut(key.name()) {
                    let seen = raw.version();
                    tenure.unconfirmed.take_if(|written| seen.uid == written.uid && !seen.precedes(written));
                    tenure.is_established |= tenure.unconfirmed.is_none();
                }
            }
            Change::Deleted(key) => {
                self.leases.remove(key.name());
                self.give_up(key.name());
            }
            Change::Synced => return true,
            Change::Broken(_) => {}
        }
        false
    }

    pub(super) fn store_if_newer(&mut self, raw: &Raw) {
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

    /// The size of another set of buckets that is in use, as while the count is being changed.
    /// Acting beside its holders would make two writers.
    pub(super) fn rival_count(&self, now: Instant) -> Option<usize> {
        let held = self.leases.iter().filter(|(_, lease)| lease.holder(now).is_some());
        held.filter_map(|(name, _)| Buckets::count_in(name))
            .filter(|&count| count != self.election.buckets)
            .min()
    }

    pub(super) fn shares(&self, now: Instant) -> Shares {
        let holders: Vec<_> =
            self.buckets.names().iter().filter_map(|name| self.leases.get(name)?.holder(now)).collect();
        let prefix = member_prefix(self.election.buckets);
        let members = self.leases.iter().filter(|(name, _)| name.starts_with(&prefix));
        let others =
            members.filter_map(|(_, lease)| lease.holder(now)).filter(|&holder| holder != self.holder);
        let others = others.map(|other| holders.iter().filter(|&&holder| holder == other).count());
        Shares { mine: self.held_buckets().len(), others: others.collect() }
    }

    /// The buckets that may be taken, and since when. One under this replica's own name is left
    /// from before its container restarted.
    pub(super) fn free(&self, now: Instant) -> Vec<(String, Instant)> {
        let eligible = self.eligible.unwrap_or(now);
        let unheld = self.buckets.names().iter().filter(|name| !self.held.contains_key(*name));
        let free = unheld.filter_map(|name| match self.leases.get(name) {
            Some(lease) if lease.free_at <= now => Some((name.clone(), lease.free_at.max(eligible))),
            Some(lease) if lease.last_holder() != self.holder => None,
            _ => Some((name.clone(), eligible)),
        });
        free.collect()
    }

    /// Sets the fence, tells the engine who holds what, and clears away the Leases of replicas that crashed.
    pub(super) fn announce(&mut self) {
        let now = Instant::now();
        let rivals = self.rival_count(now);
        for (bucket, name) in self.buckets.names().iter().enumerate() {
            let tenure = self.held.get(name).filter(|it| rivals.is_none() && it.unconfirmed.is_none());
            self.fence.set(bucket, tenure.map(|tenure| tenure.term));
        }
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
        if self.held.get(name).is_some_and(|tenure| tenure.is_established) {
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
