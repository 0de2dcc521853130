//! How this replica comes by its workloads: by Leases, by its place in a StatefulSet, or, in a
//! shadow run, by taking them all.

use anyhow::{Context, Result};
use kube::Client;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinHandle,
};

use super::{
    Options, knative,
    options::{cluster_domain, variable},
    startup::Startup,
};
use crate::{
    cluster::{self, Kind},
    shard::{Buckets, Directory, Elector, Fence, Holder},
    write::Api,
};

/// The elector, where there is one.
#[derive(Default)]
pub(super) struct Membership(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Membership {
    pub(super) fn join(
        &mut self,
        client: &Client,
        options: &Options,
        startup: &Startup,
        directory: watch::Sender<Directory>,
        synced: watch::Receiver<bool>,
    ) -> Result<Fence> {
        let fixed = if options.shadow { Some(Directory::all(Holder::Me)) } else { stateful_set(startup)? };
        if let Some(fixed) = fixed {
            directory.send_replace(fixed);
            return Ok(Fence::none());
        }
        let namespace = startup.system_namespace.clone();
        // In Knative's own namespace the two share the Leases, which is what makes the swap safe.
        let may_act = match options.knative_namespace.clone().filter(|knative| *knative != namespace) {
            Some(knative) => knative::unless_running(client.clone(), knative, synced),
            None => synced,
        };
        let (changes, changed) = mpsc::channel(256);
        tokio::spawn(cluster::watch(client.clone(), Kind::Lease, Some(namespace.clone()), changes));
        let api = Api::new(client.clone());
        let elector =
            Elector::new(api, namespace, cluster_domain(), options.identity(), startup.election, directory);
        let (fence, (stop, stopped)) = (elector.fence(), oneshot::channel());
        self.0 = Some((stop, tokio::spawn(elector.run(changed, may_act, stopped))));
        Ok(fence)
    }

    /// Releases the Leases.
    pub(super) async fn leave(self) {
        if let Some((stop, elector)) = self.0 {
            drop(stop);
            let _ = elector.await;
        }
    }
}

/// In Knative's StatefulSet mode pod `i` owns bucket `i`, and the buckets are named by the pods' URLs.
fn stateful_set(startup: &Startup) -> Result<Option<Directory>> {
    let Some((pod, service)) = variable("STATEFUL_CONTROLLER_ORDINAL").zip(variable("STATEFUL_SERVICE_NAME"))
    else {
        return Ok(None);
    };
    let count = startup.election.buckets;
    let parts = pod
        .rsplit_once('-')
        .and_then(|(set, ordinal)| Some((set, ordinal.parse().ok().filter(|&it| it < count)?)));
    let (set, ordinal): (_, usize) = parts.with_context(|| {
        format!("STATEFUL_CONTROLLER_ORDINAL is {pod:?}: it must end in a number below {count}")
    })?;
    let protocol = variable("STATEFUL_SERVICE_PROTOCOL").unwrap_or_else(|| "http".into());
    let port = variable("STATEFUL_SERVICE_PORT").unwrap_or_else(|| "80".into());
    let (namespace, domain) = (&startup.system_namespace, cluster_domain());
    let address = |index| format!("{set}-{index}.{service}.{namespace}.svc.{domain}:{port}");
    let holder = |index| {
        if index == ordinal { Holder::Me } else { Holder::Peer([format!("ws://{}/", address(index))].into()) }
    };
    Ok(Some(Directory {
        buckets: Buckets::named((0..count).map(|index| format!("{protocol}://{}", address(index)))),
        holders: (0..count).map(holder).collect(),
    }))
}
