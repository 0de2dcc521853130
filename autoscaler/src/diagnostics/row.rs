//! The live state of workloads, as the diagnostics port serves it and the Prometheus page reads it.

use bellows_crds::Truth;
use bellows_policy::{Activity, Plan, ScalingMetric, Time};
use serde::{Deserialize, Serialize};

use super::{Change, Effective, Point, Snapshot, Traffic};
use crate::workload::PodCounts;

/// Where a workload is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// A Metric that scales nothing.
    Collecting,
    Activating,
    Active,
    /// No pod is needed, but one is left.
    Deactivating,
    Zero,
}

impl Phase {
    pub(crate) fn of(plan: Option<&Plan>, replicas: Option<u32>) -> Self {
        match plan.map(|plan| plan.lifecycle.activity) {
            None => Self::Collecting,
            Some(Activity::Activating) => Self::Activating,
            Some(Activity::Active) => Self::Active,
            Some(_) if replicas > Some(0) => Self::Deactivating,
            Some(_) => Self::Zero,
        }
    }
}

/// One workload in brief.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    pub(crate) namespace: Box<str>,
    pub(crate) name: Box<str>,
    /// The Knative Service and Configuration, if any.
    pub(crate) service: Box<str>,
    pub(crate) configuration: Box<str>,
    /// The Metric's `Ready`.
    pub(crate) ready: Truth,
    pub(crate) reason: String,
    pub(crate) mode: Traffic,
    pub(crate) phase: Phase,
    pub(crate) metric: ScalingMetric,
    pub(crate) stable: f64,
    pub(crate) panic: f64,
    pub(crate) pods: PodCounts,
    pub(crate) scraped: u32,
    /// The rule's count, before the bounds.
    pub(crate) desired: Option<u32>,
    pub(crate) excess_burst_capacity: Option<i32>,
    /// The count that the policy wants.
    pub(crate) proposed: Option<u32>,
    /// The count that Bellows last wrote, or found in place.
    pub(crate) applied: Option<u32>,
    /// The count that the cluster holds.
    pub(crate) replicas: Option<u32>,
    /// The lower bound in force, unless the replicas are left alone.
    pub(crate) floor: Option<u32>,
    pub(crate) settings: Option<Effective>,
}

/// `GET /api/workloads`: those that this replica owns.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Overview {
    pub(crate) version: u32,
    pub(crate) at: Time,
    pub(crate) shadow: bool,
    /// The buckets that this replica holds, and how many there are.
    pub(crate) buckets: (usize, usize),
    pub(crate) workloads: Vec<Row>,
}

/// `GET /api/workloads/NAMESPACE/NAME`.
#[derive(Debug, Serialize)]
pub(crate) struct Detail {
    pub(crate) workload: Row,
    pub(crate) snapshot: Snapshot,
    pub(crate) points: Vec<Point>,
    pub(crate) changes: Vec<Change>,
}
