//! What is read of a Lease.

use chrono::{DateTime, Utc};
use serde::Deserialize;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LeaseSpec {
    pub(crate) holder_identity: String,
    pub(crate) lease_duration_seconds: u32,
    pub(crate) lease_transitions: u32,
    pub(crate) renew_time: Option<DateTime<Utc>>,
}
