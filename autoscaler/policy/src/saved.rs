//! The part of the policy's memory that outlives a restart.

use serde::{Deserialize, Serialize};

use crate::{Panic, Settings, Time, delay::Delay, rollout::Rollout};

/// The most steps of the scale-down delay that are saved.
const MAX_HELD: usize = 32;

/// What [`Policy::resume`](crate::Policy::resume) needs. It holds no time that moves under steady
/// load, so it can be written whenever it changes. Calm is the default value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Saved {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) panic: Option<Panic>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) delay: Vec<Held>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) easing: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rollout: Option<Box<Rollout>>,
}

/// A count that the scale-down delay holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Held {
    pub(crate) count: u32,
    /// `None` while the load still asks for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_wanted: Option<Time>,
}

impl Saved {
    pub(crate) fn of(panic: Option<Panic>, wanted: &Delay, settings: &Settings, easing: Option<u32>) -> Self {
        let mut delay = Vec::new();
        if !settings.scale_down_delay.is_zero() {
            let entries = wanted.entries();
            let newest = entries.len().saturating_sub(1);
            for (index, (tick, count)) in entries.enumerate().filter(|(_, (_, count))| *count > 0) {
                let last_wanted = (index < newest).then_some(tick);
                match delay.get_mut(MAX_HELD - 1) {
                    // The last step stands for all later ones, which errs towards more pods.
                    Some(Held { last_wanted: merged, .. }) => *merged = last_wanted,
                    None => delay.push(Held { count, last_wanted }),
                }
            }
        }
        Self { panic, delay, easing, rollout: None }
    }

    /// The size that a new revision had inherited, if that still held.
    #[doc(hidden)]
    pub fn rollout(&self) -> Option<Rollout> {
        self.rollout.as_deref().copied()
    }
}
