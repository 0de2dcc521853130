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

    /// The service time to buy pods on. While that is a guess, it is the least that it can be: as if all the
    /// requests that are running had just finished.
    pub(super) fn cautious_time(&self) -> Option<f64> {
        let started = self.finished.max(0.0) + self.in_flight - self.backlog;
        match self.is_guess() {
            true if self.is_blind() => Some(ASSUMED_SERVICE_TIME),
            true => Some(self.busy / started.max(1.0)),
            false => self.service_time(),
        }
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
        // Pods turn ready at any moment, so under a backlog only the slots that were there before are certain.
        let served = if self.backlog > 0.0 && busy > was_busy { was_busy } else { busy.midpoint(was_busy) };
        next.has_served = ready > 0 && (served > 0.0 || self.backlog == 0.0);
        if next.has_served {
            let kept = 1.0 - (arrivals / REQUESTS_REMEMBERED).min(1.0 / SECONDS_REMEMBERED);
            next.busy = self.busy * kept + served;
            // Concurrency is a mean over its second, so its growth spans the halves of two seconds.
            next.finished = self.finished * kept + arrivals.midpoint(self.arrivals) - growth;
            next.counted = self.counted * kept;
        }
        next.counted += arrivals;
        if self.backlog > 0.0 || (self.is_guess() && in_flight > 0.0) {
            (next.queued_for, next.queued) = (self.queued_for + 1.0, self.queued + arrivals);
        } else if next.backlog > 0.0 || self.is_guess() {
            (next.queued_for, next.queued) = (1.0, arrivals);
        }
        next.proven |= next.service_time().is_some() && next.finished >= TRUSTED_AFTER.max(TURNOVERS * busy);

        let Some(time) = next.cautious_time() else { return next };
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
}

/// What `load` becomes after `seconds` of arrivals at `rate`, with a slot for every request.
pub(super) fn approach(load: f64, rate: f64, service_time: f64, seconds: f64) -> f64 {
    let settled = rate * service_time;
    settled + (load - settled) * (-seconds / service_time).exp()
}
