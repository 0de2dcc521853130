//! Prometheus and OpenMetrics pages.
//!
//! A [`Signal`] names a few series. The [`Sieve`] finds their lines as the page streams past, and only
//! those are parsed, by a [`Selection`](selection::Selection) that counts its work. A pod's [`Meter`]
//! then turns them into load, with the memory that rates need. A [`SignalSet`] and its
//! [`SetMeter`](set_meter::SetMeter) do the same for many signals on one page.

mod accept;
mod advice;
mod meter;
mod pattern;
mod probes;
mod rates;
mod sample;
mod selection;
mod set_meter;
mod sieve;
mod signal;
mod signal_error;
mod signal_set;
mod term;
mod whole;
mod work;

pub use advice::{Advice, Suggestion};
pub(crate) use meter::{Meter, Query};
pub use sample::Sample;
#[cfg(feature = "scrape")]
pub(crate) use set_meter::SetMeter;
pub use set_meter::Value;
pub(crate) use sieve::Sieve;
pub use signal::Signal;
pub use signal_error::SignalError;
pub use signal_set::{Member, SignalSet};
pub use whole::{Matched, Page};
