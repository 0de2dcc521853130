//! What stays the same in all the runs of one comparison.

use std::time::Duration;

use bellows_policy::{ScalingMetric, Settings};

use crate::Trace;

/// The pods of the simulated workload.
#[derive(Clone, Copy, Debug, Default)]
pub struct Model {
    /// How long a pod takes from being asked for to being ready.
    pub startup: Duration,
    /// The most requests that one pod takes at once, or 0 for no limit.
    pub container_concurrency: u32,
    /// Pods that are ready at the start, if more than the settings keep without load.
    pub initial_pods: u32,
    /// Whether the policy is told the trace's own dates, as a schedule needs.
    pub on_calendar: bool,
}

/// The pods, how their load is measured, and what waiting costs.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The pods.
    pub model: Model,
    /// Whether the load comes from scrapes of a sample of the pods, and not from an activator's counts.
    pub is_scraped: bool,
    /// `bellows-min-awake`.
    pub min_awake: u32,
    /// The requests that one pod has room for.
    pub(crate) slots: f64,
    /// How many idle slots are as bad as one waiting request.
    pub(crate) wait_cost: f64,
}

impl Setup {
    /// Takes the price of waiting from `settings`. A pod without a limit has its target's worth of slots.
    pub fn new(trace: &Trace, model: &Model, settings: &Settings) -> Self {
        let slots = match (model.container_concurrency, settings.metric) {
            (0, ScalingMetric::Concurrency) => settings.total,
            (0, ScalingMetric::Rps) => settings.total * trace.work() / trace.requests() as f64,
            (limit, _) => limit.into(),
        };
        // The smallest target that a workload can have.
        let slots = slots.max(0.01);
        Self { model: *model, is_scraped: false, min_awake: 1, slots, wait_cost: settings.wait_cost }
    }

    /// The requests that one pod has room for.
    pub fn slots(&self) -> f64 {
        self.slots
    }

    /// How many idle slots are as bad as one waiting request.
    pub fn wait_cost(&self) -> f64 {
        self.wait_cost
    }
}
