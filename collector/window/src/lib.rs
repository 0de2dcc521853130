//! Per-second windows that several threads write and read without a lock.
//!
//! A [`Window`] sums what is recorded in each second and averages the last few seconds, with
//! Knative's arithmetic. It never reads a clock: every call names its second.
//!
//! ```
//! use bellows_window::{Algorithm, Window};
//!
//! let window = Window::new(6);
//! window.add(100, 10.0); // an activator's report
//! window.add(100, 2.0); // another activator's, for the same second
//! window.add(101, 6.0);
//! assert_eq!(window.average(101, Algorithm::Linear).map(|average| average.value), Some(9.0));
//! ```

mod average;
mod by_metric;
mod ring;
mod sample_size;
mod slot;
mod window;

/// The loom test compiles the other modules against its own version of this one.
mod sync {
    pub(crate) use std::sync::atomic::AtomicU64;
}

pub use average::{Algorithm, Average};
pub use by_metric::ByMetric;
pub use sample_size::sample_size;
pub use window::{MAX_SECONDS, Window};
