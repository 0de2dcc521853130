//! The pods worth keeping for bursts that are over before a new pod could help.
//!
//! Each of a ladder of counts is tried as a floor under the pods that follow the demand, in a queue
//! of its own. It is charged for its slots, and for the requests that would wait until more pods had
//! started. The reserve is the count that has lately been cheapest.

use serde::{Deserialize, Serialize};

use super::{demand::Demand, parameters::Parameters};

const MOST_PODS: u32 = i32::MAX.unsigned_abs();
/// From a rise in the load to the order for more pods.
const REACTION_SECONDS: f64 = 2.0;
/// What a pod costs over the whole memory is the most that letting it go can save. So that it does go in the
/// end, no more than this share of that is asked for.
const LARGEST_MARGIN: f64 = 0.8;
/// A start-up time is followed in this many parts.
const PARTS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reserve {
    /// From zero pods to a count that has been enough throughout: every count up to 20, and then
    /// steps of a tenth, so that 220 rungs reach any.
    rungs: Vec<Rung>,
    /// The fading sum of the seconds so far, which is what one slot would have cost.
    seconds: f32,
    /// The fewest pods that followed the demand in each part of the last start-up time, newest
    /// first, and the seconds that the newest has had.
    fewest: [u32; PARTS],
    filled: u32,
    /// The rung that is the reserve.
    chosen: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Rung {
    pods: u32,
    cost: f32,
    /// The work that waits, in seconds of one slot.
    work: f32,
    /// For how many seconds there has been some.
    short: f32,
}

impl Reserve {
    /// For a workload that has these pods already.
    pub(super) fn joining(ready: u32) -> Self {
        Self { fewest: [ready; PARTS], ..Self::default() }
    }

    /// Starts from an earlier reserve of `pods`, which fades unless bursts bear it out.
    pub(super) fn remember(&mut self, pods: u32, parameters: &Parameters) {
        if pods <= self.pods() {
            return;
        }
        (self.rungs, self.seconds) = (Vec::new(), 0.0);
        let slots = parameters.slots as f32;
        self.extend_to(pods as f32, slots);
        self.rungs.last_mut().into_iter().for_each(|top| top.pods = pods);
        for rung in &mut self.rungs {
            rung.cost = ((pods - rung.pods) as f32 * slots * parameters.memory as f32).min(f32::MAX);
        }
        self.chosen = self.rungs.len().saturating_sub(1);
    }

    /// Adds a second in which `following` pods were wanted for the demand alone, and `expected` were ready for it.
    pub(super) fn add(&mut self, demand: &Demand, following: u32, expected: u32, parameters: &Parameters) {
        let (load, slots) = (demand.load as f32, parameters.slots as f32);
        let following = following.max(expected);
        self.extend_to((load / slots).max(following as f32), slots);
        let delay = parameters.startup + REACTION_SECONDS;
        let ready = self.ready(following, delay as u32).max(expected);
        let service_time = demand.cautious_time().unwrap_or(1.0).max(1e-3) as f32;
        let (kept, wait_cost) = (1.0 - 1.0 / parameters.memory as f32, parameters.wait_cost as f32);
        self.seconds = self.seconds * kept + 1.0;
        for rung in &mut self.rungs {
            let excess = load - rung.pods.max(ready) as f32 * slots;
            rung.work = (rung.work + excess).max(0.0);
            rung.short = if rung.work > 0.0 { rung.short + 1.0 } else { 0.0 };
            if rung.short > delay as f32 {
                // Pods for the backlog would be there by now.
                (rung.work, rung.short) = (0.0, 0.0);
            }
            let waiting = (rung.work / service_time).max(excess);
            let cost = rung.pods.max(following) as f32 * slots + wait_cost * waiting;
            rung.cost = (rung.cost * kept + cost).min(f32::MAX);
        }
        self.choose(parameters);
    }

    /// Adds `seconds` without any demand.
    pub(super) fn rest(&mut self, seconds: u32, parameters: &Parameters) {
        let kept = (1.0 - 1.0 / parameters.memory).powf(seconds.into());
        let (kept, idle) = (kept as f32, ((1.0 - kept) * parameters.memory) as f32);
        (self.seconds, self.fewest, self.filled) = (self.seconds * kept + idle, [0; PARTS], 0);
        for rung in &mut self.rungs {
            let cost = rung.cost * kept + rung.pods as f32 * parameters.slots as f32 * idle;
            *rung = Rung { pods: rung.pods, cost: cost.min(f32::MAX), ..Rung::default() };
        }
        self.choose(parameters);
    }

    /// A fall has to save what a mistake would cost: a start-up's wait for each of a pod's slots. That does not
    /// hold up the end of the reserve, since between sparse calls it would keep a pod for nothing.
    fn choose(&mut self, parameters: &Parameters) {
        let seconds = (parameters.wait_cost * parameters.startup).min(LARGEST_MARGIN * parameters.memory);
        let cheapest = self.rungs.iter().enumerate().min_by(|(_, a), (_, b)| a.cost.total_cmp(&b.cost));
        if let Some(((index, cheapest), present)) = cheapest.zip(self.rungs.get(self.chosen))
            && (!(1..self.chosen).contains(&index)
                || f64::from(present.cost - cheapest.cost) > seconds * parameters.slots)
        {
            self.chosen = index;
        }
    }

    /// How many of the pods that follow the demand have been wanted for `delay` seconds on end.
    fn ready(&mut self, following: u32, delay: u32) -> u32 {
        let part = delay.div_ceil(PARTS as u32).max(1);
        if self.filled >= part {
            self.fewest.rotate_right(1);
            (self.fewest[0], self.filled) = (following, 0);
        }
        (self.fewest[0], self.filled) = (self.fewest[0].min(following), self.filled + 1);
        self.fewest.into_iter().take(delay.div_ceil(part) as usize).min().unwrap_or(following)
    }

    fn extend_to(&mut self, pods: f32, slots: f32) {
        if self.rungs.is_empty() {
            self.rungs.push(Rung::default());
        }
        while let Some(&top) =
            self.rungs.last().filter(|top| (top.pods as f32) < pods && top.pods < MOST_PODS)
        {
            let more = (top.pods / 10).clamp(1, MOST_PODS - top.pods);
            let cost = (top.cost + more as f32 * slots * self.seconds).min(f32::MAX);
            self.rungs.push(Rung { pods: top.pods + more, cost, ..Rung::default() });
        }
    }

    pub(super) fn pods(&self) -> u32 {
        self.rungs.get(self.chosen).map_or(0, |rung| rung.pods)
    }
}
