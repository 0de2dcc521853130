//! `bellows activator`, end to end: real requests, through the real binary, to the sample app.

mod cycles;
mod front;
mod holding;
mod interim;
mod limits;
mod memory;
mod protocols;
mod resending;
mod restarts;
mod routing;
mod scripted;
mod threads;
mod zero;

use std::{net::SocketAddr, time::Duration};

use anyhow::{Result, ensure};
use bellows_test::{Activator, Bellows, Namespace, Sandbox, Workload, eventually, eventually_eq};
use tokio::task::JoinHandle;

/// Far more than anything takes, so that a loaded machine fails no test.
const TIMEOUT: Duration = Duration::from_secs(90);

/// The sample app at the host `<name>.example`, with the shortest window.
fn app(name: &str) -> Workload {
    Workload::plain(name)
        .sample_app()
        .setting("bellows-hosts", &host(name))
        .setting("window", "6s")
        .setting("max-scale", "1")
}

fn host(name: &str) -> String {
    format!("{name}.example")
}

/// Where no autoscaler listens.
fn nobody() -> Result<SocketAddr> {
    Ok((bellows_test::unique_address()?, 8080).into())
}

/// An activator with these flags and no autoscaler, so that the test alone decides on the pods.
async fn alone(sandbox: &Sandbox, flags: &[&str]) -> Result<Activator> {
    flags.iter().fold(sandbox.activator_for(nobody()?), |launch, flag| launch.arg(flag)).start().await
}

async fn with_autoscaler() -> Result<(Sandbox, Bellows, Activator)> {
    let sandbox = Sandbox::new().await?;
    let bellows = sandbox.bellows().start().await?;
    let activator = sandbox.activator(&bellows).start().await?;
    Ok((sandbox, bellows, activator))
}

async fn shows(activator: &Activator, gauge: &str, workload: &str, value: u32) -> Result<()> {
    eventually_eq(gauge, TIMEOUT, f64::from(value), async || activator.gauge(gauge, workload).await).await
}

/// Creates `workload`, and waits until the activator routes to this many pods of it.
async fn create(sandbox: &Sandbox, activator: &Activator, workload: Workload, pods: u32) -> Result<()> {
    let workload = workload.replicas(pods);
    sandbox.create(&workload).await?;
    shows(activator, "ready_pods", workload.name(), pods).await
}

async fn reaches(namespace: &Namespace, deployment: &str, replicas: i64) -> Result<()> {
    eventually_eq("the replicas", TIMEOUT, replicas, async || namespace.replicas(deployment).await).await
}

async fn knows_peers(activator: &Activator, count: u32) -> Result<()> {
    eventually("the peers", TIMEOUT, async || {
        ensure!(activator.metrics().await?.value("bellows_activator_peers", &[])? == f64::from(count));
        Ok(())
    })
    .await
}

/// What the sample app said of a request.
#[derive(Clone, Copy, Debug)]
struct Served {
    pod: u64,
    /// The requests on its pod when it began, itself included.
    in_flight: u64,
    /// Its place among all that its pod has begun, from 1.
    number: u64,
}

/// Starts a request that takes `millis` on a pod, and fails on any answer but the app's.
fn sleep_on(activator: &Activator, workload: &str, millis: u64) -> JoinHandle<Result<Served>> {
    let request = activator.get(&host(workload), &format!("/sleep?ms={millis}"));
    tokio::spawn(async move {
        let response = request.timeout(TIMEOUT + Duration::from_millis(millis)).send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.text().await?;
        ensure!(status == 200 && body.starts_with("Slept"), "{status}: {body}");
        let number = |name| anyhow::Ok(headers[name].to_str()?.parse()?);
        Ok(Served { pod: number("pod")?, in_flight: number("in-flight")?, number: number("number")? })
    })
}

async fn all(requests: impl IntoIterator<Item = JoinHandle<Result<Served>>>) -> Result<Vec<Served>> {
    futures::future::try_join_all(requests).await?.into_iter().collect()
}

/// The status and the body of a GET.
async fn answer(activator: &Activator, host: &str, path: &str) -> Result<(u16, String)> {
    let response = activator.get(host, path).timeout(TIMEOUT).send().await?;
    Ok((response.status().as_u16(), response.text().await?))
}
