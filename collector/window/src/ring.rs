//! A fixed array of slots, indexed by second, and the chain of larger ones that replace it.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use once_cell::race::OnceBox;

use crate::{slot::Slot, sync::AtomicU64};

/// Growing a window appends a ring and moves nothing: writers go on to the newest ring, and readers
/// add up all of them. So a resize can lose no concurrent write and never hides a second.
#[derive(Debug)]
pub(crate) struct Ring {
    slots: Box<[AtomicU64]>,
    larger: OnceBox<Ring>,
}

impl Ring {
    pub(crate) fn new(capacity: u32) -> Self {
        Self {
            slots: (0..capacity).map(|_| AtomicU64::new(Slot::VACANT.0)).collect(),
            larger: OnceBox::new(),
        }
    }

    pub(crate) fn capacity(&self) -> u32 {
        self.slots.len() as u32
    }

    /// This ring and the ones that were appended to it, smallest first.
    pub(crate) fn chain(&self) -> impl Iterator<Item = &Ring> + Clone {
        std::iter::successors(Some(self), |ring| ring.larger.get())
    }

    /// The next ring of the chain, made with `capacity` slots if there is none.
    pub(crate) fn grow(&self, capacity: u32) -> &Ring {
        self.larger.get_or_init(|| Box::new(Ring::new(capacity)))
    }

    fn cell(&self, second: u32) -> &AtomicU64 {
        &self.slots[(second % self.capacity()) as usize]
    }

    // Relaxed, here and in `update`: a slot is self-contained, and the window's span orders it.
    pub(crate) fn get(&self, second: u32) -> Option<Slot> {
        Some(Slot(self.cell(second).load(Relaxed))).filter(|slot| slot.holds(second))
    }

    /// [`get`](Self::get) for each of `seconds`, the last first, without a division for each.
    pub(crate) fn backwards(&self, seconds: Range<u32>) -> impl Iterator<Item = Option<Slot>> {
        let mut index = (seconds.end % self.capacity()) as usize;
        seconds.rev().map(move |second| {
            index = index.checked_sub(1).unwrap_or(self.slots.len() - 1);
            Some(Slot(self.slots[index].load(Relaxed))).filter(|slot| slot.holds(second))
        })
    }

    /// Applies `change` to `second`, unless it declines or a later second has taken the slot.
    pub(crate) fn update(&self, second: u32, change: impl Fn(Slot) -> Option<Slot>) -> bool {
        let replace = |bits| match Slot(bits) {
            slot if slot.holds(second) => change(slot),
            slot if slot.is_after(second) => None,
            _ => change(Slot::new(second)),
        };
        self.cell(second).fetch_update(Relaxed, Relaxed, |bits| replace(bits).map(|slot| slot.0)).is_ok()
    }
}
