//! What the adaptive policy remembers, and how each second is added to it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    crowding::Crowding,
    demand::Demand,
    parameters::{BACKLOG_FACTOR, FIRST_START_PODS, Parameters},
    reserve::Reserve,
    rises::Rises,
    trend::Trend,
};
use crate::{Learned, Observation, Sample, ScalingMetric, Settings, Time, decision::pods, delay::Delay};

/// A silence is followed second by second for this long, and the rest is taken in at once.
const SETTLING_SECONDS: u32 = 60;

/// What the adaptive policy remembers of one workload: a few kilobytes at most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Adaptive {
    /// The metric and one pod's capacity, in which all this is measured. `None` before it begins.
    pub(super) unit: Option<(ScalingMetric, f64)>,
    /// The newest second, which may still be filling, and the pods that were ready in it.
    open: Option<(Sample, u32)>,
    /// The first second that has not been added to what follows.
    next: u32,
    /// The seconds on end without any load, up to [`SETTLING_SECONDS`].
    quiet: u32,
    demand: Demand,
    trend: Trend,
    pub(super) reserve: Reserve,
    pub(super) crowding: Crowding,
    pub(super) rises: Rises,
    /// The pods that are there for load that was expected.
    expected: u32,
    /// The most pods that are bought before one has run a request, since a remembered service time may be stale.
    pub(super) blind_pods: u32,
    /// The last second that a backlog may have swollen.
    delayed: u32,
    /// The pods for the lasting load at the last decision, and at those before it.
    pub(super) lasting: u32,
    pub(super) recent: Delay,
}

impl Adaptive {
    /// Takes in the seconds that have ended since the last call. A rollout may be holding `inherited` pods.
    pub(crate) fn observe(
        &mut self,
        now: Time,
        settings: &Settings,
        seen: &Observation,
        startup: Duration,
        inherited: u32,
        learned: &mut Learned,
    ) {
        let sample =
            seen.sample.map(|it| Sample { concurrency: it.concurrency.max(0.0), rps: it.rps.max(0.0), ..it });
        let parameters = Parameters::new(settings, startup);
        let unit = Some((settings.metric, settings.total));
        if self.unit != unit {
            *self = Self {
                next: sample.map_or(now.second(), |sample| sample.second),
                blind_pods: FIRST_START_PODS,
                ..Self::default()
            };
            match seen.load.zip(sample) {
                _ if seen.ready == 0 => {}
                Some((load, sample)) => {
                    self.demand = Demand::joining(sample);
                    self.trend = Trend::at(load.stable.max(0.0), sample.rps);
                    self.lasting = pods(load.stable / settings.target());
                    (self.reserve, self.rises) = (Reserve::joining(seen.ready), Rises::joining(self.lasting));
                    self.recent.record(now, self.lasting.min(seen.ready), parameters.gap());
                }
                // Pods that are serving already have a load to carry on from.
                None => return,
            }
            self.unit = unit;
            self.demand.remembered = learned.service_time();
            learned.fit(settings);
            self.reserve.remember(learned.reserve(), &parameters);
        }
        if seen.ready == 0 {
            let most = self.demand.remembered.map_or(0.0, |_| learned.most_pods() * BACKLOG_FACTOR);
            self.blind_pods = pods(most).max(FIRST_START_PODS);
        }
        self.expected = learned.due(now, settings).map_or(0, |it| it.pods).max(inherited).min(seen.ready);

        let sample = sample.filter(|sample| sample.second >= self.next);
        // Where pods are scraped, a second without a sample is unknown. Elsewhere it had no load.
        let is_silent = !seen.scraped || seen.ready == 0;
        let ended = match sample {
            Some(sample) => sample.second,
            None if is_silent => now.second().saturating_sub(1),
            None => self.next,
        };
        if let Some((open, ready)) = self.open.take_if(|(open, _)| open.second < ended) {
            self.next = open.second;
            self.add(open, ready, settings, &parameters);
        }
        if is_silent || self.demand.load == 0.0 {
            while self.next < ended && self.quiet < SETTLING_SECONDS {
                self.add(Sample::default(), seen.ready, settings, &parameters);
            }
            if self.next < ended {
                self.rest(ended - self.next, &parameters);
            }
        }
        self.next = self.next.max(ended);
        if let Some(sample) = sample {
            self.open = Some((sample, self.open.map_or(seen.ready, |(_, ready)| ready)));
        }
        self.demand.proven_time().into_iter().for_each(|time| learned.note_service_time(time));
    }

    /// Whether the stable window may hold requests that had to wait.
    pub(crate) fn has_seen_backlog(&self, now: Time, settings: &Settings) -> bool {
        now <= Time::from_second(self.delayed) + settings.stable_window
    }

    fn add(&mut self, sample: Sample, ready: u32, settings: &Settings, parameters: &Parameters) {
        let is_quiet = sample.concurrency == 0.0 && sample.rps == 0.0;
        if is_quiet && self.quiet >= SETTLING_SECONDS {
            return self.rest(1, parameters);
        }
        self.quiet = if is_quiet { self.quiet + 1 } else { 0 };
        self.demand = self.demand.after(sample, ready, settings);
        self.trend = self.trend.after(&self.demand, parameters.window);
        if settings.metric == ScalingMetric::Concurrency {
            self.crowding.add(sample, ready);
        }
        self.rises.count(sample.rps);
        if self.demand.is_delayed() {
            self.delayed = self.next;
        }
        let mut explained = self.crowding.explained(self.demand);
        if explained.is_blind() {
            explained.load = explained.load.min(f64::from(self.blind_pods) * settings.target());
        }
        // In a first start there is no telling what more pods would have saved, unless one is plainly enough.
        if !explained.is_guess()
            || explained.remembered.is_some()
            || explained.in_flight <= parameters.slots.max(2.0)
        {
            let following = self.recent.highest(Time::from_second(self.next), parameters.gap());
            self.reserve.add(&explained, following.map_or(0, |(count, _)| count), self.expected, parameters);
        }
        self.next = self.next.saturating_add(1);
    }

    fn rest(&mut self, seconds: u32, parameters: &Parameters) {
        self.trend = Trend::at(0.0, 0.0);
        self.reserve.rest(seconds, parameters);
        self.crowding.rest();
        self.next = self.next.saturating_add(seconds);
    }

    /// The demand and its trend. The open second reads low while it fills, so it counts only if it
    /// shows a rise.
    pub(super) fn present(&self, settings: &Settings, parameters: &Parameters) -> (Demand, Trend) {
        let open = self.open.map(|(sample, ready)| self.demand.after(sample, ready, settings));
        let rising = open.filter(|open| open.load > self.demand.load);
        rising.map_or((self.demand, self.trend), |open| (open, self.trend.after(&open, parameters.window)))
    }
}
