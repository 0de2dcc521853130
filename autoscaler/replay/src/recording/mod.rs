//! A live workload's samples and decision instants, kept, saved and decided again.
//!
//! The [`Recorder`] copies each change of the live windows into windows of its own, and logs it.
//! [`Recording::decide`] makes the same changes in the same order, from the same state of the policy,
//! so it makes the same decisions. Where the recorder's windows read differently from the live ones,
//! as when a scrape lands in the middle of a step, the live reading is logged too.

mod decide;
mod export;
mod format;
mod log;
mod recorder;
#[cfg(test)]
mod tests;

use std::hash::Hasher;

use bellows_policy::Plan;

pub use self::{
    decide::{Decided, Decisions},
    format::{Inputs, Recording, RecordingError},
    recorder::{Live, Recorder},
};

/// A digest of a run of plans, by which a replay knows that it has made the live ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Digest(u64);

impl Digest {
    fn add(&mut self, plan: &Plan) {
        let count = |count: Option<u32>| count.map_or(u64::MAX, u64::from);
        let decision = plan.decision.iter().flat_map(|it| {
            let excess = i64::from(it.excess_burst_capacity).cast_unsigned();
            [it.at.0, it.load.stable.to_bits(), it.load.panic.to_bits(), it.desired.into(), excess]
        });
        let mut hasher = fnv::FnvHasher::default();
        for word in [self.0, plan.panic.is_some().into(), count(plan.want), count(plan.replicas)]
            .into_iter()
            .chain(decision)
        {
            hasher.write(&word.to_le_bytes());
        }
        self.0 = hasher.finish();
    }

    fn text(self) -> String {
        format!("{:016x}", self.0)
    }
}
