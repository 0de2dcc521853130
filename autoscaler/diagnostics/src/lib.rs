//! A workload's view, rendered as words, rows, series and pages.
//!
//! **This crate is internal to Bellows.** Anything in it may change in any release.
//!
//! The controller fills in a [`Snapshot`] or a [`Row`]. Everything here renders the reasons in them,
//! and never decides anything again.
#![doc(hidden)]

mod explanation;
mod exposition;
pub mod format;
#[cfg(test)]
mod golden;
mod hints;
mod inheritance;
mod instruments;
pub mod page;
mod permission;
mod published;
mod row;
mod scrape_time;
mod signals;
mod sizes;
mod snapshot;
mod stored;
mod timeline;
mod unhealthy;
mod wording;

pub use explanation::{Explanation, Section};
pub use exposition::{Exposition, PodSeries};
pub use inheritance::Inheritance;
pub use instruments::{Dropped, Instruments, WRITE_KINDS, WriteResult};
pub use permission::{Denied, MissingPermissions};
pub use published::{Published, Stored, publish, publish_signal};
pub use row::{Detail, Overview, Phase, Row, tally};
pub use scrape_time::ScrapeTime;
pub use signals::{SignalRow, Winner, Winners};
pub use sizes::Size;
pub use snapshot::{
    AtActivators, BySource, Digest, Effective, FailingPod, Fingerprint, FrontService, Gap, PodCounts,
    Snapshot, Traffic, Unreadable, digest,
};
pub use stored::VERSION;
pub use timeline::{Change, Cycle, Demand, Point};
pub use unhealthy::Unhealthy;
pub use wording::{panic_cause, summary};
