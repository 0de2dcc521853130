//! Instants as plain numbers, which a caller may take from a clock or make up.

use std::{ops::Add, time::Duration};

use serde::{Deserialize, Serialize};

/// The cadence of decisions that may lower the count.
const TICK_MILLIS: u64 = 2000;

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    /// The start of a Unix second.
    pub fn from_second(second: u32) -> Self {
        Self(u64::from(second) * 1000)
    }

    /// The Unix second in which this instant lies.
    pub fn second(self) -> u32 {
        u32::try_from(self.0 / 1000).unwrap_or(u32::MAX)
    }

    /// The time since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// The last even second. All workloads tick together, so that they share one wake-up.
    pub(crate) fn tick(self) -> Self {
        Self(self.0 - self.0 % TICK_MILLIS)
    }

    pub(crate) fn next_tick(self) -> Self {
        Self(self.tick().0.saturating_add(TICK_MILLIS))
    }
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)))
    }
}
