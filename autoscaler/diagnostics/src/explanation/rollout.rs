//! The words for a new revision with `bellows-rollout: inherit`.

use bellows_policy::{
    Time,
    rollout::{Rollout, Stage},
};

use super::section::Section;
use crate::{Inheritance, Snapshot, format::moment, wording::pods};

impl Inheritance {
    /// The size that it has come to, and why, for an Event.
    pub fn outcome(&self) -> String {
        match self.rollout {
            None => format!("it has no size to inherit, because {}", self.basis),
            Some(it) if !it.is_short() => format!("it starts with {}, because {}", pods(it.pods), self.basis),
            Some(Rollout { pods: 0, wanted, .. }) => {
                format!("it has given up waiting for {}, because none turned ready in time", pods(wanted))
            }
            Some(it) => {
                let cause =
                    self.refusal.as_ref().map_or("the others did not turn ready in time".into(), |why| {
                        format!("the others cannot be created: {why}")
                    });
                format!("it goes on with {} of {}, because {cause}", it.pods, pods(it.wanted))
            }
        }
    }
}

pub(super) fn section(snapshot: &Snapshot, now: Time) -> Section {
    let mut section = Section::new("Rollout");
    let Some(inheritance) = &snapshot.inheritance else { return section };
    let Some(rollout) = inheritance.rollout else {
        section.add("size", inheritance.outcome());
        return section;
    };
    if rollout.stage != Stage::Reading {
        section.add("size", format!("{}, because {}", pods(rollout.wanted), inheritance.basis));
    }
    if rollout.is_short() {
        section.add("shortfall", inheritance.outcome());
    }
    let awaited = match rollout.stage {
        Stage::Reading => "the Routes to be read",
        Stage::Starting => "its first pod to turn ready",
        Stage::Waiting => "the other pods to turn ready, before it takes traffic",
        Stage::Ready => "the Routes to send it its whole share",
        Stage::Routed => "its first requests",
        Stage::Filling => "its stable window to fill",
    };
    if now < rollout.until {
        section.add("waits for", format!("{awaited}, at most until {}", moment(rollout.until, now)));
    }
    section
}
