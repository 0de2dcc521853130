//! The activator's throughput and latency beside nginx's, its wake-ups and bursts, and its memory.
//!
//! Every pod is the same nginx, which shares the first core with wrk. The proxy under test has the
//! last core and one thread.

mod burst;
mod holding;
mod rig;
mod throughput;
mod tools;

use anyhow::Result;
use bellows_test::{Activator, Bellows, Cluster, Options, shipped};

use self::rig::{NAMESPACE, Rig};
use self::tools::{nginx, pin};
use crate::stage::Trial;

pub(crate) async fn run(trial: &mut Trial<'_>) -> Result<()> {
    trial.progress.show("starting the control plane", 0, 1);
    let cluster = Cluster::start(Options { controller_manager: false }).await?;
    let plane = cluster.plane();
    for crd in ["metrics", "podautoscalers"] {
        plane.install_crds(shipped::read(&format!("config/crds/{crd}.yaml"))?).await?;
    }
    let bellows = Bellows::on(plane).program(trial.program).start().await?;
    let launch = Activator::on(plane, bellows.stats_address()).program(trial.program);
    let activator = launch.arg("--threads=1").start().await?;
    let (server, backend) = nginx(plane.dir(), None).await?;
    pin(&server, 0).await?;
    let rig = Rig { api: plane.namespace(NAMESPACE), cluster, activator, backend };
    holding::wake_ups(&rig, trial).await?;
    throughput::beside_nginx(&rig, trial).await?;
    holding::flood(&rig, trial).await?;
    let launch = Activator::on(rig.cluster.plane(), bellows.stats_address()).program(trial.program);
    throughput::two_threads(&rig, trial, &launch.arg("--threads=2").start().await?).await?;
    burst::measure(&rig, trial).await
}
