//! Knative's histogram of scrape times, which the revisions of one Configuration share.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::key::Key;

const BOUNDS: [f64; 15] =
    [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0, f64::INFINITY];

/// The namespace, the Knative Service and the Configuration.
type Owner = [Box<str>; 3];

/// The counts are independent, so their order does not matter.
#[derive(Debug, Default)]
pub(crate) struct ScrapeTime {
    counts: [AtomicU64; BOUNDS.len()],
    micros: AtomicU64,
}

impl ScrapeTime {
    pub(crate) fn observe(&self, duration: Duration) {
        let bucket = BOUNDS.iter().position(|&bound| duration.as_secs_f64() <= bound).unwrap_or(0);
        self.counts[bucket].fetch_add(1, Relaxed);
        self.micros.fetch_add(duration.as_micros() as u64, Relaxed);
    }

    /// The sum in seconds, and each bound with its own count.
    pub(super) fn read(&self) -> (f64, [(f64, u64); BOUNDS.len()]) {
        (
            self.micros.load(Relaxed) as f64 / 1e6,
            std::array::from_fn(|at| (BOUNDS[at], self.counts[at].load(Relaxed))),
        )
    }
}

/// Workloads hold the histograms, so each goes with the last of its workloads.
#[derive(Debug, Default)]
pub(crate) struct ScrapeTimes(RefCell<HashMap<Owner, Weak<ScrapeTime>>>);

impl ScrapeTimes {
    pub(crate) fn of(&self, key: &Key, labels: &BTreeMap<&str, &str>) -> Arc<ScrapeTime> {
        let label = |name| labels.get(name).copied().unwrap_or_default();
        let owner = [
            key.namespace(),
            label("serving.knative.dev/service"),
            label("serving.knative.dev/configuration"),
        ];
        let mut all = self.0.borrow_mut();
        if all.len() == all.capacity() {
            all.retain(|_, histogram| histogram.strong_count() > 0);
        }
        let entry = all.entry(owner.map(Into::into)).or_default();
        entry.upgrade().unwrap_or_else(|| {
            let histogram = Arc::default();
            *entry = Arc::downgrade(&histogram);
            histogram
        })
    }

    pub(crate) fn all(&self) -> Vec<(Owner, Arc<ScrapeTime>)> {
        self.0
            .borrow()
            .iter()
            .filter_map(|(owner, histogram)| Some((owner.clone(), histogram.upgrade()?)))
            .collect()
    }
}
