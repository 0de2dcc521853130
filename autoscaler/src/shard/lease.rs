//! One Lease as this replica has seen it, and the writes that take, renew and release it.

use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use serde_json::json;
use tokio::time::Instant;

use crate::{
    cluster::{Kind, LeaseSpec, Raw, Version},
    write::Request,
};

#[derive(Debug)]
pub(super) struct Lease {
    pub(super) version: Version,
    resource_version: String,
    spec: LeaseSpec,
    /// When it may be taken. As in client-go, that is measured from when it was seen to change.
    pub(super) free_at: Instant,
}

impl Lease {
    pub(super) fn seen(raw: &Raw, previous: Option<&Lease>) -> Self {
        let spec: LeaseSpec = raw.spec.parse();
        let duration = Duration::from_secs(spec.lease_duration_seconds.into());
        let free_at = match previous {
            Some(previous) if previous.spec == spec => previous.free_at,
            _ if spec.holder_identity.is_empty() => Instant::now(),
            _ => Instant::now() + duration,
        };
        Self { version: raw.version(), resource_version: raw.resource_version().into(), spec, free_at }
    }

    /// The holder, even one that has let the Lease run out.
    pub(super) fn last_holder(&self) -> &str {
        &self.spec.holder_identity
    }

    pub(super) fn holder(&self, now: Instant) -> Option<&str> {
        Some(self.last_holder()).filter(|_| now < self.free_at)
    }
}

pub(super) fn path(namespace: &str, name: &str) -> String {
    format!("{}/{name}", Kind::Lease.collection(namespace))
}

/// Makes `holder` the holder for `duration`, provided that the Lease is still as in `known`. An
/// empty holder releases it.
pub(super) fn hold(
    namespace: &str,
    name: &str,
    known: Option<&Lease>,
    holder: &str,
    duration: Duration,
) -> Request {
    let now = Utc::now().to_rfc3339_opts(SecondsFormat::Micros, true);
    let mut spec =
        json!({"holderIdentity": holder, "leaseDurationSeconds": duration.as_secs(), "renewTime": now});
    if !holder.is_empty() && known.is_none_or(|known| known.last_holder() != holder) {
        spec["acquireTime"] = now.into();
        spec["leaseTransitions"] =
            known.map_or(0, |known| known.spec.lease_transitions.saturating_add(1)).into();
    }
    match known {
        Some(known) => Request::merge(
            path(namespace, name),
            json!({"metadata": {"resourceVersion": known.resource_version}, "spec": spec}),
        ),
        None => Request::create(
            Kind::Lease.collection(namespace),
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": name}, "spec": spec}),
        ),
    }
}
