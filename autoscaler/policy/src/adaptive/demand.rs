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
    /// Whether requests have been seen to finish while none waited.
    proven: bool,
}

impl Demand {
    /// How long one request keeps its slot, in seconds. Unknown where nothing counts requests.
    pub(super) fn service_time(&self) -> Option<f64> {
        let is_known = self.finished >= FEWEST_FINISHED && self.counted >= FEWEST_FINISHED && self.busy > 0.0;
        is_known.then(|| self.busy / self.finished)
    }

    /// Whether `load` may be mostly backlog, as in a first start, before any request has finished.
    pub(super) fn is_guess(&self) -> bool {
        self.backlog > 0.0 && !self.proven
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
        // Concurrency is a mean over its second, so its growth spans the halves of two seconds.
        let was_busy = self.in_flight - self.backlog;
        let finished = if ready == 0 { 0.0 } else { arrivals.midpoint(self.arrivals) - growth };
        let kept = 1.0 - (arrivals / REQUESTS_REMEMBERED).min(1.0 / SECONDS_REMEMBERED);
        let mut next = Self {
            load: in_flight,
            backlog: in_flight - busy,
            arrivals,
            in_flight,
            busy: self.busy * kept + busy.midpoint(was_busy),
            counted: self.counted * kept + arrivals,
            finished: self.finished * kept + finished,
            delayed_for: (self.delayed_for - 1.0).max(0.0),
            queued_for: self.queued_for,
            proven: self.proven,
        };
        if next.backlog > 0.0 {
            next.queued_for = if self.backlog > 0.0 { self.queued_for + 1.0 } else { 1.0 };
        }
        if let Some(service_time) = next.service_time() {
            next.proven |= next.backlog == 0.0;
            if next.backlog > 0.0 {
                next.delayed_for = service_time + 1.0;
            }
            // Growth that no counted arrival explains is taken at face value.
            let unexplained = (growth - arrivals - self.arrivals).max(0.0);
            let modelled = approach(self.load, arrivals, service_time, 1.0) + unexplained;
            // A short wait cannot account for many long requests, whatever the mean suggests.
            let modelled = modelled.max(in_flight * (-next.queued_for / service_time).exp());
            if next.delayed_for > 0.0 && modelled < in_flight {
                next.load = modelled;
            }
        }
        next
    }
}

/// What `load` becomes after `seconds` of arrivals at `rate`, with a slot for every request.
pub(super) fn approach(load: f64, rate: f64, service_time: f64, seconds: f64) -> f64 {
    let settled = rate * service_time;
    settled + (load - settled) * (-seconds / service_time).exp()
}
