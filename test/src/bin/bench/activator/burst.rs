//! How soon a tenfold burst through the activator raises the replicas, and how far.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bellows_test::{Traffic, Workload, eventually, seconds};
use tokio::time::sleep;

use super::rig::{NAMESPACE, Rig, TIMEOUT, median};
use crate::figure::{Figure, Unit};
use crate::stage::Trial;
use crate::watch::Watch;

const SAMPLES: usize = 11;
/// The requests in flight before the burst, for a pod whose target is 7.
const LOAD: usize = 6;
/// What ten times as many need.
const NEEDED_PODS: i64 = 9;
const REQUEST_MILLIS: [u64; 3] = [20, 200, 1000];

pub(super) async fn measure(rig: &Rig, trial: &mut Trial<'_>) -> Result<()> {
    let (replicas, mut most) = (Watch::replicas(rig.cluster.plane().client()).await?, 0);
    for millis in REQUEST_MILLIS {
        let mut loads = Vec::new();
        for index in 0..trial.size.samples(SAMPLES) {
            let name = format!("burst-{millis}-{index}");
            let traffic = start(rig, &name, Duration::from_millis(millis)).await?;
            loads.push((name, traffic));
        }
        // The panic window has to be full, or the first seconds of a burst would weigh more than they should.
        trial.progress.show("before the bursts", 0, loads.len());
        sleep(seconds(8)).await;
        let mut delays = Vec::new();
        for (name, traffic) in &loads {
            trial.progress.show("bursts", delays.len(), loads.len());
            sleep(Duration::from_millis(fastrand::u64(..1000))).await;
            let (began, key) = (Instant::now(), format!("{NAMESPACE}/{name}"));
            traffic.set_concurrency(10 * LOAD);
            let rise = async || replicas.rise_after(&key, began).context("the replicas are still 1");
            delays.push(eventually("the rise", TIMEOUT, rise).await?.as_secs_f64());
            // Only the last one goes on until its whole panic window has the burst.
            if delays.len() < loads.len() {
                traffic.set_concurrency(0);
            }
        }
        sleep(seconds(8)).await;
        for (name, _) in &loads {
            most = most.max(rig.api.replicas(name).await?);
        }
        let name = format!("Tenfold burst of {millis} ms requests until replicas rise, median");
        trial.figures.push(Figure::new(&name, median(delays), Unit::Seconds).charted());
    }
    trial.figures.push(Figure::count(
        &format!("The most replicas after a burst that needs {NEEDED_PODS}"),
        most as usize,
    ));
    Ok(())
}

async fn start(rig: &Rig, name: &str, request_time: Duration) -> Result<Traffic> {
    let host = format!("{name}.example");
    let workload = Workload::plain(name).sample_app().setting("bellows-hosts", &host).setting("target", "10");
    let workload = workload.replicas(1);
    rig.api.create(workload.pods().next().context("the workload has no pod")?).await?;
    rig.api.create(workload).await?;
    let is_ready = async || {
        rig.activator.gauge("ready_pods", name).await.ok().filter(|&pods| pods > 0.0).context("none")
    };
    eventually("a ready pod", TIMEOUT, is_ready).await?;
    let traffic = Traffic::through(&rig.activator, &host, request_time)?;
    traffic.set_concurrency(LOAD);
    Ok(traffic)
}
