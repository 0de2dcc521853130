//! A workload behind an activator, from one event to the next.
//!
//! ```text
//! trace ─▶ one queue ─▶ least-loaded ready pod
//!             └─▶ reports ─▶ windows ─▶ policy ─▶ replicas ─▶ start-up, draining
//! ```

mod controller;
mod gauge;
mod hpa;
mod ideal;
mod outcome;
mod pods;
mod run;
mod scenario;
mod scrapes;
mod setup;
#[cfg(test)]
mod tests;
mod timeline;
mod waits;

pub use self::{
    outcome::{MAX_PODS, Outcome, SimulationError},
    scenario::{Contender, Scaler, simulate, simulate_hpa},
    setup::{Model, Setup},
};
pub(crate) use self::{
    scenario::fewest_pods,
    timeline::{Point, Timeline},
};
