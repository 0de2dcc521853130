//! What goes into a step, and what comes out.

use serde::{Deserialize, Serialize};

use crate::{Adjustment, Decision, Lifecycle, Load, Panic, Sample, Time, Zero};

/// What is known of a workload at one instant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Observation {
    /// The load, or `None` if the stable window is empty.
    pub load: Option<Load>,
    /// The newest second, which only the adaptive policy reads.
    pub sample: Option<Sample>,
    /// Whether pods are scraped. If not, an empty window means no load rather than no data.
    pub scraped: bool,
    /// The ready pods.
    pub ready: u32,
    /// The scale target's `spec.replicas`.
    pub replicas: u32,
    /// What would notice a request at zero pods.
    pub waker: Waker,
}

impl Observation {
    /// Whether a request would be noticed without a pod. A workload that is at zero already stays
    /// there while activators are away, because none would pass a request to it.
    pub(crate) fn can_wake(&self) -> bool {
        match self.waker {
            Waker::None => false,
            Waker::Bellows { heard } => heard || self.replicas == 0,
            Waker::Pending | Waker::Knative(_) => true,
        }
    }

    /// Whether it has no pod, and Bellows's activator in front of it.
    pub(crate) fn is_asleep(&self) -> bool {
        matches!(self.waker, Waker::Bellows { .. }) && self.replicas == 0
    }
}

/// What holds requests while a workload has no pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Waker {
    /// Nothing, so one pod has to stay.
    #[default]
    None,
    /// Knative's activator, but the ServerlessService has no Services yet.
    Pending,
    /// Knative's activator.
    Knative(Route),
    /// Bellows's activator, which is always in the path.
    Bellows {
        /// Whether one reports on the workload, and none has fallen silent with requests in flight.
        heard: bool,
    },
}

/// The observed state of a revision's ServerlessService.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Route {
    /// The mode in its spec.
    pub mode: RouteMode,
    /// Since when its Service leads to activators, if it does.
    pub proxied_since: Option<Time>,
    /// The outcome of the probe that [`Zero::Probing`] asks for.
    pub probe: Probe,
}

/// Where a revision's traffic goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RouteMode {
    /// Straight to its pods.
    Serve,
    /// Through activators.
    Proxy,
}

/// Whether an activator has been seen to answer for the revision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Probe {
    /// Not yet.
    #[default]
    Unconfirmed,
    /// Yes.
    Passed,
}

/// The spec that a revision's ServerlessService should have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RoutePlan {
    /// Where traffic should go.
    pub mode: RouteMode,
    /// How many activators should be in the path.
    pub activators: u32,
}

/// What should be true of a workload, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The rule's latest decision. Without one, the adjustments start from the current replicas.
    pub decision: Option<Decision>,
    /// The panic under way.
    pub panic: Option<Panic>,
    /// Each bound that then changed the count, in order.
    pub adjustments: Vec<Adjustment>,
    /// The lower bound in force.
    pub floor: u32,
    /// The upper bound in force, if it is the learned one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learned_max: Option<u32>,
    /// The count that the workload should have, or `None` for no opinion.
    pub want: Option<u32>,
    /// The count to write, or `None` to leave the replicas alone.
    pub replicas: Option<u32>,
    /// How far the way to zero has come, if the workload is on it.
    pub zero: Option<Zero>,
    /// The PodAutoscaler's conditions.
    pub lifecycle: Lifecycle,
    /// The ServerlessService, for a Knative revision.
    pub route: Option<RoutePlan>,
    /// When to step again if nothing else happens. An idle workload has no such time.
    #[serde(skip)]
    pub next: Option<Time>,
}
