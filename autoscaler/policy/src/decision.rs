//! A count together with the reasons for it.

use serde::{Deserialize, Serialize};

use crate::{Load, Time};

/// The outcome of the decision rule, before min-scale and max-scale.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// When it was made.
    pub at: Time,
    /// The load that it rests on.
    pub load: Load,
    /// The ready pods at the time.
    pub ready: u32,
    /// The load aimed for on each pod.
    pub target: f64,
    /// The pods that the stable average asks for. The adjustments start from here.
    pub stable_pods: u32,
    /// The pods that the panic average asks for.
    pub panic_pods: u32,
    /// Each limit that changed the count, in order.
    pub adjustments: Vec<Adjustment>,
    /// The resulting count.
    pub desired: u32,
    /// Capacity beyond the panic average and the target burst capacity. Below zero, traffic goes
    /// through the activator.
    pub excess_burst_capacity: i32,
    /// What the adaptive policy made of the load, if that is the policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Box<Estimate>>,
}

/// The figures behind an adaptive decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Estimate {
    /// The lasting load that there would be if no request had to wait.
    pub demand: f64,
    /// The requests that wait for a slot.
    pub backlog: f64,
    /// The seconds that one request keeps its slot, if requests are counted.
    pub service_time: Option<f64>,
    /// The seconds that pods are expected to take to turn ready.
    pub startup: f64,
    /// Whether the demand has stepped up within the last stable window.
    pub stepped: bool,
}

/// Something that can change a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Limit {
    /// In a panic, the panic average counts too.
    PanicWindow,
    /// Adaptive: the demand leaves out the backlog, and load from before the last step.
    Demand,
    /// Adaptive: the demand has stepped up.
    Step,
    /// Adaptive: noise could explain the change.
    Noise,
    /// Adaptive: the reserve for bursts like the recent ones. Among a plan's own adjustments, the pods
    /// for load that has come at regular times and is due again.
    Bursts,
    /// Adaptive: the gap in the demand is too short to be worth a restart.
    Gap,
    /// Adaptive: the pods that are there or on their way would not clear the backlog.
    Backlog,
    /// Adaptive: pods that are on their way are still of use.
    Starting,
    /// `bellows-spare-pods`.
    SparePods,
    /// `max-scale-up-rate`.
    ScaleUpRate,
    /// `max-scale-down-rate`.
    ScaleDownRate,
    /// `activation-scale`. Among a plan's own adjustments, `bellows-min-awake`.
    ActivationScale,
    /// A panic never lowers the count.
    PanicPeak,
    /// A workload that serves requests is not idle.
    RequestsSeen,
    /// `scale-down-delay`.
    ScaleDownDelay,
    /// Too many scrapes failed to justify a fall.
    PoorCoverage,
    /// The windows are still filling after a restart.
    Restart,
    /// `min-scale`.
    MinScale,
    /// `bellows-schedule`.
    Schedule,
    /// The min-scale of `bellows-bounds: learned`.
    LearnedMin,
    /// The max-scale of `bellows-bounds: learned`.
    LearnedMax,
    /// `initial-scale`. With an end, the size from `bellows-rollout: inherit`.
    InitialScale,
    /// Nothing could wake the workload from zero.
    NoActivator,
    /// `bellows-mode: emergency`.
    Emergency,
    /// The way down from an emergency.
    EasingDown,
    /// `max-scale`.
    MaxScale,
    /// `enable-scale-to-zero` is false.
    ScaleToZeroDisabled,
    /// The workload turned active less than a stable window ago.
    RecentlyActive,
}

/// One limit's effect on a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Adjustment {
    /// What changed the count.
    pub limit: Limit,
    /// The count before.
    pub from: u32,
    /// The count after.
    pub to: u32,
    /// When the limit lets go, if only time holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

/// A panic under way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Panic {
    /// When it began.
    pub since: Time,
    /// When the load was last over the threshold, or `None` while it still is. The panic ends a
    /// stable window after this.
    pub last_over: Option<Time>,
    /// The highest count since it began.
    pub peak: u32,
    /// What set it off. `None` is the precaution on finding several pods and no history.
    pub cause: Option<PanicCause>,
}

/// The numbers that started a panic.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PanicCause {
    /// The panic average.
    pub load: f64,
    /// The pods that it asked for.
    pub pods: u32,
    /// The pods that were ready.
    pub ready: u32,
}

/// A count on its way through the limits, which notes each one that changes it.
#[derive(Debug)]
pub(crate) struct Count {
    pub(crate) value: u32,
    pub(crate) adjustments: Vec<Adjustment>,
}

impl Count {
    pub(crate) fn new(value: u32) -> Self {
        Self { value, adjustments: Vec::new() }
    }

    pub(crate) fn at_least(&mut self, floor: u32, limit: Limit) {
        self.hold(floor, limit, None);
    }

    pub(crate) fn hold(&mut self, floor: u32, limit: Limit, until: Option<Time>) {
        self.set(self.value.max(floor), limit, until);
    }

    pub(crate) fn at_most(&mut self, ceiling: u32, limit: Limit) {
        self.set(self.value.min(ceiling), limit, None);
    }

    pub(crate) fn set(&mut self, to: u32, limit: Limit, until: Option<Time>) {
        if to != self.value {
            self.adjustments.push(Adjustment { limit, from: self.value, to, until });
            self.value = to;
        }
    }
}

/// Rounds up to whole pods, within what `spec.replicas` can hold.
pub(crate) fn pods(count: f64) -> u32 {
    (count.ceil() as i32).max(0).unsigned_abs()
}
