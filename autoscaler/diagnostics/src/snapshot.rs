//! A workload at its last material change, as its Metric holds it for `bellows explain`.

use std::{
    collections::BTreeMap,
    hash::{Hash, Hasher},
};

use bellows_crds::settings::Origin;
use bellows_policy::{Learned, Load, Mode, Plan, ScalingMetric, Time};
use serde::{Deserialize, Serialize};

use crate::{
    Cycle, Inheritance, SignalRow, Size, Winner, Winners,
    stored::{HISTORY, SNAPSHOT, VERSION, read},
};

/// The `Mode` column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Traffic {
    Stable,
    Panic,
    Idle,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodCounts {
    pub ready: u32,
    /// Includes the next two.
    pub not_ready: u32,
    pub pending: u32,
    pub terminating: u32,
}

/// Why a second's load is unknown, other than that its scrape failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Gap {
    ActivatorSilent,
    PodsUnwatched,
    BusyPodsSilent,
    UnitChanged,
    RequestsMoved,
    NotScraped,
    /// One that only a later release knows.
    #[serde(other)]
    Other,
}

/// A workload at its last material change.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub version: u32,
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
    pub mode: Traffic,
    pub is_revision: bool,
    pub metric: ScalingMetric,
    /// The stable and the panic window in seconds, unless they are invalid.
    pub windows: Option<(u32, u32)>,
    pub by_source: Option<BySource>,
    /// Present for a workload with hosts or a front Service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub activators: Option<AtActivators>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<FrontService>,
    pub pods: PodCounts,
    /// The pods that the latest scrape heard from.
    pub scraped: u32,
    pub through_service: bool,
    pub failing_count: u32,
    /// The first few of them.
    pub failing: Vec<FailingPod>,
    /// The target's `spec.replicas`.
    pub replicas: Option<u32>,
    /// Absent, like `settings`, for a Metric without a PodAutoscaler.
    pub plan: Option<Plan>,
    pub settings: Option<Effective>,
    /// Each effective setting's key and text, by origin.
    pub sources: BTreeMap<Origin, BTreeMap<String, String>>,
    /// Present if the count goes up and down while the load stands still.
    pub cycle: Option<Cycle>,
    /// A gauge has stood still above zero for a stable window without a request.
    pub flat_gauge: bool,
    /// Whether something keeps Bellows from scaling its target, such as an HPA.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_blocked: bool,
    /// Since when requests have been open with no new one, if that is long and keeps it awake.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_since: Option<Time>,
    /// The pods that an unfinished rollout keeps, if the plan wants fewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_for_rollout: Option<u32>,
    /// The cause of the latest gap in the stable window, while coverage is poor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signals: Vec<SignalRow>,
    #[serde(default, skip_serializing_if = "Winners::is_empty")]
    pub winners: Winners,
    /// The pods that `keep-busy` keeps, if the plan wants fewer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept_busy: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<Size>,
    /// Present while a revision with `bellows-rollout: inherit` is being rolled out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inheritance: Option<Inheritance>,
    /// Whether it is a revision that no traffic can reach any more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_retired: bool,
    /// Stored under a key of its own, since it is rewritten less often.
    #[serde(skip)]
    pub learned: Learned,
}

/// Why annotations give no snapshot.
#[derive(Debug)]
pub enum Unreadable {
    Absent,
    /// It has this later version.
    Later(u32),
    Malformed(serde_json::Error),
}

impl Snapshot {
    /// Whether its pods are scraped. Those behind Bellows's activators are so only for a signal.
    pub(crate) fn is_scraped(&self) -> bool {
        self.activators.is_none() || self.scraped + self.failing_count > 0
    }

    pub(crate) fn winner(&self) -> Option<&Winner> {
        self.winners.of_plan(self.plan.as_ref()?)
    }

    /// The text of `bellows-signal`, if that is what the load is.
    pub(crate) fn signal(&self) -> Option<&str> {
        Some(self.sources.get(&Origin::Annotation)?.get("bellows-signal")?)
    }

    pub fn read(annotations: &BTreeMap<String, String>) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let text = annotations.get(SNAPSHOT).filter(|text| !text.is_empty()).ok_or(Unreadable::Absent)?;
        match serde_json::from_str(text) {
            Ok(Header { version }) if version > VERSION => Err(Unreadable::Later(version)),
            _ => {
                let snapshot = serde_json::from_str(text).map_err(Unreadable::Malformed)?;
                Ok(Self { learned: read(annotations.get(HISTORY)).unwrap_or_default(), ..snapshot })
            }
        }
    }
}

/// The part of a snapshot that tells whether it needs writing again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Fingerprint {
    pub at: Time,
    pub digest: Digest,
    pub load: Option<Load>,
}

/// Hashes of the facts whose change is written at once, and of those that can wait.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub urgent: u32,
    pub other: u32,
}

pub fn digest(facts: impl Hash) -> u32 {
    let mut hasher = fnv::FnvHasher::default();
    facts.hash(&mut hasher);
    (hasher.finish() >> 16) as u32
}

impl Fingerprint {
    /// Whether an average has moved materially: the stable one by a tenth, or the noisier panic
    /// one by a quarter, and either by more than a twentieth of one pod's `target`. A whole request
    /// is enough for the stable one, or a large target would leave a light load's figure stale.
    pub fn load_differs(&self, other: &Self, target: f64) -> bool {
        let (a, b) = (self.load.unwrap_or_default(), other.load.unwrap_or_default());
        let moved = |a: f64, b: f64, share: f64, least: f64| (a - b).abs() > (a.max(b) * share).max(least);
        moved(a.stable, b.stable, 0.1, (target / 20.0).min(1.0))
            || moved(a.panic, b.panic, 0.25, target / 20.0)
            || a.poor_coverage != b.poor_coverage
    }
}

/// One second's load, by who reported it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BySource {
    pub pods: f64,
    pub activators: f64,
}

/// The latest reports of Bellows's activators, added up.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AtActivators {
    pub reporting: u32,
    /// Those that fell silent with requests in flight.
    pub missed: u32,
    pub in_flight: f64,
    /// The part of `in_flight` that waits for a pod.
    pub held: f64,
}

/// The Service in `bellows-front`.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FrontService {
    /// Where it leads, or why it cannot be fronted.
    pub state: String,
    /// Why it keeps the workload from sleeping, if it does.
    pub kept_awake: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailingPod {
    pub pod: String,
    pub cause: String,
}

/// The settings that the arithmetic uses, as numbers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Effective {
    pub total: f64,
    pub utilization: f64,
    pub target: f64,
    pub panic_threshold: f64,
    pub min_scale: u32,
    pub max_scale: Option<u32>,
    pub mode: Mode,
}
