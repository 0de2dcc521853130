//! What every count that is sent has to respect: the bounds, and a constant load.
//!
//! A replica is judged by the settings in the last PodAutoscaler that it was shown.
//!
//! A count is *lowered* if it is below both the replicas and the last count that a controller wrote. So a
//! rise that has yet to reach the load is no fall, even if someone else has set more replicas meanwhile.
//! Two falls are not held against a replica:
//!
//! - Only activators can tell of the load, and one of them is a [stranger](Strangers) to the replica.
//! - A hosted workload with a signal has lately had no pod. Its load is then truly lower, since a request
//!   that is held counts as 1 and not as what it would add to the signal.

use std::rc::Rc;

use super::{
    expected::Expected,
    strangers::{MEMORY, Strangers},
    violation::{Invariant, Verdict},
};
use crate::{fact::Shown, time::Millis, workload::Front, world::World};

/// Requests that move between activators and pods may count on both for a moment, but no more than that.
const MOST_OVERCOUNTED: f64 = 2.0;

#[derive(Debug, Default)]
pub(super) struct Counts {
    pub(super) strangers: Strangers,
    /// The last count from a controller that has landed.
    written: Option<u32>,
    /// The most replicas that someone else has set. A new owner keeps what it finds for a while.
    most_edited: u32,
    /// When the workload last had no ready pod.
    podless: Option<Millis>,
    most_pods: usize,
    /// The largest factor by which the ready pods have shrunk. A replica that has not heard of that takes the
    /// load on those that are left for the load on each.
    shrinkage: f64,
}

impl Counts {
    pub(super) fn landed(&mut self, count: u32) {
        self.written = Some(count);
    }

    pub(super) fn edited(&mut self, count: u32) {
        self.most_edited = self.most_edited.max(count);
    }

    pub(super) fn follow(&mut self, world: &World, app: usize) {
        if world.apps[app].traffic.constant == 0.0 {
            return;
        }
        let ready = world.apps[app].pods.ready().count();
        self.podless = (ready == 0).then_some(world.env.now).or(self.podless);
        self.most_pods = self.most_pods.max(ready);
        self.shrinkage = self.shrinkage.max(self.most_pods as f64 / ready.max(1) as f64);
        self.strangers.follow(world, app);
    }

    pub(super) fn check(
        &self,
        world: &World,
        app: usize,
        replica: usize,
        count: u32,
        shown: &Shown,
    ) -> Verdict {
        let app = &world.apps[app];
        let (name, front, load) = (app.workload.name, app.workload.front, app.traffic.constant);
        let shown = shown.get(name).map(Rc::as_ref);
        let Some((expected, replicas)) = shown.map(Expected::of).zip(app.replicas(&world.server)) else {
            return Ok(());
        };
        let sent =
            |what: String| format!("replica {replica} scaled {name} from {replicas} to {count}, {what}");
        Invariant::BoundsHold.require((expected.min..=expected.max).contains(&count), || {
            sent(format!("outside {} to {}", expected.min, expected.max))
        })?;
        if load == 0.0 {
            return Ok(());
        }

        let was_podless = self.podless.is_some_and(|at| world.env.now <= at + MEMORY);
        let rests_on_activators = was_podless || !expected.is_scraped(front);
        let is_excused = (rests_on_activators && self.strangers.has_one(world.env.now, replica))
            || (was_podless && expected.has_signal && front == Front::Bellows);
        let (needed, standing) = (expected.pods(load), self.written.unwrap_or(app.workload.replicas));
        let needs = || sent(format!("although its load needs {needed}"));
        Invariant::NoFallBelowTheLoad
            .require(is_excused || count >= needed.min(replicas).min(standing), needs)?;

        let ceiling = expected.pods(load * MOST_OVERCOUNTED * self.shrinkage.max(1.0));
        let found = replicas.max(standing).max(app.workload.replicas).max(self.most_edited);
        Invariant::NoRiseFarAboveTheLoad.require(count <= ceiling.max(found), needs)
    }
}
