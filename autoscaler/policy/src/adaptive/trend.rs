//! The lasting level of the demand: its mean since the last clear change, up to a stable window.

use serde::{Deserialize, Serialize};

use super::demand::{Demand, approach};

/// One second this many standard deviations off is a step. Noise does that about twice an hour.
const STEP_DEVIATIONS: f64 = 3.5;
/// A step also changes the load by this factor, however little noise there is.
const LEAST_STEP: f64 = 1.3;
/// A mean of this many seconds that is this many standard errors off shows a drift.
const QUICK_SECONDS: f64 = 8.0;
const DRIFT_ERRORS: f64 = 2.5;
/// A rise is taken to go on for this many times as long as it has lasted.
const FORESIGHT: f64 = 3.0;
/// After this many seconds, the load says more about a rise than the arrivals do.
const LONGEST_RISE: f64 = 20.0;
/// A ramp shows against the mean of this many stable windows, if it is this many standard errors high.
const RAMP_WINDOWS: f64 = 3.0;
const RAMP_ERRORS: f64 = 1.5;
/// Noise is measured over this many stable windows.
const NOISE_WINDOWS: f64 = 2.0;
/// Fewer seconds than this count as if the rest had been calm.
const FEWEST_NOISE_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Trend {
    load: Mean,
    arrivals: Mean,
    /// The load's mean over the last few seconds.
    quick: f64,
    /// The seconds that the means rest on.
    age: f64,
    /// The load's mean over a longer time, and the seconds that it rests on.
    slow: (f64, f64),
    /// The seconds since the last step, if that was a rise.
    since_rise: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Mean {
    value: f64,
    /// The variance over the mean: 1 for independent requests, 0 for a constant.
    dispersion: f64,
    /// The seconds that the dispersion rests on.
    seconds: f64,
}

impl Mean {
    /// The distance of `value` from the mean. The square root gives a count of independent
    /// requests a standard deviation of one half, whatever its size.
    fn distance(self, value: f64) -> f64 {
        2.0 * (value.sqrt() - self.value.sqrt())
    }

    /// The same in standard deviations, with at least the noise of independent requests.
    fn deviations(self, value: f64) -> f64 {
        self.distance(value).abs() / self.dispersion.max(1.0).sqrt()
    }

    fn is_step(self, value: f64) -> bool {
        self.deviations(value) > STEP_DEVIATIONS && value.max(self.value) > value.min(self.value) * LEAST_STEP
    }

    fn add(&mut self, value: f64, weight: f64, window: f64) {
        if !self.is_step(value) {
            self.seconds = (self.seconds + 1.0).min(NOISE_WINDOWS * window);
            self.dispersion +=
                (self.distance(value).powi(2) - self.dispersion) / self.seconds.max(FEWEST_NOISE_SECONDS);
        }
        self.value += (value - self.value) * weight;
    }
}

/// The weight of the newest second in a fading mean that lags like a plain one of `seconds`.
fn weight(seconds: f64) -> f64 {
    2.0 / (seconds + 1.0)
}

/// How many of `seconds` are independent. Those within one service time share their requests.
fn independent(seconds: f64, demand: &Demand) -> f64 {
    (seconds / demand.service_time().unwrap_or(1.0).max(1.0)).max(1.0)
}

impl Trend {
    /// Starts from an average that was taken before.
    pub(super) fn at(load: f64, arrivals: f64) -> Self {
        let mean = |value| Mean { value, ..Mean::default() };
        let (slow, age) = ((load, QUICK_SECONDS), QUICK_SECONDS);
        Self { load: mean(load), arrivals: mean(arrivals), quick: load, age, slow, since_rise: None }
    }

    pub(super) fn after(mut self, demand: &Demand, window: f64) -> Self {
        if demand.is_guess() && !demand.is_blind() {
            // Each guess replaces the one before.
            return Self { age: 1.0, slow: (demand.load, 1.0), ..Self::at(demand.load, demand.arrivals) };
        }
        let is_higher = demand.load > self.load.value;
        // With long requests, a rise shows in the arrivals well before it does in the load.
        let more_arrive = demand.arrivals > self.arrivals.value && self.arrivals.is_step(demand.arrivals);
        if (more_arrive && is_higher) || self.load.is_step(demand.load) {
            (self.age, self.slow.1, self.since_rise) = (0.0, 0.0, is_higher.then_some(0.0));
        }
        self.age = (self.age + 1.0).min(window);
        self.slow.1 = (self.slow.1 + 1.0).min(RAMP_WINDOWS * window);
        self.slow.0 += (demand.load - self.slow.0) * weight(self.slow.1);
        self.since_rise = self.since_rise.map(|seconds| seconds + 1.0);
        self.load.add(demand.load, weight(self.age), window);
        self.arrivals.add(demand.arrivals, weight(self.age), window);
        self.quick += (demand.load - self.quick) * weight(self.age.min(QUICK_SECONDS));
        if self.load.deviations(self.quick) * independent(QUICK_SECONDS, demand).sqrt() > DRIFT_ERRORS {
            (self.load.value, self.age) = (self.quick, self.age.min(QUICK_SECONDS));
        }
        self
    }

    /// Whether the level dates from a rise less than `seconds` ago.
    pub(super) fn rose_within(&self, seconds: f64) -> bool {
        self.since_rise.is_some_and(|since| since < seconds)
    }

    /// The load to provide for. After a rise the load takes about three service times to settle, and
    /// until then this is where the arrivals are taking it.
    pub(super) fn level(&self, demand: &Demand) -> f64 {
        let time = demand.proven_time().or(demand.remembered.filter(|_| demand.is_blind()));
        let rising = time.filter(|time| self.rose_within((3.0 * time + 2.0).min(LONGEST_RISE)));
        // If the latest second falls short by more than noise, it was a batch and is over.
        let rate = self.arrivals.value.min(demand.arrivals + 2.0 * demand.arrivals.sqrt());
        let ahead = rising.map(|time| approach(demand.load, rate, time, FORESIGHT * self.age));
        // At first it may be a batch, so only the requests that are there by the end of the second count.
        let most = if self.age <= 2.0 { demand.load + demand.arrivals / 2.0 } else { f64::INFINITY };
        self.load.value.max(ahead.unwrap_or(0.0).min(most))
    }

    /// How much higher a ramp will have taken the load in `seconds`, up to as much again.
    pub(super) fn growth(&self, demand: &Demand, seconds: f64, window: f64) -> f64 {
        let rise = (self.load.value - self.slow.0 - RAMP_ERRORS * self.error(demand)).max(0.0);
        // A mean lags by half of its length.
        let slope = rise / ((self.slow.1 - self.age).max(window) / 2.0);
        (slope * (self.age / 2.0 + seconds)).min(self.load.value)
    }

    /// The mean since the last clear change.
    pub(super) fn mean(&self) -> f64 {
        self.load.value
    }

    /// That mean, less the standard error that independent requests would give it.
    pub(super) fn least(&self, demand: &Demand) -> f64 {
        self.load.value - (self.load.value / independent(self.age, demand)).sqrt()
    }

    /// The standard deviation of one second's load around `level`, up to that of independent requests.
    pub(super) fn noise(&self, level: f64) -> f64 {
        (level * self.load.dispersion.min(1.0)).sqrt()
    }

    /// The standard error of the level, or 0 right after a rise, which is not in doubt.
    pub(super) fn error(&self, demand: &Demand) -> f64 {
        if self.rose_within(QUICK_SECONDS) {
            return 0.0;
        }
        (self.load.value * self.load.dispersion / independent(self.age, demand)).sqrt()
    }
}
