//! Holds an HTTP/1 request without hyper, whose two buffers would take most of its memory.
//!
//! A request that has to wait leaves its place in the queue with its client, and hyper's connection is dropped.
//! When the wait has ended, a new one reads the same bytes again, and the request takes up where it left off.

use parking_lot::Mutex;

use crate::{
    budget::Charge,
    gate::{Turn, Visit},
    hold::Hold,
    refusal::Refusal,
};

/// A request that is in a queue.
pub(crate) struct Parked {
    pub(crate) visit: Visit,
    /// Whether it may be given the waiting page.
    pub(crate) is_browser: bool,
    /// For what has arrived of its body.
    pub(crate) charge: Charge,
}

/// A request that has been read again, and how its wait has ended.
pub(crate) struct Resumed {
    pub(crate) visit: Visit,
    pub(crate) hold: Hold,
    pub(crate) turn: Result<Turn, Refusal>,
    pub(crate) _charge: Charge,
}

/// Where a request and its connection leave these for each other.
#[derive(Default)]
pub(crate) struct Parking {
    pub(crate) parked: Mutex<Option<Box<Parked>>>,
    pub(crate) resumed: Mutex<Option<Box<Resumed>>>,
}
