//! How many requests may be held.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A workload may hold this many times what is still free. So one takes at most 8/9 of the room,
/// and however many are flooded, those that hold little find a place.
const SHARE: usize = 8;

pub(crate) struct Room {
    each: usize,
    /// It guards no other data.
    free: AtomicUsize,
}

impl Room {
    pub(crate) fn new(each: usize, in_all: usize) -> Self {
        Self { each, free: AtomicUsize::new(in_all) }
    }

    /// Takes a place for a workload that has `held` already, if it may.
    pub(crate) fn take(&self, held: usize) -> bool {
        let take = |free: usize| (held < free.saturating_mul(SHARE)).then(|| free - 1);
        held < self.each && self.free.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    pub(crate) fn give_back(&self, places: usize) {
        self.free.fetch_add(places, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flooded_workloads_leave_room_for_another() {
        let room = Room::new(10_000, 9000);
        let flood = || (0..).take_while(|&held| room.take(held)).count();
        assert_eq!([flood(), flood(), flood()], [8000, 889, 99]);
        assert!(room.take(0));
    }
}
