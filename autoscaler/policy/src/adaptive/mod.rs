//! `bellows-policy: adaptive`: what takes the place of the panic.
//!
//! ```text
//! Sample ─┬▶ Demand ─┬─▶ Trend ─┬▶ pods for the lasting load, kept across short gaps
//!         │          │          └▶ Rises ─▶ patterns, for which the bounds start pods early
//!         │          ├─▶ Reserve ─▶ pods for bursts like the recent ones
//!         │          └─ backlog ──▶ pods to clear what those on their way will not
//!         └▶ Crowding ─▶ pods against queues that the samples do not show
//! ```
//!
//! The count is the highest of these. The rule's rate limits and delays apply after it.

mod advice;
mod crowding;
mod demand;
mod parameters;
mod reserve;
mod rises;
mod state;
mod trend;

pub(crate) use self::{advice::Advice, state::Adaptive};
