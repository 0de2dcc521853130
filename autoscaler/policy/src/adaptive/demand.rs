//! Tells demand from backlog.
//!
//! Requests in flight are those being served and those waiting for a slot. Only the first kind says
//! how many pods the traffic needs. By Little's law that is the arrival rate times the time that one
//! request takes, whether or not the pods keep up.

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
/// The seconds that a request is taken to last until a pod has run one.
const ASSUMED_SERVICE_TIME: f64 = 5.0;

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
    /// Fading sums of the seconds that slots were busy, and of the requests that came and finished.
    busy: f64,
    counted: f64,
    finished: f64,
    /// For this many more seconds, requests that had to wait still swell those in flight.
    delayed_for: f64,
    /// How long the present or last backlog has lasted, which no request has waited longer than.
    queued_for: f64,
    /// The requests that have come in that time.
    queued: f64,
    /// The ready pods' slots in this second and the one before.
    slots: [f64; 2],
    /// Whether a pod has had requests for a whole second since there last was none.
    has_served: bool,
    /// Whether enough requests have finished for the service time to be trusted.
    proven: bool,
}

impl Demand {
    /// How long one request keeps its slot, in seconds. Unknown where nothing counts requests.
    pub(super) fn service_time(&self) -> Option<f64> {
        let is_known = self.finished >= FEWEST_FINISHED && self.counted >= FEWEST_FINISHED && self.busy > 0.0;
        is_known.then(|| self.busy / self.finished)
    }

    /// The service time, once it can be trusted.
    pub(super) fn proven_time(&self) -> Option<f64> {
        self.service_time().filter(|_| self.proven)
    }

    /// Whether counted requests have had to wait before their length was known, as in a first start.
    pub(super) fn is_guess(&self) -> bool {
        !self.proven && self.queued > 0.0
    }

    /// Whether no pod has run a request yet, so that nothing at all is known of their length.
    pub(super) fn is_blind(&self) -> bool {
        self.is_guess() && !self.has_served
    }

    /// The least that the service time can be: as if all the requests that are running had just finished.
    fn least_time(&self) -> f64 {
        self.busy / (self.finished.max(0.0) + self.in_flight - self.backlog).max(1.0)
    }

    /// The service time to buy pods on, which is the least one while it is a guess.
    pub(super) fn cautious_time(&self) -> Option<f64> {
        match self.is_guess() {
            true if self.is_blind() => Some(ASSUMED_SERVICE_TIME),
            true => Some(self.least_time()),
            false => self.service_time(),
        }
    }

    /// The share of `load` that is certain. While few requests have finished, the running ones inflate it.
    pub(super) fn certain_share(&self) -> f64 {
        let time = self.cautious_time().filter(|_| self.finished < REQUESTS_REMEMBERED);
        time.map_or(1.0, |time| (self.least_time() / time).min(1.0))
    }

    /// Starts from a service time that was measured earlier. A few requests are enough to correct it.
    pub(super) fn remembering(self, service_time: f64) -> Self {
        let requests = 2.0 * FEWEST_FINISHED;
        Self { busy: service_time * requests, counted: requests, finished: requests, proven: true, ..self }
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
            None => f64::INFINITY,
        };
        let (busy, growth) = (in_flight.min(slots), in_flight - self.in_flight);
        let mut next = Self {
            load: in_flight,
            backlog: in_flight - busy,
            arrivals,
            in_flight,
            delayed_for: (self.delayed_for - 1.0).max(0.0),
            ..*self
        };
        let was_busy = self.in_flight - self.backlog;
        // A sample may be older than the newest pods, so under a backlog only the slots from before are certain.
        let certain = if self.backlog > 0.0 { self.slots[0].min(self.slots[1]) } else { f64::INFINITY };
        let served = busy.midpoint(was_busy).min(certain);
        next.slots = [slots.min(f64::MAX), self.slots[0]];
        next.has_served = ready > 0 && (served > 0.0 || self.backlog == 0.0);
        if next.has_served {
            let kept = 1.0 - (arrivals / REQUESTS_REMEMBERED).min(1.0 / SECONDS_REMEMBERED);
            next.busy = self.busy * kept + served;
            // Concurrency is a mean over its second, so its growth spans the halves of two seconds.
            let finished = arrivals.midpoint(self.arrivals) - growth;
            // Noise can make that negative, but far more than has come can only follow a sample that read low.
            next.finished = self.finished * kept + finished.max(-served);
            next.counted = self.counted * kept;
        }
        next.counted += arrivals;
        (next.queued_for, next.queued) = self.backlog_so_far(&next);
        let is_enough = next.finished >= TRUSTED_AFTER.max(TURNOVERS * busy);
        next.proven = next.service_time().is_some() && (self.proven || is_enough);

        // Where nothing counts the requests, as with a plain gauge, all load is demand.
        let Some(time) = next.cautious_time().filter(|_| next.queued > 0.0) else { return next };
        if next.backlog > 0.0 {
            // The last of many requests takes longer than the mean.
            next.delayed_for = 1.0 + time * (in_flight / self.load.max(1.0)).ln_1p().max(1.0);
        }
        let settling = approach(self.load, arrivals, time, 1.0);
        if next.is_guess() {
            let lately = if self.is_blind() { 0.0 } else { settling };
            next.load = in_flight.min(lately.max(next.queued / next.queued_for * time));
            next.delayed_for = next.delayed_for.max(1.0 + time);
        } else if next.delayed_for > 0.0 {
            // Growth that no counted arrival explains is taken at face value.
            let unexplained = (growth - arrivals - self.arrivals).max(0.0);
            // A short wait cannot account for many long requests, whatever the mean suggests.
            let still_running = in_flight * (-next.queued_for / time).exp();
            next.load = in_flight.min((settling + unexplained).max(still_running));
        }
        next
    }

    /// How long the present or last backlog has lasted by the second `next`, and the requests that it has had.
    fn backlog_so_far(&self, next: &Self) -> (f64, f64) {
        let arrivals = next.arrivals + self.arrivals;
        // As a long backlog ends, pods go that are still full, and it seems to be back.
        let was_long = self.service_time().is_some_and(|time| self.queued_for > TURNOVERS * time);
        let is_back = next.backlog > 0.0 && self.delayed_for > 0.0 && was_long;
        if self.backlog > 0.0 || is_back || (self.is_guess() && arrivals > 0.0) {
            let queued = self.queued + next.arrivals;
            // Those in flight have come too, whether or not they were counted.
            (self.queued_for + 1.0, if queued > 0.0 { queued.max(next.backlog) } else { 0.0 })
        } else if next.backlog > 0.0 {
            (1.0, next.arrivals.max(self.arrivals))
        } else {
            (self.queued_for, if self.proven { self.queued } else { 0.0 })
        }
    }
}

/// What `load` becomes after `seconds` of arrivals at `rate`, with a slot for every request.
pub(super) fn approach(load: f64, rate: f64, service_time: f64, seconds: f64) -> f64 {
    let settled = rate * service_time;
    settled + (load - settled) * (-seconds / service_time).exp()
}
