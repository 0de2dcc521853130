//! Finds the moments at which the demand rises clearly, for the patterns that are learned from them.

use serde::{Deserialize, Serialize};

use crate::{Time, learned::Rise};

/// A rise is the demand reaching one of the counts 1, 2, 3, 5, 8, 12, and so on by this factor.
const STEP: f64 = 1.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rises {
    /// The highest of those counts that has been reached. It stands until the demand is down to half of it.
    reached: u32,
    /// The rise that is under way.
    open: Option<Rise>,
}

/// The highest of the counts that is no more than `pods`.
fn rung(pods: u32) -> u32 {
    let next = |&count: &u32| Some((f64::from(count) * STEP).ceil() as u32).filter(|&next| next > count);
    std::iter::successors(Some(1), next).take_while(|&count| count <= pods).last().unwrap_or(0)
}

/// The count that a demand of `pods` has to pass for that to be more than noise.
fn clear_of(pods: u32) -> u32 {
    rung((f64::from(pods) * STEP) as u32)
}

impl Rises {
    /// For a workload whose demand is worth `pods` already.
    pub(super) fn joining(pods: u32) -> Self {
        Self { reached: clear_of(pods), open: None }
    }

    /// Takes the pods that the demand asks for, and gives a rise once it is complete. All that comes within
    /// `seconds` belongs to it, since pods that were asked for as it began would be too late for that.
    pub(super) fn follow(&mut self, now: Time, pods: u32, seconds: u32) -> Option<Rise> {
        let complete =
            self.open.take_if(|rise| pods == 0 || now.second() > rise.second.saturating_add(seconds));
        if rung(pods) > self.reached {
            self.open.get_or_insert(Rise { second: now.second(), pods });
            self.reached = rung(pods);
        } else if pods <= self.reached / 2 {
            self.reached = clear_of(pods);
        }
        self.open.iter_mut().for_each(|rise| rise.pods = rise.pods.max(pods));
        complete
    }
}
