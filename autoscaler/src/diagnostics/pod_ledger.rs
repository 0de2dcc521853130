//! Counts the pods that come and go, by the node and pod labels in `metrics.extra-labels`.

use std::{
    cell::Cell,
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use bellows_crds::settings::{excerpt, parse_duration};
use bellows_policy::Time;

use crate::cluster::{Cluster, Phase, Pod};

const MAX_LABELS: usize = 8;
const DEFAULT_MAX_SERIES: usize = 10_000;
const DEFAULT_RETENTION: Duration = Duration::from_secs(3600);

/// Short names for what clouds label their nodes with. The first label that a node has counts.
const WELL_KNOWN: [(&str, &[&str]); 6] = [
    ("zone", &["topology.kubernetes.io/zone"]),
    ("region", &["topology.kubernetes.io/region"]),
    ("arch", &["kubernetes.io/arch"]),
    ("instance-type", &["node.kubernetes.io/instance-type"]),
    (
        "node-pool",
        &[
            "karpenter.sh/nodepool",
            "cloud.google.com/gke-nodepool",
            "eks.amazonaws.com/nodegroup",
            "kubernetes.azure.com/agentpool",
        ],
    ),
    (
        "capacity-type",
        &[
            "karpenter.sh/capacity-type",
            "eks.amazonaws.com/capacityType",
            "cloud.google.com/gke-provisioning",
            "kubernetes.azure.com/scalesetpriority",
        ],
    ),
];

#[derive(Clone, Debug, PartialEq)]
struct Extra {
    /// The Prometheus label.
    name: String,
    of_node: bool,
    keys: Vec<String>,
}

impl Extra {
    fn parse(text: &str) -> Option<Self> {
        let (of_node, name, keys) = match text.split_once(':') {
            Some((of @ ("node" | "pod"), key)) if !key.is_empty() => {
                (of == "node", text, vec![key.to_owned()])
            }
            _ => WELL_KNOWN
                .iter()
                .find(|(name, _)| *name == text.replace('_', "-"))
                .map(|(name, keys)| (true, *name, keys.iter().map(|key| key.to_string()).collect()))?,
        };
        let name = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        Some(Self { name, of_node, keys })
    }

    fn value<'a>(&self, labels: &BTreeMap<&str, &'a str>) -> &'a str {
        self.keys.iter().find_map(|key| labels.get(key.as_str()).copied()).unwrap_or_default()
    }
}

/// The values of the extra labels, in their order. Empty when there are none.
type Values = Arc<[Box<str>]>;

/// The setting, and the series that all workloads share.
#[derive(Debug, Default)]
pub(crate) struct PodLabels {
    extras: Vec<Extra>,
    /// Rises when the labels change, which starts every count afresh.
    generation: u32,
    max_series: usize,
    retention: Duration,
    /// Each series with extra labels holds a clone.
    series: Arc<()>,
    /// Pods created and terminated under combinations beyond the cap.
    overflow: [Cell<u64>; 2],
}

impl PodLabels {
    /// Takes the data of `config-observability`, and returns what is wrong with it.
    pub(crate) fn configure(&mut self, data: &BTreeMap<String, String>) -> Vec<String> {
        let mut problems = Vec::new();
        let mut complain = |key, text: &str, rule| {
            problems.push(format!("{key} has {:?}: {rule}; ignoring it", excerpt(text)))
        };
        let mut extras = Vec::<Extra>::new();
        let list = data.get("metrics.extra-labels").map_or("", String::as_str);
        for text in list.split([',', ' ', '\n', '\r', '\t']).filter(|text| !text.is_empty()) {
            match Extra::parse(text) {
                Some(extra) if extras.iter().any(|other| other.name == extra.name) => {}
                Some(extra) if extras.len() < MAX_LABELS => extras.push(extra),
                Some(_) => complain("metrics.extra-labels", text, "there may be 8 labels at most"),
                None => complain(
                    "metrics.extra-labels",
                    text,
                    "use zone, region, arch, instance-type, node-pool, capacity-type, node:KEY or pod:KEY",
                ),
            }
        }
        let (cap, retention) = ("metrics.extra-labels-max-series", "metrics.extra-labels-retention");
        let given = |key| data.get(key).map(|text| text.trim());
        let max_series =
            given(cap).and_then(|it| it.parse().inspect_err(|_| complain(cap, it, "must be a count")).ok());
        let kept = given(retention).and_then(|text| {
            let parsed = parse_duration(text).filter(|duration| duration.as_secs() > 0);
            parsed.is_none().then(|| complain(retention, text, "must be a duration, 1s or more"));
            parsed
        });
        (self.max_series, self.retention) =
            (max_series.unwrap_or(DEFAULT_MAX_SERIES), kept.unwrap_or(DEFAULT_RETENTION));
        if std::mem::replace(&mut self.extras, extras) != self.extras {
            (self.generation, self.overflow) = (self.generation + 1, Default::default());
        }
        problems
    }

    pub(crate) fn needs_nodes(&self) -> bool {
        self.extras.iter().any(|extra| extra.of_node)
    }

    /// How often to look for series that have emptied, if there can be any.
    pub(crate) fn sweep_period(&self) -> Option<Duration> {
        (!self.extras.is_empty()).then(|| (self.retention / 2).min(Duration::from_secs(60)))
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.extras.iter().map(|extra| extra.name.clone()).collect()
    }

    pub(crate) fn overflow(&self) -> [u64; 2] {
        self.overflow.each_ref().map(Cell::get)
    }

    /// A pod's values, or `None` while it has no node to take them from.
    fn values(&self, pod: &Pod, cluster: &Cluster) -> Option<Values> {
        if self.needs_nodes() && pod.node.is_none() && pod.phase == Phase::Pending {
            return None;
        }
        let node = pod.node.as_ref().and_then(|node| cluster.nodes.get(node));
        let of = |extra: &Extra| {
            if extra.of_node { node.map(|it| it.labels()).unwrap_or_default() } else { pod.labels.labels() }
        };
        Some(self.extras.iter().map(|extra| extra.value(&of(extra)).into()).collect())
    }

    /// The combinations that some node could still give a pod, which none can with a pod label.
    pub(crate) fn possible(&self, cluster: &Cluster) -> HashSet<Values> {
        let nodes = cluster.nodes.values().filter(|_| self.extras.iter().all(|extra| extra.of_node));
        nodes
            .map(|node| self.extras.iter().map(|extra| extra.value(&node.labels()).into()).collect())
            .collect()
    }
}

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
    series: Vec<(PodSeries, Option<Arc<()>>)>,
}

impl PodLedger {
    /// Counts the difference from the last call. Pods found at the first are not new.
    pub(crate) fn follow(&mut self, pods: &[Arc<Pod>], labels: &PodLabels, cluster: &Cluster, now: Time) {
        let is_first = self.generation != Some(labels.generation);
        if is_first {
            *self = Self { generation: Some(labels.generation), ..Self::default() };
            if labels.extras.is_empty() {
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
        } else if values.is_empty() || Arc::strong_count(&labels.series) <= labels.max_series {
            let token = (!values.is_empty()).then(|| labels.series.clone());
            self.series.reserve_exact(1);
            self.series.push((PodSeries { values, counts: [created, terminated], last_used: now }, token));
        } else {
            labels
                .overflow
                .iter()
                .zip([created, terminated])
                .for_each(|(total, count)| total.update(|total| total + count));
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
