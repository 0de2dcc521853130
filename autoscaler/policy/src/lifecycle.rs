//! The states behind a PodAutoscaler's `Active` and `ScaleTargetInitialized` conditions.

use serde::{Deserialize, Serialize};

use crate::{Settings, Time};

/// The `Active` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Activity {
    /// Pods are wanted, and too few are ready.
    Activating,
    /// Enough pods are ready.
    Active,
    /// No pod is wanted.
    Inactive,
    /// Pods did not turn ready within the progress deadline, and nothing asks for them any more.
    TimedOut,
}

/// Where a workload stands. It is read back from the PodAutoscaler's status after a restart, so the
/// timers that run on `since` carry on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lifecycle {
    /// Whether it serves.
    pub activity: Activity,
    /// When `activity` last changed.
    pub since: Time,
    /// Whether it has ever reached its initial scale.
    pub initialized: bool,
}

impl Lifecycle {
    /// A workload that has only just been seen.
    pub fn new(now: Time) -> Self {
        Self { activity: Activity::Activating, since: now, initialized: false }
    }

    /// The ready pods that it takes to count as active.
    pub(crate) fn need(&self, settings: &Settings) -> u32 {
        let need =
            settings.effective_min_scale().max(if self.initialized { 1 } else { settings.initial_scale });
        // Max-scale wins over the other two, so more than that would never be ready.
        need.min(settings.max_scale.unwrap_or(u32::MAX))
    }

    pub(crate) fn is_inactive(&self) -> bool {
        matches!(self.activity, Activity::Inactive | Activity::TimedOut)
    }

    pub(crate) fn advance(&mut self, now: Time, want: Option<u32>, ready: u32, need: u32) {
        let next = match (want, self.activity) {
            (Some(0), Activity::Activating) if need > 0 => Activity::TimedOut,
            (Some(0) | None, _) if self.is_inactive() => self.activity,
            (Some(0), _) => Activity::Inactive,
            (None, _) if need == 0 => Activity::Inactive,
            _ if ready < need.max(1) => Activity::Activating,
            _ => Activity::Active,
        };
        if next != self.activity {
            (self.activity, self.since) = (next, now);
        }
    }
}
