//! The numbers that the parts of the adaptive policy share.

use std::time::Duration;

use crate::Settings;

/// The most pods that are bought before any has run a request, unless the history has needed more.
pub(super) const FIRST_START_PODS: u32 = 25;
/// A backlog gets at most this many times the pods that the demand needs. That clears a start-up's backlog
/// in less than another start-up.
pub(super) const BACKLOG_FACTOR: f64 = 2.2;
/// The reserve looks back ten minutes, or ten start-ups if that is longer.
const MEMORY_SECONDS: f64 = 600.0;
const MEMORY_STARTUPS: f64 = 10.0;
/// The most seconds of a start-up that a pod stays for on no other evidence.
const LONGEST_GAP: f64 = 30.0;

/// They are in seconds and slots.
pub(super) struct Parameters {
    pub(super) startup: f64,
    /// The load that one pod can carry.
    pub(super) slots: f64,
    pub(super) wait_cost: f64,
    pub(super) window: f64,
    /// How far back the reserve looks.
    pub(super) memory: f64,
}

impl Parameters {
    pub(super) fn new(settings: &Settings, startup: Duration) -> Self {
        let startup = startup.as_secs_f64();
        Self {
            startup,
            slots: settings.total,
            wait_cost: settings.wait_cost,
            window: settings.stable_window.as_secs_f64().max(1.0),
            memory: (startup * MEMORY_STARTUPS).max(MEMORY_SECONDS),
        }
    }

    /// How long a pod stays after the demand for it: until that has cost as much as a restart would. That is
    /// a start-up, or for each slot a request that waits half a second. Longer gaps are the reserve's affair,
    /// which bridges them only if the load has been seen to come back.
    pub(super) fn gap(&self) -> Duration {
        Duration::from_secs(self.startup.min(LONGEST_GAP).max(self.wait_cost / 2.0) as u64)
    }
}
