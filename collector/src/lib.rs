//! Gets a workload's load into its windows, by scraping pods and from stats that activators push.
//!
//! ```text
//! Target ─▶ Collector ─▶ one round a second ─▶ pods ─▶ Stat or page ─▶ Series
//!                                 └─▶ Report                 pushed Stat ─┘
//! ```
//!
//! The [`Collector`] runs on a thread of its own. It is told which pods to scrape, writes their
//! total into a [`Series`], and reports how each pod answered. It knows nothing of Kubernetes or of
//! scaling. [`Page`] reads a page in the same way for `bellows probe`.

mod clock;
mod failure;
mod page;
mod scrape;
mod series;
mod services;
mod stat;

pub use clock::Clock;
pub use failure::Failure;
pub use page::{Matched, Page, Sample, Signal, SignalError};
pub use scrape::{Collector, Endpoint, Mesh, Options, PagePort, Report, Source, Target};
pub use series::Series;
pub use services::{Services, use_ring};
pub use stat::{Stat, WireStatMessage, WireStatMessages};
