//! One workload's validated settings.

use std::{sync::Arc, time::Duration};

use bellows_window::Algorithm;
use serde::{Deserialize, Serialize};

use crate::Schedule;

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

/// How load becomes a count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PolicyName {
    /// The stable average, and a panic.
    #[default]
    Knative,
    /// The demand without its backlog, and a reserve for bursts.
    Adaptive,
}

/// Keeps serde out of the windows' crate.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Algorithm", rename_all = "camelCase")]
enum AlgorithmName {
    Linear,
    Weighted,
}

/// The effective settings, after annotations, `config-autoscaler` and defaults are merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// What the load measures.
    pub metric: ScalingMetric,
    /// How the windows are averaged.
    #[serde(with = "AlgorithmName")]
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
    /// How load becomes a count.
    pub policy: PolicyName,
    /// For the adaptive policy: how many idle slots are as bad as one waiting request.
    pub wait_cost: f64,
    /// The most requests that one pod takes at once. Any beyond that wait.
    pub container_concurrency: Option<u32>,
    /// The pods to keep above those that the load needs, while there is any.
    pub spare_pods: u32,
    /// The fewest pods by the time of the week.
    pub schedule: Option<Arc<Schedule>>,
    /// Whether the recommended bounds apply.
    pub learned_bounds: bool,
}

/// The settings of a reachable workload for which nothing is set.
impl Default for Settings {
    fn default() -> Self {
        Self {
            metric: ScalingMetric::Concurrency,
            algorithm: Algorithm::Linear,
            total: 100.0,
            utilization: 0.7,
            target_burst_capacity: 211.0,
            panic_threshold: 2.0,
            stable_window: Duration::from_secs(60),
            panic_window: Duration::from_secs(6),
            scale_down_delay: Duration::ZERO,
            max_scale_up_rate: 1000.0,
            max_scale_down_rate: 2.0,
            activation_scale: None,
            min_scale: 0,
            max_scale: None,
            initial_scale: 1,
            scale_to_zero: true,
            grace_period: Duration::from_secs(30),
            retention: Duration::ZERO,
            progress_deadline: Duration::from_secs(600),
            activator_capacity: 100.0,
            reachable: true,
            mode: Mode::Auto,
            policy: PolicyName::Knative,
            wait_cost: 15.0,
            container_concurrency: None,
            spare_pods: 0,
            schedule: None,
            learned_bounds: false,
        }
    }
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
