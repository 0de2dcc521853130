//! Turns a workload's load into a number of pods, and says why.
//!
//! [`Policy::step`] takes the time, the [`Settings`] and an [`Observation`], and returns a [`Plan`]:
//! what to write, the reasons, and when to step again. It does no I/O and reads no clock, so the
//! controller and the tests drive the same state machine.
//!
//! ```text
//! Load ─▶ Rule ─▶ Decision ─▶ bounds ─▶ scale-to-zero handshake ─▶ Plan
//!         panic, rates, delay  min, max, mode
//! ```

mod bounds;
mod decision;
mod delay;
mod lifecycle;
mod load;
mod plan;
mod policy;
mod rule;
mod saved;
mod settings;
mod time;
mod zero;

pub use bellows_window::Algorithm;
pub use decision::{Adjustment, Decision, Limit, Panic, PanicCause};
pub use lifecycle::{Activity, Lifecycle};
pub use load::Load;
pub use plan::{Observation, Plan, Probe, Route, RouteMode, RoutePlan, Waker};
pub use policy::Policy;
pub use rule::Rule;
pub use saved::Saved;
pub use settings::{Mode, ScalingMetric, Settings};
pub use time::Time;
pub use zero::Zero;
