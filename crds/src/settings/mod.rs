//! Annotations and ConfigMap keys, checked once and turned into the policy's settings.
//!
//! [`Annotations`] and [`Config`] hold only values that passed their checks. A bad value is reported
//! as a [`Problem`], and the last good one for that key stays. [`resolve`] merges the two.

mod annotations;
mod config;
mod key;
mod resolve;
mod values;

pub use annotations::{Annotations, PREFIX};
pub use config::Config;
pub use key::parse_duration;
pub use resolve::{Origin, Resolved, Source, resolve};
pub use values::{Problem, excerpt};
