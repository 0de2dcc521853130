//! The activator's requests a second, latency and CPU under wrk, beside nginx's.

use std::iter::zip;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use bellows_test::{Activator, Process, seconds};

use super::rig::{Rig, median};
use super::tools::{HOST, Pace, Run, nginx, pin, wrk};
use crate::figure::{Figure, Unit};
use crate::stage::Trial;

/// At half load the proxies take this many turns, and each figure is their median.
const ROUNDS: usize = 5;
/// At full load the turns are shorter and more, so that both proxies meet the same state of a shared machine.
const SHORT_TURN: Duration = seconds(1);

pub(super) async fn beside_nginx(rig: &Rig, trial: &mut Trial<'_>) -> Result<()> {
    let name = HOST.trim_end_matches(".example");
    rig.create(name).await?;
    rig.mark_ready(name).await?;
    let (dir, time) = (rig.cluster.plane().dir(), turn(trial));
    let (other, other_address) = nginx(dir, Some(rig.backend)).await?;
    let proxies: [(&str, &Process, _); 2] =
        [("activator", &rig.activator, rig.activator.address()), ("nginx", &other, other_address)];
    for (_, process, _) in proxies {
        pin(process, last_core()).await?;
    }
    let flat = in_turns(rig, trial, "at full load", proxies.map(|(_, process, at)| (process, at))).await?;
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
        median(zip(&flat[0], &flat[1]).map(|(ours, theirs)| ours.0.rate / theirs.0.rate)),
        Unit::Share,
    ));
    Ok(())
}

/// Neither activator is kept to a core, so the `other` one's threads share both with wrk and the pod.
pub(super) async fn two_threads(rig: &Rig, trial: &mut Trial<'_>, other: &Activator) -> Result<()> {
    pin(&rig.activator, format!("0-{}", last_core())).await?;
    let proxies = [&rig.activator, other].map(|it| (&**it, it.address()));
    let [one, two] = in_turns(rig, trial, "with two threads", proxies).await?;
    for (threads, runs) in [("one thread", &one), ("two threads", &two)] {
        let name = format!("CPU for each request on any core, {threads}");
        trial.figures.push(Figure::new(&name, median(runs.iter().map(|(_, cpu)| *cpu)), Unit::Seconds));
    }
    let share = median(zip(one, two).map(|((_, one), (_, two))| two / one));
    trial.figures.push(Figure::new("That of two threads, as a share of one's", share, Unit::Share));
    Ok(())
}

/// How long a proxy is under half load at a time. wrk drops any fraction of a second.
fn turn(trial: &Trial<'_>) -> Duration {
    ((trial.size.measure + seconds(1)) / 4).max(seconds(1))
}

/// Puts two proxies under full load in turn. Gives each one's runs, with its CPU seconds for each request.
async fn in_turns(
    rig: &Rig,
    trial: &Trial<'_>,
    phase: &'static str,
    proxies: [(&Process, SocketAddr); 2],
) -> Result<[Vec<(Run, f64)>; 2]> {
    let rounds = ROUNDS * turn(trial).as_secs() as usize;
    let mut all: [Vec<_>; 2] = Default::default();
    for round in 0..rounds {
        trial.progress.show(phase, round, rounds);
        for ((proxy, address), runs) in zip(proxies, &mut all) {
            let before = proxy.cpu_seconds()?;
            let run = wrk(rig.cluster.plane().dir(), address, Pace::Flat, SHORT_TURN).await?;
            runs.push((run, (proxy.cpu_seconds()? - before) / run.requests));
        }
    }
    Ok(all)
}

fn last_core() -> usize {
    std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1)
}
