//! Measures how long pods take to start, and how far the load grows meanwhile.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::memory::{ASSUMED_STARTUP, Burst, LARGEST_BURST, LONGEST_STARTUP, Learned};
use crate::{Observation, Settings, Time};

/// The measurements under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Meters {
    /// The replicas at the last step, if they were all ready.
    settled: Option<u32>,
    /// When pods were last added to such replicas, and how many were ready then.
    order: Option<(Time, u32)>,
    /// The stable average at the start of the last two half start-ups, and when the later one ends.
    bases: [f32; 2],
    half_ends: Time,
    /// For a new workload, the second from which bursts count. It is the last of all until there is load.
    counts_from: u32,
}

impl Meters {
    /// For a new workload, whose first pods have only just been asked for.
    pub(crate) fn from_nothing() -> Self {
        Self { settled: Some(0), counts_from: u32::MAX, ..Self::default() }
    }

    /// The start-up time to plan with. A first start that is still under way takes at least as long
    /// as it has so far.
    pub(crate) fn startup(&self, now: Time, learned: &Learned) -> Duration {
        let so_far = self.order.map_or(Duration::ZERO, |(since, _)| now.since(since));
        learned.startup().unwrap_or(so_far.clamp(ASSUMED_STARTUP, LONGEST_STARTUP))
    }

    pub(crate) fn observe(
        &mut self,
        now: Time,
        settings: &Settings,
        seen: &Observation,
        learned: &mut Learned,
    ) {
        self.time_startup(now, seen, learned);
        self.size_burst(now, settings, seen, learned);
    }

    /// Times the first pod of a rise. With others on their way already, it could be any of those.
    fn time_startup(&mut self, now: Time, seen: &Observation, learned: &mut Learned) {
        let settled =
            std::mem::replace(&mut self.settled, (seen.ready >= seen.replicas).then_some(seen.replicas));
        if settled.is_some_and(|before| seen.replicas > before.max(seen.ready)) {
            self.order = Some((now, seen.ready));
        }
        let Some((since, ready)) =
            self.order.take_if(|(_, ready)| seen.ready > *ready || seen.replicas <= *ready)
        else {
            return;
        };
        let took = now.since(since);
        if seen.ready > ready && took <= LONGEST_STARTUP {
            // One start, such as one that had to wait for a node, at most doubles the figure.
            let blended = learned
                .startup()
                .map_or(took, |known| ((known * 2 + took) / 3).min(known * 2 + Duration::from_secs(1)));
            learned.startup = Some(blended.as_millis() as u32);
        }
    }

    /// Compares the panic average with the stable one of up to a start-up time ago, which is what
    /// the ready pods were chosen for.
    fn size_burst(&mut self, now: Time, settings: &Settings, seen: &Observation, learned: &mut Learned) {
        // No target helps a workload that is at zero.
        let Some(load) = seen.load.filter(|load| load.stable > 0.0 && !load.poor_coverage && seen.ready > 0)
        else {
            self.bases = [0.0; 2];
            return;
        };
        // The first traffic may be moving over from another revision, which is no burst.
        self.counts_from = self.counts_from.min((now + settings.stable_window).second());
        if now.second() < self.counts_from {
            return;
        }
        // Pods come whole, so there is always room for one pod's worth.
        let base = load.stable.max(settings.total).min(f32::MAX.into()) as f32;
        if self.bases[1] == 0.0 || now >= self.half_ends {
            self.bases = [if self.bases[1] == 0.0 { base } else { self.bases[1] }, base];
            self.half_ends = now + self.startup(now, learned) / 2;
        }
        let factor = (load.panic / f64::from(self.bases[0].min(self.bases[1]).max(f32::MIN_POSITIVE)))
            .clamp(1.0, LARGEST_BURST);
        if learned.burst.is_none_or(|burst| factor > burst.faded(now)) {
            learned.burst = Some(Burst { factor: factor as f32, second: now.second() });
        }
    }
}
