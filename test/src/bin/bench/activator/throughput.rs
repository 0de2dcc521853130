//! The activator's requests a second, latency and CPU under wrk, beside nginx's.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use bellows_test::{Activator, Process, seconds};

use super::rig::{Rig, median};
use super::tools::{HOST, Pace, Run, nginx, pin, wrk};
use crate::figure::{Figure, Unit};
use crate::stage::Trial;

/// The proxies take turns, and each figure is the median of this many.
const ROUNDS: usize = 5;

pub(super) async fn beside_nginx(rig: &Rig, trial: &mut Trial<'_>) -> Result<()> {
    let name = HOST.trim_end_matches(".example");
    rig.create(name).await?;
    rig.mark_ready(name).await?;
    let (dir, time) = (rig.cluster.plane().dir(), turn(trial));
    let (other, other_address) = nginx(dir, Some(rig.backend)).await?;
    let proxies: [(&str, &Process, _); 2] =
        [("activator", &rig.activator, rig.activator.address()), ("nginx", &other, other_address)];
    let mut flat: [Vec<(Run, f64)>; 2] = Default::default();
    for round in 0..ROUNDS {
        trial.progress.show("at full load", round, ROUNDS);
        for ((_, process, address), runs) in proxies.iter().zip(&mut flat) {
            pin(process, last_core()).await?;
            runs.push(at_full_load(rig, process, *address, time).await?);
        }
    }
    let rates = flat.each_ref().map(|runs| median(runs.iter().map(|(run, _)| run.rate)));
    let mut paced: [Vec<Run>; 3] = Default::default();
    for round in 0..ROUNDS {
        trial.progress.show("at half load", round, ROUNDS);
        for (address, runs) in [proxies[0].2, proxies[1].2, rig.backend].into_iter().zip(&mut paced) {
            runs.push(wrk(dir, address, Pace::Rate(rates[1] / 2.0), time).await?);
        }
    }
    let p99 = paced.each_ref().map(|runs| median(runs.iter().map(|run| run.p99)));
    for (index, (proxy, ..)) in proxies.into_iter().enumerate() {
        let (cpu, half) = (flat[index].iter().map(|(_, cpu)| *cpu), paced[index].iter().map(|run| run.rate));
        trial.figures.extend([
            Figure::count(&format!("Requests a second, {proxy}"), rates[index] as usize),
            Figure::new(&format!("CPU for each request, {proxy}"), median(cpu), Unit::Seconds),
            Figure::count(&format!("Requests a second at half load, {proxy}"), median(half) as usize),
            Figure::new(&format!("p99 at half load, {proxy}"), p99[index], Unit::Seconds).charted(),
        ]);
    }
    trial.figures.push(Figure::new("p99 at half load, no proxy", p99[2], Unit::Seconds).charted());
    trial.figures.push(Figure::new(
        "Requests a second, as a share of nginx's",
        rates[0] / rates[1],
        Unit::Share,
    ));
    Ok(())
}

/// Neither activator is kept to a core, so the `other` one's threads share both with wrk and the pod.
pub(super) async fn two_threads(rig: &Rig, trial: &mut Trial<'_>, other: &Activator) -> Result<()> {
    pin(&rig.activator, format!("0-{}", last_core())).await?;
    let mut costs = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        trial.progress.show("with two threads", round, ROUNDS);
        for (activator, costs) in [&rig.activator, other].into_iter().zip(&mut costs) {
            costs.push(at_full_load(rig, activator, activator.address(), turn(trial)).await?.1);
        }
    }
    for (threads, costs) in ["one thread", "two threads"].into_iter().zip(costs) {
        let name = format!("CPU for each request on any core, {threads}");
        trial.figures.push(Figure::new(&name, median(costs), Unit::Seconds));
    }
    Ok(())
}

/// How long a proxy is loaded at a time. wrk drops any fraction of a second.
fn turn(trial: &Trial<'_>) -> Duration {
    (trial.size.measure + seconds(1)) / 4
}

/// Gives one turn's run, and the proxy's CPU seconds for each request.
async fn at_full_load(rig: &Rig, proxy: &Process, address: SocketAddr, time: Duration) -> Result<(Run, f64)> {
    let before = proxy.cpu_seconds()?;
    let run = wrk(rig.cluster.plane().dir(), address, Pace::Flat, time).await?;
    Ok((run, (proxy.cpu_seconds()? - before) / run.requests))
}

fn last_core() -> usize {
    std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1)
}
