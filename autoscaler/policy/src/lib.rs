//! Turns a workload's load into a number of pods, and says why.
//!
//! [`Policy::step`] takes the time, the [`Settings`] and an [`Observation`], and returns a [`Plan`]:
//! what to write, the reasons, and when to step again. It does no I/O and reads no clock, so the
//! controller and the tests drive the same state machine.
//!
//! ```text
//! Load ─▶ Rule ─▶ Decision ─▶ bounds ─▶ scale-to-zero handshake ─▶ Plan
//!         panic or adaptive,   min, max, mode,
//!         rates, delay         schedule, learned
//! ```
//!
//! [`Policy`], [`Settings`] and [`Observation`] serialize without loss, so a copy that is given the
//! same steps makes the same plans.

mod adaptive;
mod bounds;
mod decision;
mod delay;
mod learned;
mod lifecycle;
mod load;
mod observation;
mod plan;
mod policy;
#[doc(hidden)]
pub mod rollout;
mod rule;
mod saved;
mod schedule;
mod settings;
#[doc(hidden)]
pub mod signals;
#[doc(hidden)]
pub mod sizing;
mod time;
mod zero;

pub use bellows_window::Algorithm;
pub use decision::{Adjustment, Decision, Estimate, Limit, Panic, PanicCause};
pub use learned::{Expected, Learned, Recommendation};
pub use lifecycle::{Activity, Lifecycle};
pub use load::{Load, Sample};
pub use observation::{Observation, Probe, Route, RouteMode, Waker};
pub use plan::{Plan, RoutePlan};
pub use policy::{FIRST_FALL, Policy};
pub use rule::Rule;
pub use saved::Saved;
pub use schedule::{Period, Schedule};
pub use settings::{Mode, PolicyName, ScalingMetric, Settings};
pub use time::Time;
pub use zero::Zero;
