//! What `bellows-rollout: inherit` is doing for a new revision.

use bellows_policy::rollout::Rollout;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inheritance {
    /// What the Routes have shown, in words.
    pub basis: String,
    /// Absent if there is nothing to inherit.
    pub rollout: Option<Rollout>,
    /// The cluster's words, if it has refused to create a pod.
    pub refusal: Option<String>,
}
