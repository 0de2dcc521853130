//! The proxy that holds requests until a pod is ready, and reports their number to the autoscaler.
//!
//! ```text
//! connection ─▶ proxy ─▶ table (by host or port) ─▶ gate (queue, pods) ─▶ upstream ─▶ pod
//!                 └─▶ the peer that keeps the workload's limit        └─▶ meter ─▶ reporter ─▶ autoscaler
//! ```
//!
//! It knows neither Kubernetes nor the policy. Its owner tells an [`Activator`] of workloads, hosts
//! and peers, and runs [`Activator::serve`] and [`Activator::report`].

mod activator;
mod backend;
mod body;
mod budget;
mod burst;
mod client;
mod connection;
mod counts;
mod escape;
mod frames;
mod front;
#[doc(hidden)]
pub mod fuzz;
mod gate;
mod headers;
mod hold;
mod hold_limit;
mod interim;
mod limits;
mod meter;
mod metrics;
mod news;
mod pace;
mod parking;
mod peers;
mod proxy;
mod refusal;
mod reporter;
mod routing;
mod server;
mod shared;
mod socket;
mod stream;
mod table;
mod tunnel;
mod upload;
mod upstream;
mod workers;

pub use crate::{activator::Activator, backend::Backend, limits::Limits, peers::Peer};
// These are for the `bellows` program, and may change in any release.
#[doc(hidden)]
pub use crate::{
    front::{Front, FrontPort, PortKind},
    workers::Workers,
};
