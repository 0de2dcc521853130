//! The Leases by which the activator's replicas find each other.
//!
//! A peer is given up when this replica has seen several of its own renewals and none of the
//! peer's. So clocks play no part, and while the API server is down the peers stay as they are.

use std::{collections::HashMap, time::Duration};

use bellows_activator::{Activator, Peer};
use chrono::{SecondsFormat, Utc};
use kube::Client;
use serde_json::json;
use tokio::{
    sync::{mpsc, watch},
    time::sleep,
};
use tracing::warn;

use crate::{
    cluster::{self, Change, Kind, LeaseSpec, Raw},
    write::{Api, Request},
};

const PREFIX: &str = "bellows-activator-";
const RENEW_EVERY: Duration = Duration::from_secs(5);
const MAX_MISSED: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct Roster {
    client: Client,
    namespace: String,
    me: Peer,
}

impl Roster {
    pub(super) fn new(client: Client, namespace: String, me: Peer) -> Self {
        Self { client, namespace, me }
    }

    fn name(&self) -> String {
        format!("{PREFIX}{:016x}", self.me.token)
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", Kind::Lease.collection(&self.namespace))
    }

    async fn remove(&self, name: &str) {
        let _ = Api::new(self.client.clone()).send(Request::delete(self.path(name)), PATIENCE).await;
    }

    /// Keeps this replica's Lease until `stop`, and then deletes it.
    pub(super) async fn attend(self, mut stop: watch::Receiver<bool>) {
        let (api, name, mut reported) = (Api::new(self.client.clone()), self.name(), None);
        while !*stop.borrow() {
            let lease = json!({
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": name},
                "spec": {
                    "holderIdentity": self.me.address,
                    "leaseDurationSeconds": (RENEW_EVERY * MAX_MISSED).as_secs(),
                    "renewTime": Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true),
                },
            });
            let error = api.send(Request::apply(self.path(&name), lease), PATIENCE).await.err();
            let before = std::mem::replace(&mut reported, error.as_ref().map(|error| error.code));
            if let Some(error) = error.filter(|_| before != reported) {
                warn!(
                    "cannot write a Lease in {}, so containerConcurrency may not be shared: {error}",
                    self.namespace
                );
            }
            tokio::select! {
                () = sleep(RENEW_EVERY) => {}
                Ok(()) = stop.changed() => {}
            }
        }
        self.remove(&name).await;
    }

    /// Tells `activator` of its peers for ever, and `listed` once it has done so.
    pub(super) async fn follow(self, activator: Activator, listed: watch::Sender<bool>) {
        let (sink, mut changes) = mpsc::channel(64);
        tokio::spawn(cluster::watch(self.client.clone(), Kind::Lease, Some(self.namespace.clone()), sink));
        // By the Lease's name, each with the renewals that it has missed.
        let mut peers = HashMap::<String, (Peer, u32)>::new();
        while let Some((_, change)) = changes.recv().await {
            match change {
                Change::Listed(key, raw) | Change::Applied(key, raw) => match peer(key.name(), &raw) {
                    Some(peer) if peer == self.me => peers.values_mut().for_each(|(_, missed)| *missed += 1),
                    Some(peer) => drop(peers.insert(key.name().into(), (peer, 0))),
                    None => continue,
                },
                Change::Deleted(key) => drop(peers.remove(key.name())),
                Change::Synced => drop(listed.send_replace(true)),
                Change::Broken(_) => continue,
            }
            // One with this replica's address is from before its container restarted.
            let is_gone = |_: &String, (peer, missed): &mut (Peer, u32)| {
                *missed > MAX_MISSED || peer.address == self.me.address
            };
            for (name, _) in peers.extract_if(is_gone) {
                let roster = self.clone();
                tokio::spawn(async move { roster.remove(&name).await });
            }
            activator.set_peers(peers.values().map(|&(peer, _)| peer).collect());
        }
    }
}

fn peer(name: &str, raw: &Raw) -> Option<Peer> {
    let token = u64::from_str_radix(name.strip_prefix(PREFIX)?, 16).ok()?;
    Some(Peer { address: raw.spec.parse::<LeaseSpec>().holder_identity.parse().ok()?, token })
}
