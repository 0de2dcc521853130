//! The words for a new revision with `bellows-rollout: inherit`.

use bellows_policy::{
    Time,
    rollout::{Rollout, Stage},
};

use super::section::Section;
use crate::{Inheritance, Snapshot, Traffic, format::moment, wording::pods};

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

/// Why it has this many pods, while it has no traffic to account for them.
pub(super) fn verdict(name: &str, snapshot: &Snapshot) -> Option<String> {
    let rollout = snapshot.inheritance.as_ref()?.rollout.filter(|_| snapshot.mode == Traffic::Idle)?;
    let (count, ready) = (pods(rollout.pods), snapshot.pods.ready);
    match rollout.stage {
        Stage::Reading => {
            Some(format!("{name} is new, and its Routes are being read for the size that it needs."))
        }
        _ if snapshot.plan.as_ref()?.want != Some(rollout.pods) => None,
        _ if rollout.is_short() => Some(format!(
            "{name} goes on with {count}, because the {} that its traffic needs could not be had.",
            rollout.wanted
        )),
        Stage::Starting | Stage::Waiting => Some(format!(
            "{name} wants {count} for its share of the traffic, which it takes once they are ready. It has {ready} so far."
        )),
        Stage::Ready | Stage::Routed | Stage::Filling => {
            Some(format!("{name} keeps {count} for the traffic that is about to come."))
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
