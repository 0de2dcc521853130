//! The scale-down delay: the highest count of the recent past.

use std::{collections::VecDeque, time::Duration};

use serde::{Deserialize, Serialize};

use crate::Time;

/// Counts by the tick in which each was last wanted. They fall strictly from front to back, since
/// a count is forgotten once a higher one follows it. The delay is passed in on each call, so a new
/// value applies at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delay(VecDeque<(Time, u32)>);

/// A count lasts for whole ticks: with a 45 s delay, for 46 s.
fn expiry(tick: Time, delay: Duration) -> Time {
    tick + Duration::from_secs(delay.as_secs().div_ceil(2).saturating_mul(2))
}

impl Delay {
    /// The highest count that still holds, and when it ends.
    pub(crate) fn highest(&self, now: Time, delay: Duration) -> Option<(u32, Time)> {
        self.0.iter().map(|&(tick, count)| (count, expiry(tick, delay))).find(|&(_, until)| until > now)
    }

    pub(crate) fn record(&mut self, now: Time, count: u32, delay: Duration) {
        while self.0.pop_front_if(|(tick, _)| expiry(*tick, delay) <= now).is_some() {}
        while self.0.pop_back_if(|(_, earlier)| *earlier <= count).is_some() {}
        self.0.push_back((now.tick(), count));
    }

    pub(crate) fn entries(&self) -> impl ExactSizeIterator<Item = (Time, u32)> {
        self.0.iter().copied()
    }
}
