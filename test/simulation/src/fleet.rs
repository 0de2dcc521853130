//! A cluster of many revisions, to measure how the controller's cost grows with them.

use std::time::{Duration, Instant};

use crate::{
    api::Resource,
    fault::{Fault, Victim},
    time::{Millis, SECOND, seconds},
    workload::Workload,
    world::{Setup, World},
};

/// How long nothing but a Lease has to be written for the cluster to be at rest. A first panic ends sooner.
const QUIET: Millis = 90 * SECOND;
const MEASURED: Millis = 60 * SECOND;
/// The requests in flight on a busy revision, for which two pods are right.
const LOAD: f64 = 100.0;

/// What a fleet has cost.
#[derive(Debug)]
#[non_exhaustive]
pub struct FleetCost {
    /// The real time that a simulated second at rest takes, with the model's scrapes and reports.
    pub each_second: Duration,
    /// The heap of the replica that owns every workload.
    pub heap_bytes: usize,
    /// The simulated seconds from that replica's crash until another scrapes every busy revision and has woken
    /// a sleeping one.
    pub failover_seconds: f64,
    /// The real time that the failover takes, during which the simulated clock stands still.
    pub failover_work: Duration,
}

/// Runs so many `revisions`, of which `busy` have two pods and the others sleep. `heap` gives the bytes
/// that the process has allocated.
pub fn measure_fleet(revisions: usize, busy: usize, heap: impl Fn() -> usize) -> Result<FleetCost, String> {
    let mut world = World::new(&Setup { replicas: 2, page_size: 10_000, ..Setup::default() });
    // Nothing is deleted here, and each look for garbage takes all objects.
    world.is_collection_due = true;
    world.configure("config-autoscaler", &[("allow-zero-initial-scale", "true"), ("initial-scale", "0")]);
    for index in 0..revisions {
        let revision = Workload::revision(format!("app{index:06}").leak());
        world.create(if index < busy {
            revision.replicas(2).load(LOAD)
        } else {
            revision.replicas(0).activators(0)
        });
    }
    world.create(Workload::revision("sleeper").replicas(0));
    let sleeper = world.app("sleeper");

    let written = |world: &World| {
        let changes = world.server.changes_after(0);
        changes.iter().rposition(|change| change.object.id.resource != Resource::Lease)
    };
    let mut before = None;
    while before != written(&world) {
        before = written(&world);
        pass(&mut world, QUIET);
    }
    let each_second = pass(&mut world, MEASURED) / (MEASURED / SECOND) as u32;
    let wrong = |world: &World| {
        let is_wrong =
            |&app: &usize| world.apps[app].replicas(&world.server) != Some(if app < busy { 2 } else { 0 });
        (0..revisions).find(is_wrong).map_or(Ok(()), |app| Err(format!("revision {app} has the wrong count")))
    };
    wrong(&world)?;

    let (owner, with_owner, crashed) =
        (world.owner(sleeper).ok_or("nobody has the Lease")?, heap(), world.env.now);
    world.inject(Fault::Crash, Victim::Replica(owner), QUIET);
    let heap_bytes = with_owner.saturating_sub(heap());
    world.request(sleeper, 0, SECOND);
    let has_taken_over = |world: &World| {
        world.apps[sleeper].replicas(&world.server) > Some(0)
            && world.process(1 - owner).is_some_and(|heir| heir.scraped_targets() >= busy)
    };
    let mut failover_work = Duration::ZERO;
    while !has_taken_over(&world) {
        failover_work += pass(&mut world, 10);
        if world.env.now > crashed + QUIET {
            let scraped = world.process(1 - owner).map_or(0, |heir| heir.scraped_targets());
            let replicas = world.apps[sleeper].replicas(&world.server).unwrap_or_default();
            return Err(format!(
                "{scraped} revisions are scraped, and the woken one has {replicas} replicas"
            ));
        }
    }
    let failover_seconds = seconds(world.env.now - crashed);
    pass(&mut world, QUIET);
    wrong(&world).map(|()| FleetCost { each_second, heap_bytes, failover_seconds, failover_work })
}

/// Lets `time` pass, and returns how long that really took.
fn pass(world: &mut World, time: Millis) -> Duration {
    let (limit, start) = (world.env.now + time, Instant::now());
    while world.step(limit) {
        world.env.facts.clear();
    }
    start.elapsed()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fleet_keeps_its_counts_through_a_failover_of_under_15_seconds() {
        let cost = super::measure_fleet(300, 260, || 0).unwrap();
        assert!(cost.failover_seconds < 15.0, "{cost:?}");
    }
}
