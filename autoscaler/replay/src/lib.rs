//! Shows offline what the autoscaler would do, through the controller's own windows and policy.
//!
//! ```text
//! Trace ─▶ simulate ─▶ Outcome ─▶ Sweep, report     requests in, with the queue and the pods played
//! Recorder ─▶ Recording ─▶ Decisions                samples in, with the pods as they were
//! ```
//!
//! The crate takes resolved [`Settings`](bellows_policy::Settings), and knows nothing of Kubernetes.

mod parallel;
mod recording;
pub mod report;
mod simulation;
mod sweep;
mod text;
mod trace;
mod windows;

pub use parallel::simulate_all;
pub use recording::{Decided, Decisions, Inputs, Live, Recorder, Recording, RecordingError};
pub use simulation::{
    Contender, MAX_PODS, Model, Outcome, Scaler, Setup, SimulationError, simulate, simulate_hpa,
};
pub use sweep::{Axis, Choice, Sweep, Trial};
pub use trace::{Decimal, Layout, Spread, Trace, TraceError, TraceOptions, Understood, Unit};
pub use windows::Series;
