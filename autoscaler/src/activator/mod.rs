//! `bellows activator`: feeds the proxy from the cluster, runs it, and drains it on a signal.
//!
//! Requests are carried on threads of their own, so that no flood of them delays a watch or a report.

mod admin;
mod departure;
mod entry;
mod listeners;
mod options;
mod roster;
mod routes;

use std::{future::ready, time::Duration};

use anyhow::{Context, Result};
use bellows_activator::{Activator, Peer, Workers};
use bellows_controller::{api::Kind, front::Advertised};
use rustls::crypto::CryptoProvider;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tracing::{info, warn};

pub(crate) use self::options::Options;
use self::{
    departure::left_every_slice,
    listeners::Listeners,
    roster::{Peers, Roster},
    routes::{KINDS, Routes},
};
use crate::{
    api_server::{self, ApiServer},
    http::serve,
    logging::LogLevel,
    os::{StopSignals, raise_file_limit},
};

/// How long the start waits for the list of peers. Without one, this replica serves on its own.
const PEERS_WITHIN: Duration = Duration::from_secs(2);

pub(crate) async fn run(options: Options) -> Result<()> {
    LogLevel::start("activator");
    let mut signals = StopSignals::new()?;
    let workers = Workers::start(options.threads()).context("cannot start the threads; lower --threads")?;
    let accepting = workers.first().clone();
    let client = options.connection.client_without_read_timeout().await?;
    // Connections wait in its backlog until the routes are known, rather than get a wrong 404.
    let listener = {
        let _on_worker = accepting.enter();
        options.listen.listen("--listen")?
    };
    let bound = listener.local_addr()?;
    let (me, endpoint) =
        (Peer { address: options.advertised(bound), token: token()? }, options.endpoint(bound));
    let limits = options.limits(raise_file_limit());
    let activator = Activator::new(limits, me);
    activator.set_workers(workers);
    activator.set_memory_budget(options.memory_budget());
    let [synced, listed, has_fronts, is_ready, leaving, closing, closed] =
        [(); 7].map(|()| watch::Sender::new(false));
    if let Some(address) = &options.admin_listen {
        let (activator, is_ready) = (activator.clone(), is_ready.subscribe());
        tokio::spawn(serve(address.listen("--admin-listen")?, None, move |request| {
            ready(admin::answer(request.uri().path(), &activator, *is_ready.borrow()))
        }));
    }

    let namespace = options.system_namespace().unwrap_or_else(|| client.default_namespace().into());
    let server = ApiServer::new(&options.connection, client);
    let roster = Roster::new(server.clone(), namespace.clone(), me);
    let listeners = Listeners::new(activator.clone(), bound.ip(), accepting.clone(), closing.subscribe());
    let followers =
        (Routes::new(activator.clone(), listeners), Peers::new(roster.clone(), activator.clone()));
    let flags = [&synced, &listed, &has_fronts].map(Clone::clone);
    tokio::spawn(follow(server.clone(), (options.namespace(), namespace), followers, flags));
    tokio::select! {
        _ = async {
            until(&synced).await;
            timeout(PEERS_WITHIN, until(&listed)).await
        } => {}
        () = signals.next() => return Ok(()),
    }
    let (proxy, stop) = (activator.clone(), until(&closing));
    let serving = accepting.spawn(async move { proxy.serve(listener, stop).await });
    let endpoint_ip = endpoint.as_ref().map(Advertised::ip);
    let attending = tokio::spawn(roster.attend(endpoint, listed.subscribe(), leaving.subscribe()));
    is_ready.send_replace(true);
    info!(address = %me.address, max_connections = limits.connections as u64, "the activator has started");

    let life = async {
        signals.next().await;
        info!("draining");
        is_ready.send_replace(false);
        activator.fail_health_checks();
        leaving.send_replace(true);
        let drain = async {
            // Peers pass requests here for as long as they see the Lease.
            let _ = attending.await;
            activator.drain();
            if let Some(ip) = endpoint_ip.filter(|_| *has_fronts.borrow()) {
                left_every_slice(server, options.namespace().as_deref(), ip).await;
            }
            sleep(options.drain_delay).await;
            closing.send_replace(true);
            serving.await
        };
        tokio::select! {
            _ = drain => info!("drained"),
            () = signals.next() => warn!("stopping at once, on a second signal"),
            () = sleep(options.drain_delay + options.drain_timeout) => warn!("ending the requests that are still open"),
        }
        closed.send_replace(true);
    };
    // Only part of the token, which is a secret among the replicas.
    let name = format!("{}/{:04x}", me.address, me.token as u16);
    tokio::join!(life, activator.report(&options.autoscaler, &name, until(&closed)));
    Ok(())
}

/// Follows the cluster for ever. The flags say whether the routes are known, whether the Leases are too, and
/// whether any front port is open.
async fn follow(
    server: ApiServer,
    (namespace, system_namespace): (Option<String>, String),
    (mut routes, mut peers): (Routes, Peers),
    flags: [watch::Sender<bool>; 3],
) {
    let mut kinds = Vec::from(KINDS.map(|kind| (kind, namespace.as_deref())));
    kinds.push((Kind::Lease, Some(&system_namespace)));
    api_server::follow(server, &kinds, |changes| {
        for (kind, change) in changes {
            (kind == Kind::Lease).then(|| peers.take(&change));
            routes.take(kind, change);
        }
        if routes.has_listed(&KINDS) {
            routes.publish();
            for (flag, value) in
                flags.iter().zip([true, routes.has_listed(&[Kind::Lease]), routes.has_front_ports()])
            {
                flag.send_if_modified(|flag| std::mem::replace(flag, value) != value);
            }
        }
    })
    .await;
}

fn until(flag: &watch::Sender<bool>) -> impl Future<Output = ()> + use<> {
    let mut flag = flag.subscribe();
    async move { drop(flag.wait_for(|&is_set| is_set).await) }
}

fn token() -> Result<u64> {
    let (provider, mut bytes) =
        (CryptoProvider::get_default().context("no TLS provider is installed")?, [0; 8]);
    provider.secure_random.fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(u64::from_le_bytes(bytes))
}
