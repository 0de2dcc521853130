//! What the adaptive policy carries over a restart, and to the next revision.

use serde::{Deserialize, Serialize};

use super::patterns::Patterns;
use crate::{ScalingMetric, decision::pods};

/// The service time is saved again when it has changed by this factor.
const SERVICE_TIME_CHANGE: f64 = 1.5;

/// Small changes are left out, so that steady load saves nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Traffic {
    /// The seconds that one request takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) service_time: Option<f32>,
    /// The metric and one pod's capacity, in which the pods below are counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unit: Option<(ScalingMetric, f64)>,
    /// The pods that are kept for bursts.
    pub(super) reserve: u32,
    #[serde(flatten)]
    pub(super) patterns: Patterns,
    /// The history is a predecessor's, and starts pods only once the demand has reached this many pods.
    pub(super) dormant_below: u32,
}

impl Traffic {
    pub(super) fn is_new_service_time(old: Option<f64>, new: f64) -> bool {
        old.is_none_or(|old| new.max(old) > new.min(old) * SERVICE_TIME_CHANGE)
    }

    pub(super) fn is_new_reserve(old: u32, new: u32) -> bool {
        new.abs_diff(old) > old.min(new).div_ceil(5)
    }

    /// Counts the pods anew for pods of another capacity. Those for another metric say nothing.
    pub(super) fn convert(&mut self, (metric, total): (ScalingMetric, f64)) {
        match self.unit.replace((metric, total)) {
            None => {}
            Some((old, _)) if old != metric => (self.reserve, self.patterns) = (0, Patterns::default()),
            Some((_, old)) => {
                for count in self.patterns.counts().chain([&mut self.reserve]) {
                    *count = pods(f64::from(*count) * old / total);
                }
            }
        }
    }
}
