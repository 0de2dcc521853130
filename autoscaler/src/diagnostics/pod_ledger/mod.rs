//! Counts each workload's pods as they come and go.

mod labels;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use bellows_policy::Time;

pub(crate) use self::labels::PodLabels;
use self::labels::{Slot, Values};
use crate::cluster::{Cluster, Kind, Phase, Pod};

/// One series of each of the two counters.
#[derive(Clone, Debug)]
pub(crate) struct PodSeries {
    pub(super) values: Values,
    /// Pods created and terminated.
    pub(super) counts: [u64; 2],
    last_used: Time,
}

/// One workload's pods and series.
#[derive(Debug, Default)]
pub(crate) struct PodLedger {
    /// That of the labels, once the pods have been looked at.
    generation: Option<u32>,
    /// Each live pod's values, once it has been counted.
    pods: HashMap<Arc<str>, Values>,
    series: Vec<(PodSeries, Option<Slot>)>,
}

impl PodLedger {
    /// Counts the difference from the last call. Pods found at the first are not new.
    pub(crate) fn follow(&mut self, pods: &[Arc<Pod>], labels: &PodLabels, cluster: &Cluster, now: Time) {
        // A pod keeps the values that it is first given. Every workload is refreshed after the sync.
        if labels.needs_nodes() && !cluster.synced.contains(&Kind::Node) {
            return;
        }
        let is_first = self.generation != Some(labels.generation);
        if is_first {
            *self = Self { generation: Some(labels.generation), ..Self::default() };
            if labels.is_empty() {
                self.count(Values::default(), [0, 0], labels, now);
            }
        }
        let mut gone = std::mem::take(&mut self.pods);
        for pod in pods.iter().filter(|pod| !matches!(pod.phase, Phase::Terminating | Phase::Ended)) {
            let known = gone.remove(&pod.name);
            let Some(values) = known.clone().or_else(|| labels.values(pod, cluster)) else { continue };
            if known.is_none() {
                self.count(values.clone(), [u64::from(!is_first), 0], labels, now);
            }
            self.pods.insert(pod.name.clone(), values);
        }
        gone.into_values().for_each(|values| self.count(values, [0, 1], labels, now));
    }

    fn count(&mut self, values: Values, [created, terminated]: [u64; 2], labels: &PodLabels, now: Time) {
        if let Some((series, _)) = self.series.iter_mut().find(|(series, _)| series.values == values) {
            (series.counts, series.last_used) =
                ([series.counts[0] + created, series.counts[1] + terminated], now);
            return;
        }
        let slot = if labels.is_empty() { None } else { labels.take_slot() };
        if labels.is_empty() || slot.is_some() {
            self.series.reserve_exact(1);
            self.series.push((PodSeries { values, counts: [created, terminated], last_used: now }, slot));
        } else {
            labels.count_overflow([created, terminated]);
        }
    }

    /// Drops each series that has had neither a pod nor a `possible` node for the retention time.
    pub(crate) fn sweep(&mut self, labels: &PodLabels, possible: &HashSet<Values>, now: Time) {
        self.series.retain_mut(|(series, _)| {
            if possible.contains(&series.values) || self.pods.values().any(|values| *values == series.values)
            {
                series.last_used = now;
            }
            now.since(series.last_used) < labels.retention
        });
    }

    pub(crate) fn series(&self, labels: &PodLabels) -> Vec<PodSeries> {
        let current = self.series.iter().filter(|_| self.generation == Some(labels.generation));
        current.map(|(series, _)| series.clone()).collect()
    }
}
