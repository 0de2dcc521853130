//! One workload's validated settings.

use std::time::Duration;

use bellows_window::Algorithm;
use serde::{Deserialize, Serialize};

/// What the load measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ScalingMetric {
    /// Requests in flight.
    #[default]
    Concurrency,
    /// Requests a second.
    Rps,
}

/// Who is in charge of the replicas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// The load.
    #[default]
    Auto,
    /// Someone else: the plan proposes a count and applies none.
    Off,
    /// Max-scale, whatever the load.
    Emergency,
}

/// The effective settings, after annotations, `config-autoscaler` and defaults are merged.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What the load measures.
    pub metric: ScalingMetric,
    /// How the windows are averaged.
    pub algorithm: Algorithm,
    /// The load that one pod can carry.
    pub total: f64,
    /// The share of `total` to aim for, above 0 and up to 1.
    pub utilization: f64,
    /// Spare capacity to have before traffic bypasses the activator. -1 never bypasses it.
    pub target_burst_capacity: f64,
    /// Panic when the panic window asks for this multiple of the ready pods.
    pub panic_threshold: f64,
    /// The long window, in whole seconds.
    pub stable_window: Duration,
    /// The short window, in whole seconds.
    pub panic_window: Duration,
    /// How long a count stays after the load that called for it.
    pub scale_down_delay: Duration,
    /// The most that one decision may multiply the ready pods by.
    pub max_scale_up_rate: f64,
    /// The most that one decision may divide the ready pods by.
    pub max_scale_down_rate: f64,
    /// The fewest pods while there is any load.
    pub activation_scale: Option<u32>,
    /// The fewest pods.
    pub min_scale: u32,
    /// The most pods.
    pub max_scale: Option<u32>,
    /// The pods that a new workload must reach once.
    pub initial_scale: u32,
    /// Whether the last pod may go.
    pub scale_to_zero: bool,
    /// The longest wait for the network to route through the activator before the last pod goes.
    pub grace_period: Duration,
    /// The shortest time that the last pod stays after the decision to remove it.
    pub retention: Duration,
    /// How long pods may take to turn ready.
    pub progress_deadline: Duration,
    /// The load that one activator is expected to carry.
    pub activator_capacity: f64,
    /// Whether traffic can arrive. If not, nothing slows the way down.
    pub reachable: bool,
    /// Who is in charge of the replicas.
    pub mode: Mode,
}

impl Settings {
    /// The load to aim for on each pod. Unrounded, as in Knative: 3 at 70 % is just under 2.1.
    pub fn target(&self) -> f64 {
        (self.total * self.utilization).max(0.01)
    }

    /// Min-scale, which an unreachable workload is excused from.
    pub fn effective_min_scale(&self) -> u32 {
        if self.reachable { self.min_scale } else { 0 }
    }

    /// Whether activators stay in the path, so that they see all traffic.
    pub fn always_proxied(&self) -> bool {
        self.target_burst_capacity < 0.0
    }
}
