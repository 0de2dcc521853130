//! Stats that activators push: the websocket that takes them, and their way to the owning replica.

mod forward;
mod server;

use bellows_collector::Stat;

pub(crate) use self::{forward::Forwarder, server::StatsServer};
use crate::key::Key;

/// A checked stat.
#[derive(Debug)]
pub(crate) struct Pushed {
    pub(crate) key: Key,
    /// The second in which it counts, on this process's clock.
    pub(crate) second: u32,
    pub(crate) stat: Stat,
}
