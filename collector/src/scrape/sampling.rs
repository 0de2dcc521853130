//! What the answers of a sample of the pods say about all of them.

use crate::series::Reading;

/// The sum of the answers so far.
#[derive(Default)]
pub(super) struct Tally {
    sum: Reading,
    answers: usize,
}

impl Tally {
    pub(super) fn add(&mut self, reading: &Reading) {
        self.sum.load = self.sum.load + reading.load;
        self.sum.proxied = self.sum.proxied + reading.proxied;
        self.sum.busy = self.sum.busy.max(reading.busy);
        self.answers += 1;
    }

    /// The load on all `pods`, with those that answered standing for the rest.
    pub(super) fn total(&self, pods: usize) -> Option<Reading> {
        let scale = |sum: f64| sum / self.answers as f64 * pods as f64;
        let Reading { load, proxied, busy } = self.sum;
        (self.answers > 0).then(|| Reading { load: load.map(scale), proxied: proxied.map(scale), busy })
    }
}
