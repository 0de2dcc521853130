//! What the policy reads from a workload's two windows.

use bellows_window::{Algorithm, Average, Window};
use serde::{Deserialize, Serialize};

use crate::Time;

/// A scrape may take this many seconds, so fewer unknown ones in a row may just be on their way.
const SCRAPE_SECONDS: u32 = 3;

/// A workload's total load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Load {
    /// The average over the stable window.
    pub stable: f64,
    /// The average over the panic window.
    pub panic: f64,
    /// Too many scrapes failed for a low average to be evidence of low load.
    pub poor_coverage: bool,
    /// A request was seen within the stable window, though the averages may have missed it.
    pub requests_seen: bool,
}

/// A workload's total load in one second.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// The Unix second.
    pub second: u32,
    /// The mean of the requests in flight, those that wait included.
    pub concurrency: f64,
    /// The requests that came in, or 0 where nothing counts them.
    pub rps: f64,
}

impl Sample {
    /// The newest known second of the two metrics' stable windows, if it is recent.
    pub fn read(concurrency: &Window, rps: &Window, now: Time) -> Option<Self> {
        (now.second().saturating_sub(SCRAPE_SECONDS)..=now.second()).rev().find_map(|second| {
            let (concurrency, rps) = (concurrency.at(second), rps.at(second));
            let [known, rate] = [concurrency, rps].map(Option::unwrap_or_default);
            concurrency.or(rps).map(|_| Self { second, concurrency: known, rps: rate })
        })
    }
}

impl Load {
    /// Whether there is any, or may be.
    pub fn is_present(&self) -> bool {
        self.stable > 0.0 || self.requests_seen || self.poor_coverage
    }

    /// Notes a request if the last one, in the second `last`, is within a stable window of `seconds`.
    pub fn with_last_request(self, last: u32, now: Time, seconds: u32) -> Self {
        Self { requests_seen: now.second().saturating_sub(last) < seconds, ..self }
    }

    /// Reads both windows, or gives `None` if the stable one is empty.
    ///
    /// The current second reads low while activators are still filling it. So each average is the
    /// higher of those with and without it: a rise shows at once, and a fall when its second closes.
    pub fn read(stable: &Window, panic: &Window, now: Time, algorithm: Algorithm) -> Option<Self> {
        let read = |window: &Window| {
            let closed = window.average(now.second().saturating_sub(1), algorithm);
            match (closed, window.average(now.second(), algorithm)) {
                (Some(closed), Some(open)) if open.value > closed.value => Some(open),
                (closed, open) => closed.or(open),
            }
        };
        let (stable, panic): (Average, Average) = (read(stable)?, read(panic).unwrap_or_default());
        // A panic window in which no scrape has returned is unknown, not zero. Read as zero, it would
        // show spare capacity and take the activators out of the path.
        let is_blind = panic.known == 0 && panic.unknown > 0;
        Some(Self {
            stable: stable.value,
            panic: if is_blind { panic.value.max(stable.value) } else { panic.value },
            poor_coverage: stable.unknown > stable.known || (is_blind && panic.unknown > SCRAPE_SECONDS),
            requests_seen: false,
        })
    }
}
