//! Shows offline what the autoscaler would do, through the controller's own windows and policy.
//!
//! A [`Trace`] of requests goes through [`simulate`], which plays the queue and the pods. The crate
//! takes resolved [`Settings`](bellows_policy::Settings), and knows nothing of Kubernetes.

mod simulation;
mod trace;
mod windows;

pub use simulation::{MAX_PODS, Model, Outcome, Scaler, SimulationError, simulate};
pub use trace::{Decimal, Layout, Spread, Trace, TraceError, Unit};
