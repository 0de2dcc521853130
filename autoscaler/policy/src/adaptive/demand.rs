//! Tells demand from backlog.
//!
//! Requests in flight are those being served and those waiting for a slot. Only the first kind says
//! how many pods the traffic needs. By Little's law that is the arrival rate times the time that one
//! request takes, whether or not the pods keep up.
//!
//! That time comes from the last minute or so. A cold start, or a backlog that contradicts it, throws it
//! into doubt. The demand is then a guess from what this backlog alone has shown, until enough has finished.

use serde::{Deserialize, Serialize};

use crate::{Sample, ScalingMetric, Settings};

/// The service time rests on the last minute, or on this many requests if that is longer.
const REQUESTS_REMEMBERED: f64 = 200.0;
const SECONDS_REMEMBERED: f64 = 60.0;
/// The fewest finished requests that give a service time.
const FEWEST_FINISHED: f64 = 3.0;
/// It is trusted once this many have finished, and this many times those that are running.
const TRUSTED_AFTER: f64 = 20.0;
const TURNOVERS: f64 = 2.0;
/// It is no longer trusted if the requests of a backlog take this many times as long.
const CONTRADICTION: f64 = 3.0;
/// The seconds that a request is taken to last if none has ever shown it.
const ASSUMED_SERVICE_TIME: f64 = 5.0;

/// What pods have done in some stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Work {
    /// The seconds that slots were busy.
    busy: f64,
    /// The requests that came, and those that finished.
    counted: f64,
    finished: f64,
}

impl Work {
    fn plus(self, more: Self, kept: f64) -> Self {
        Self {
            busy: self.busy * kept + more.busy,
            counted: self.counted * kept + more.counted,
            finished: self.finished * kept + more.finished,
        }
    }

    /// The least that the service time can be: as if the `running` requests had just finished.
    fn least_time(self, running: f64) -> f64 {
        self.busy / (self.finished.max(0.0) + running).max(1.0)
    }
}

/// The time since the present or last backlog began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Episode {
    /// No request has waited for longer than this.
    #[serde(rename = "queuedFor")]
    seconds: f64,
    /// The most requests that have waited at once.
    #[serde(rename = "queuePeak")]
    peak: f64,
    #[serde(rename = "queueWork")]
    work: Work,
}

/// One second, taken apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Demand {
    /// The load that there would be if no request had to wait.
    pub(super) load: f64,
    /// The requests that wait for a slot.
    pub(super) backlog: f64,
    /// The requests that came in.
    pub(super) arrivals: f64,
    /// The load as it was measured.
    pub(super) in_flight: f64,
    /// The service time when it was last trusted.
    pub(super) remembered: Option<f64>,
    /// What gives the service time. It fades while that is trusted.
    #[serde(flatten)]
    recent: Work,
    proven: bool,
    #[serde(flatten)]
    episode: Episode,
    /// For this many more seconds, requests that had to wait still swell those in flight.
    delayed_for: f64,
    /// The ready pods' slots in this second and the one before.
    slots: [f64; 2],
    /// Whether a pod has had requests for a whole second since there last was none.
    has_served: bool,
}

impl Demand {
    /// How long one request keeps its slot, in seconds. Unknown where nothing counts requests.
    pub(super) fn service_time(&self) -> Option<f64> {
        let Work { busy, counted, finished } = self.recent;
        (finished >= FEWEST_FINISHED && counted >= FEWEST_FINISHED && busy > 0.0).then(|| busy / finished)
    }

    /// The service time, if it is trusted.
    pub(super) fn proven_time(&self) -> Option<f64> {
        self.service_time().filter(|_| self.proven)
    }

    /// Whether counted requests have had to wait while their length was in doubt.
    pub(super) fn is_guess(&self) -> bool {
        !self.proven && self.episode.work.counted > 0.0
    }

    /// Whether no pod has run one of those yet.
    pub(super) fn is_blind(&self) -> bool {
        self.is_guess() && !self.has_served
    }

    fn running(&self) -> f64 {
        self.in_flight - self.backlog
    }

    /// The service time to buy pods on. For a guess that is the least that it can be.
    pub(super) fn cautious_time(&self) -> Option<f64> {
        match self.is_guess() {
            true if self.is_blind() => Some(self.remembered.unwrap_or(ASSUMED_SERVICE_TIME)),
            true => Some(self.recent.least_time(self.running())),
            false => self.service_time(),
        }
    }

    /// The share of `load` that is certain. While few requests have finished, the running ones inflate it.
    pub(super) fn certain_share(&self) -> f64 {
        let time = self.proven_time().filter(|_| self.recent.finished < REQUESTS_REMEMBERED);
        time.map_or(1.0, |time| self.recent.least_time(self.running()) / time)
    }

    /// Whether requests wait, or some that have waited may still be running.
    pub(super) fn is_delayed(&self) -> bool {
        self.backlog > 0.0 || self.delayed_for > 0.0
    }

    /// The state before `sample`, for a workload that was not watched until then.
    pub(super) fn joining(sample: Sample) -> Self {
        Self { in_flight: sample.concurrency, arrivals: sample.rps, ..Self::default() }
    }

    pub(super) fn after(&self, sample: Sample, ready: u32, settings: &Settings) -> Self {
        let Sample { concurrency: in_flight, rps: arrivals, .. } = sample;
        if settings.metric == ScalingMetric::Rps {
            return Self { load: arrivals, in_flight: arrivals, arrivals, ..Self::default() };
        }
        let slots = match settings.container_concurrency {
            Some(limit) => f64::from(ready) * f64::from(limit),
            None if ready == 0 => 0.0,
            None => u32::MAX.into(),
        };
        let mut next = Self {
            backlog: (in_flight - slots).max(0.0),
            arrivals,
            in_flight,
            delayed_for: (self.delayed_for - 1.0).max(0.0),
            slots: [slots, self.slots[0]],
            ..*self
        };
        let work = self.work_until(&next);
        next.has_served = ready > 0 && (work.busy > 0.0 || self.backlog == 0.0);
        let work = if next.has_served { work } else { Work { counted: arrivals, ..Work::default() } };
        next.episode = self.episode_until(&next, work);
        next.weigh(work);
        next.load = in_flight;
        // Where nothing counts the requests, as with a plain gauge, all load is demand.
        if let Some(time) = next.cautious_time().filter(|_| next.episode.work.counted > 0.0) {
            if next.backlog > 0.0 || (next.is_guess() && arrivals > 0.0) {
                // The last of many requests takes longer than the mean.
                next.delayed_for = 1.0 + time * (in_flight / self.load.max(1.0)).ln_1p().max(1.0);
            }
            if next.is_delayed() {
                next.load = in_flight.min(self.load_without_waiting(&next, time));
            }
        }
        next
    }

    fn work_until(&self, next: &Self) -> Work {
        // A sample may be older than the newest pods, so under a backlog only the slots from before are certain.
        let certain = if self.backlog > 0.0 { self.slots[0].min(self.slots[1]) } else { f64::INFINITY };
        let busy = next.running().midpoint(self.running()).min(certain);
        // Concurrency is a mean over its second, so its growth spans the halves of two seconds.
        let finished = next.arrivals.midpoint(self.arrivals) - (next.in_flight - self.in_flight);
        // Noise can make that negative, but far more than has come can only follow a sample that read low.
        Work { busy, counted: next.arrivals, finished: finished.max(-busy) }
    }

    fn episode_until(&self, next: &Self, work: Work) -> Episode {
        let Episode { seconds, peak, .. } = self.episode;
        // As a long backlog ends, pods go that are still full, and it seems to be back.
        let was_long = self.service_time().is_some_and(|time| seconds > TURNOVERS * time);
        let is_back = next.backlog > 0.0 && self.delayed_for > 0.0 && was_long && next.has_served;
        if self.backlog > 0.0 || is_back || (self.is_guess() && next.is_delayed() && next.in_flight > 0.0) {
            Episode {
                seconds: seconds + 1.0,
                peak: peak.max(next.backlog),
                work: self.episode.work.plus(work, 1.0),
            }
        } else if next.backlog > 0.0 {
            let work = Work { counted: next.arrivals.max(self.arrivals), ..work };
            Episode { seconds: 1.0, peak: next.backlog, work }
        } else if self.proven {
            self.episode
        } else {
            Episode::default()
        }
    }

    /// Adds a second's `work` to the service time, and decides whether that is to be trusted.
    fn weigh(&mut self, work: Work) {
        let fading = (self.arrivals / REQUESTS_REMEMBERED).min(1.0 / SECONDS_REMEMBERED);
        self.recent = self.recent.plus(work, if self.proven { 1.0 - fading } else { 1.0 });
        let least = self.episode.work.least_time(self.running());
        let is_contradicted = self.service_time().is_some_and(|time| least > CONTRADICTION * time);
        if self.backlog > 0.0 && (!self.has_served || is_contradicted) {
            (self.recent, self.proven) = (self.episode.work, false);
        }
        let is_enough = self.recent.finished >= TRUSTED_AFTER.max(TURNOVERS * self.running());
        self.proven = self.service_time().is_some() && (self.proven || is_enough);
        self.remembered = self.proven_time().or(self.remembered);
    }

    /// The load of the second `next`, if each request took `time` and none had waited.
    fn load_without_waiting(&self, next: &Self, time: f64) -> f64 {
        let Episode { seconds, peak, work } = next.episode;
        let settling = approach(self.load, next.arrivals, time, 1.0);
        if next.is_blind() {
            settling
        } else if next.is_guess() {
            let lately = if self.is_blind() { 0.0 } else { settling };
            // Those that wait have come, whether or not they were counted.
            let steady = work.counted.max(next.backlog) / seconds * time;
            // Waiting cannot have added more requests than have waited at once.
            lately.max(steady).max(next.in_flight - peak)
        } else {
            // Growth that no counted arrival explains is taken at face value.
            let unexplained = (next.in_flight - self.in_flight - next.arrivals - self.arrivals).max(0.0);
            // A short wait cannot account for many long requests, whatever the mean suggests.
            (settling + unexplained).max(next.in_flight * (-seconds / time).exp())
        }
    }
}

/// What `load` becomes after `seconds` of arrivals at `rate`, with a slot for every request.
pub(super) fn approach(load: f64, rate: f64, service_time: f64, seconds: f64) -> f64 {
    let settled = rate * service_time;
    settled + (load - settled) * (-seconds / service_time).exp()
}
