//! A revision's place among those of its Configuration.

use bellows_policy::Learned;

use crate::{
    index::{Front, Objects, Topic},
    key::Key,
};

const CONFIGURATION: &str = "serving.knative.dev/configuration";
const CONFIGURATION_UID: &str = "serving.knative.dev/configurationUID";
const GENERATION: &str = "serving.knative.dev/configurationGeneration";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lineage<'a> {
    pub(super) configuration: &'a str,
    /// Tells a Configuration from an earlier one of the same name.
    uid: Option<&'a str>,
    generation: u64,
}

impl<'a> Lineage<'a> {
    /// By the labels that Knative gives the revision's PodAutoscaler.
    pub(in crate::workload) fn of(objects: &'a Objects) -> Option<Self> {
        let labels = objects.autoscaler.as_ref().filter(|it| it.front == Front::Knative)?.labels.labels();
        Some(Self {
            configuration: labels.get(CONFIGURATION)?,
            uid: labels.get(CONFIGURATION_UID).copied(),
            generation: labels.get(GENERATION).and_then(|it| it.parse().ok()).unwrap_or(0),
        })
    }

    /// What all the revisions of its Configuration follow, so that they can be found.
    pub(crate) fn topic(key: &Key, objects: &Objects) -> Option<Topic> {
        Some(Topic::object(key.namespace(), "Configuration", Lineage::of(objects)?.configuration))
    }

    /// Whether both are of one Configuration, and this one is the older.
    pub(super) fn precedes(self, other: Lineage) -> bool {
        (self.configuration, self.uid) == (other.configuration, other.uid)
            && self.generation < other.generation
    }

    /// What the earlier revisions among its `kin` have learned. One that serves knows more than a later one
    /// that has failed, and the largest knows more than a canary.
    pub(in crate::workload) fn history<'o>(
        self,
        kin: impl Iterator<Item = &'o Objects>,
    ) -> Option<&'o Learned> {
        let candidates = kin.filter_map(|objects| {
            let learned = objects.metric.as_ref()?.published.learned.as_deref()?;
            let (autoscaler, lineage) = (objects.autoscaler.as_ref()?, Lineage::of(objects)?);
            let rank = (
                autoscaler.status.conditions.is_true("ScaleTargetInitialized"),
                autoscaler.spec.reachability != "Unreachable",
                autoscaler.status.desired_scale.unwrap_or(0).max(0),
                lineage.generation,
            );
            lineage.precedes(self).then_some((rank, learned))
        });
        candidates.max_by_key(|&(rank, _)| rank).map(|(_, learned)| learned)
    }
}
