//! `bellows-rollout: inherit`: a new revision starts at the size that its traffic is going to need.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Limit, Observation, Settings, Time, bounds::Floor};

/// The longest wait for all the inherited pods, after which the ready ones have to do.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The size that a new revision has been given, for as long as that holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rollout {
    pods: u32,
    /// The end of the wait for the pods, and after that the end of the hold.
    until: Time,
    is_initialized: bool,
}

impl Rollout {
    pub(crate) fn new(now: Time, pods: u32) -> Self {
        Self { pods, until: now + LONGEST_WAIT, is_initialized: false }
    }

    /// The ready pods that it takes to count as initialized.
    pub(crate) fn need(self, now: Time, settings: &Settings) -> u32 {
        let is_waiting = !self.is_initialized && now < self.until;
        if is_waiting { self.pods.min(settings.max_scale.unwrap_or(u32::MAX)) } else { 0 }
    }

    /// What is left of it at `now`.
    pub(crate) fn after(
        self,
        now: Time,
        settings: &Settings,
        _seen: &Observation,
        is_initialized: bool,
    ) -> Option<Self> {
        match (self.is_initialized, is_initialized) {
            _ if !settings.reachable => None,
            (false, true) => Some(Self { until: now + settings.stable_window, is_initialized, ..self }),
            _ => (now < self.until).then_some(self),
        }
    }

    pub(crate) fn floor(self) -> Floor {
        (self.pods, Limit::InitialScale, Some(self.until))
    }
}
