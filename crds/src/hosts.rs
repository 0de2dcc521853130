//! The host names in `bellows-hosts`, and since when a PodAutoscaler has claimed each.
//!
//! The age of a claim is kept in the status. The object's own age would not do, since an old
//! PodAutoscaler could then take a host from a younger one by adding it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    PodAutoscalerStatus,
    host_names::parse,
    settings::{Annotations, PREFIX},
};

/// The reason on a PodAutoscaler's `ScaleToZero` that tells activators to stay away from its last pod.
pub const NO_POD_WANTED: &str = "NoPodWanted";
/// The condition that says whether a workload works.
#[doc(hidden)]
pub const HEALTHY: &str = "Healthy";
/// The condition that says where a workload's front Service leads.
#[doc(hidden)]
pub const FRONTED: &str = "Fronted";

const STATUS_KEY: &str = "bellows-claims";
const HOSTS: &str = "bellows-hosts";
const SERVICE: &str = "bellows-service";
/// Under the same names, the status has the values in force.
const RECORDED_AS_THEY_ARE: [&str; 5] =
    ["bellows-request-port", "bellows-front", "bellows-port", "bellows-health-paths", "bellows-waiting-page"];
const VERSION: u32 = 1;

/// One PodAutoscaler's hosts, each with the Unix millisecond of its claim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostClaims(BTreeMap<String, u64>);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    since: BTreeMap<String, u64>,
}

fn recorded(status: &PodAutoscalerStatus) -> BTreeMap<String, u64> {
    let stored = status.annotations.get(STATUS_KEY).and_then(|text| serde_json::from_str(text).ok());
    stored.filter(|it: &Stored| it.version == VERSION).map(|it| it.since).unwrap_or_default()
}

impl Annotations {
    /// The annotations that say where requests go. Activators do not read Metrics, so for a bad one they
    /// find the last good value in the PodAutoscaler's `status`.
    #[doc(hidden)]
    pub fn for_routing(annotations: &BTreeMap<String, String>, status: &PodAutoscalerStatus) -> Self {
        let kept = [
            (HOSTS, Vec::from_iter(recorded(status).into_keys()).join(",")),
            (SERVICE, status.service_name.clone()),
        ];
        let others = RECORDED_AS_THEY_ARE
            .map(|name| (name, status.annotations.get(name).cloned().unwrap_or_default()));
        let kept = BTreeMap::from_iter(
            kept.into_iter().chain(others).map(|(name, value)| (format!("{PREFIX}{name}"), value)),
        );
        let given =
            kept.keys().filter_map(|key| Some((key.clone(), annotations.get(key)?.clone()))).collect();
        Self::accept(&given, &Self::accept(&kept, &Self::default(), |_| Ok(())), |_| Ok(()))
    }

    /// Writes into a status's `annotations` what [`for_routing`](Self::for_routing) finds nowhere else.
    #[doc(hidden)]
    pub fn record_routing(&self, annotations: &mut BTreeMap<String, String>) {
        for name in RECORDED_AS_THEY_ARE {
            // The page's port matters to activators only as a port of a front Service.
            let text = self.text(name).filter(|_| name != "bellows-port" || self.front().is_some());
            // A merge patch cannot leave a key out, so one that is no longer needed is emptied.
            if text.is_some() || annotations.contains_key(name) {
                annotations.insert(name.into(), text.unwrap_or_default().into());
            }
        }
    }
}

impl HostClaims {
    /// The claims of an object that was created in the Unix second `created`. A claim that the
    /// status does not have yet is the youngest of all, unless it came with the object. A bad
    /// annotation leaves the recorded claims in force.
    pub fn of(annotations: &BTreeMap<String, String>, created: i64, status: &PodAutoscalerStatus) -> Self {
        if !annotations.contains_key(&format!("{PREFIX}{HOSTS}")) {
            return Self::default();
        }
        let hosts = Annotations::for_routing(annotations, status).hosts().and_then(parse).unwrap_or_default();
        let recorded = recorded(status);
        let unrecorded = match status.observed_generation {
            None => created.unsigned_abs().saturating_mul(1000).saturating_add(999),
            Some(_) => u64::MAX,
        };
        let claim = |host: String| {
            let since = recorded.get(&host).copied().unwrap_or(unrecorded);
            (host, since)
        };
        Self(hosts.into_iter().map(claim).collect())
    }

    /// Each host, and since when it has been claimed.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        self.0.iter().map(|(host, &since)| (host.as_str(), since))
    }

    /// Whether there is no host.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Writes the claims into a status's `annotations`, with the new ones dated `now`.
    pub fn record(&self, now: u64, annotations: &mut BTreeMap<String, String>) {
        let stored = annotations.get(STATUS_KEY).and_then(|text| serde_json::from_str::<Stored>(text).ok());
        if stored.map_or(self.is_empty(), |stored| stored.since == self.0) {
            return;
        }
        let since = self.iter().map(|(host, since)| (host.into(), since.min(now))).collect();
        let text = serde_json::to_string(&Stored { version: VERSION, since }).unwrap_or_default();
        annotations.insert(STATUS_KEY.into(), text);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Version 1, as clusters hold it.
    const RECORDED: &str = r#"{"version":1,"since":{"a.example":5000}}"#;

    fn claims(hosts: &str, status: &PodAutoscalerStatus) -> HostClaims {
        HostClaims::of(&[(format!("{PREFIX}bellows-hosts"), hosts.into())].into(), 5, status)
    }

    fn recorded() -> PodAutoscalerStatus {
        let annotations = [(STATUS_KEY.into(), RECORDED.into())].into();
        PodAutoscalerStatus { annotations, observed_generation: Some(1), ..Default::default() }
    }

    #[test]
    fn a_list_reads_the_same_however_it_is_typed() {
        let clean = parse("a.example,*.b.example");
        assert_eq!(clean.as_ref().map(BTreeSet::len), Some(2));
        for typed in ["A.Example., *.B.example,", "*.b.example\r\na.example a.example"] {
            assert_eq!(parse(typed), clean);
        }
        for bad in ["*", "a.*.example", "http://a.example", "a.example:80", "a..example", &"a ".repeat(65)] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn a_host_that_is_added_later_is_dated_by_its_recording() {
        let mut status = recorded();
        let both = claims("a.example b.example", &status);
        assert_eq!(Vec::from_iter(both.iter()), [("a.example", 5000), ("b.example", u64::MAX)]);
        both.record(9000, &mut status.annotations);
        let both = claims("a.example b.example", &status);
        assert_eq!(Vec::from_iter(both.iter()), [("a.example", 5000), ("b.example", 9000)]);
    }

    #[test]
    fn a_bad_annotation_keeps_the_recorded_hosts() {
        assert_eq!(Vec::from_iter(claims("http://b", &recorded()).iter()), [("a.example", 5000)]);
    }
}
