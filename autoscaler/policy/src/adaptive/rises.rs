//! Finds the moments at which the demand rises clearly, for the patterns that are learned from them.

use serde::{Deserialize, Serialize};

use super::parameters::Parameters;
use crate::{Time, learned::Rise};

/// A rise is the demand reaching one of the counts 1, 2, 3, 5, 8, 12, and so on by this factor.
const STEP: f64 = 1.5;
/// A rise takes in this many seconds more than a start-up.
const MORE_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Rises {
    /// The highest of those counts that has been reached. It stands until the demand is down to half of it.
    reached: u32,
    /// The rise that is under way.
    open: Option<Rise>,
    /// The requests that have come during it.
    requests: f64,
}

/// The highest of the counts that is no more than `pods`.
fn rung(pods: u32) -> u32 {
    let next = |&count: &u32| Some((f64::from(count) * STEP).ceil() as u32).filter(|&next| next > count);
    std::iter::successors(Some(1), next).take_while(|&count| count <= pods).last().unwrap_or(0)
}

/// The count that a demand of `pods` has to pass for that to be more than noise.
fn clear_of(pods: u32) -> u32 {
    rung((f64::from(pods) * STEP).ceil() as u32)
}

impl Rises {
    /// For a workload whose demand is worth `pods` already.
    pub(super) fn joining(pods: u32) -> Self {
        Self { reached: clear_of(pods), ..Self::default() }
    }

    /// Takes the requests that have come in one second.
    pub(super) fn count(&mut self, arrivals: f64) {
        self.requests = if self.open.is_some() { self.requests + arrivals } else { arrivals };
    }

    /// Takes the pods that the demand asks for, and gives a rise once it is complete. All that comes within a
    /// start-up belongs to it, since pods that were asked for as it began would be too late for that. While the
    /// demand is a guess, its size is not known yet.
    pub(super) fn follow(
        &mut self,
        now: Time,
        pods: u32,
        is_guess: bool,
        parameters: &Parameters,
    ) -> Option<Rise> {
        let seconds = (parameters.startup + MORE_SECONDS) as u32;
        let complete = self
            .open
            .take_if(|rise| pods == 0 || (now.second() > rise.second.saturating_add(seconds) && !is_guess));
        let complete = complete.map(|rise| {
            let slots = f64::from(rise.pods) * parameters.slots;
            // Where nothing counts requests, there is one for each slot. On average, each waits half a start-up.
            let requests = if self.requests > 0.0 { self.requests } else { slots };
            Rise {
                worth: (parameters.wait_cost * requests * parameters.startup / 2.0 / slots) as u32,
                ..rise
            }
        });
        if rung(pods) > self.reached {
            self.open.get_or_insert(Rise { second: now.second(), pods, worth: 0 });
            self.reached = rung(pods);
        } else if pods <= self.reached / 2 {
            self.reached = clear_of(pods);
        }
        self.open.iter_mut().for_each(|rise| rise.pods = rise.pods.max(pods));
        complete
    }
}
