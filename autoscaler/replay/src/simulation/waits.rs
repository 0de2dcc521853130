//! The distribution of waiting times, in bounded memory.

use crate::trace::{Micros, SECOND, seconds};

/// A wait keeps this many leading bits of its milliseconds: all of them up to 65 s.
const BITS: u32 = 16;

#[derive(Debug, Default)]
pub(super) struct Waits {
    buckets: Vec<u32>,
    count: u64,
    sum: u128,
    longest: Micros,
}

impl Waits {
    pub(super) fn add(&mut self, wait: Micros) {
        let millis = (wait + 500) / 1000;
        let dropped = (u64::BITS - millis.leading_zeros()).saturating_sub(BITS);
        let index = ((u64::from(dropped) << (BITS - 1)) + (millis >> dropped)) as usize;
        if index >= self.buckets.len() {
            self.buckets.resize(index + 1, 0);
        }
        self.buckets[index] += 1;
        self.count += 1;
        self.sum += u128::from(wait);
        self.longest = self.longest.max(wait);
    }

    pub(super) fn mean(&self) -> f64 {
        seconds((self.sum / u128::from(self.count.max(1))) as Micros)
    }

    pub(super) fn total(&self) -> f64 {
        self.sum as f64 / SECOND as f64
    }

    pub(super) fn longest(&self) -> f64 {
        seconds(self.longest)
    }

    /// The shortest wait in seconds that `percent` of all do not exceed.
    pub(super) fn percentile(&self, percent: u64) -> f64 {
        let (rank, mut seen) = ((self.count * percent).div_ceil(100), 0);
        let reaches = |&count: &u32| {
            seen += u64::from(count);
            seen >= rank
        };
        let index = self.buckets.iter().position(reaches).unwrap_or(0) as u64;
        let dropped = (index >> (BITS - 1)).saturating_sub(1);
        ((index - (dropped << (BITS - 1))) << dropped) as f64 / 1e3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_exact_for_short_waits_and_close_for_long_ones() {
        for (step, tolerance) in [(1_000, 0.0), (600_000, 0.0), (700_000, 1e-4), (9_000_000_000, 1e-4)] {
            let mut waits = Waits::default();
            (1..=100).for_each(|index| waits.add(index * step));
            let expected = seconds(99 * step);
            assert!((waits.percentile(99) - expected).abs() <= expected * tolerance, "{step}");
        }
    }
}
