//! The load as scrapes show it: from a sample of the pods, and a second late.

use bellows_window::{ByMetric, sample_size};

use super::pods::Pods;
use crate::trace::{Micros, SECOND};

pub(super) struct Scrapes {
    random: fastrand::Rng,
    /// What the pods have measured in the last second, and will show in the next.
    measured: ByMetric,
    /// The requests that pods had taken by then, and the integral of those that waited.
    admitted: u64,
    waited: u128,
}

impl Scrapes {
    pub(super) fn new() -> Self {
        Self { random: fastrand::Rng::with_seed(1), measured: ByMetric::default(), admitted: 0, waited: 0 }
    }

    /// Takes the second that ends `now`, in which `arrivals` came, and gives the one before it. Requests that
    /// wait are an activator's, and so are counted in full. Those on a draining pod are not seen.
    pub(super) fn next(&mut self, now: Micros, arrivals: f64, waited: u128, pods: &mut Pods) -> ByMetric {
        let admitted = (pods.admitted - std::mem::replace(&mut self.admitted, pods.admitted)) as f64;
        let waiting = (waited - std::mem::replace(&mut self.waited, waited)) as f64 / SECOND as f64;
        let mut loads = pods.measure(now);
        self.random.shuffle(&mut loads);
        let sample = &loads[..sample_size(loads.len())];
        let sum = sample.iter().fold(ByMetric::default(), |sum, &load| sum + load);
        let on_pods = sum.map(|sum: f64| sum * loads.len() as f64 / sample.len().max(1) as f64);
        // Arrivals are off by as much as the sample misjudges the requests that pods have taken.
        let error = if admitted > 0.0 { on_pods.rps / admitted } else { 1.0 };
        let total = ByMetric::new(on_pods.concurrency + waiting, arrivals * error);
        let earlier = std::mem::replace(&mut self.measured, total);
        // Without a pod, the activator's report is all there is, and that comes at once.
        if loads.is_empty() { total } else { earlier }
    }
}
