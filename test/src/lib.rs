//! The harness behind the end-to-end tests, the demo and the benchmarks.
//!
//! It judges Bellows from outside, so it depends on no other Bellows crate: objects are plain JSON
//! and the wire messages are declared again in [`wire`].
//!
//! ```text
//! test ──fixtures──▶ ControlPlane ◀──watches, writes── Bellows ◀──stats── knative::Activator
//!   │                     │ pods                          │
//!   └────load, faults──▶ Node ◀─────────scrapes───────────┘
//! ```
//!
//! The tests of one binary share a [`Cluster`] and the runtime behind [`run`], and each takes a
//! [`Sandbox`]: a namespace with its own Bellows process.
//!
//! ```no_run
//! use bellows_test::{Load, Sandbox, Workload, eventually_eq, run, seconds};
//!
//! run(async {
//!     let sandbox = Sandbox::new().await?;
//!     let _bellows = sandbox.bellows().start().await?;
//!     sandbox.create(Workload::plain("web").setting("target", "10")).await?;
//!     sandbox.pods("web").set_load(Load::concurrency(20.0));
//!     eventually_eq("the replicas", seconds(30), 3, async || sandbox.replicas("web").await).await
//! })
//! # .unwrap();
//! ```

mod activator;
mod address;
pub mod assets;
mod bellows;
mod browser;
mod cargo;
mod cluster;
mod control_plane;
mod fixtures;
mod fleet;
pub mod knative;
mod metrics;
mod metrics_server;
mod namespace;
mod network;
mod node;
mod pod_spec;
mod process;
mod runtime;
pub mod shipped;
mod traffic;
mod wait;
mod watch;
mod web;
pub mod wire;

pub use rustix::process::Signal;

pub use crate::activator::{Activator, ActivatorLaunch};
pub use crate::address::unique_address;
pub use crate::bellows::{Bellows, Launch, Profile};
pub use crate::browser::{Tab, browse};
pub use crate::cluster::{Cluster, Sandbox};
pub use crate::control_plane::{ControlPlane, Options, Rule, User, Write, Writes};
pub use crate::fixtures::{Fixture, Metric, Workload, config_map};
pub use crate::fleet::create_fleet;
pub use crate::metrics::Metrics;
pub use crate::metrics_server::MetricsServer;
pub use crate::namespace::{Namespace, condition};
pub use crate::network::ServicePort;
pub use crate::node::{Behavior, Load, Node, Page, Pods, ReadyPod};
pub use crate::pod_spec::{PAGE_PORT, STAT_PORT};
pub use crate::process::Process;
pub use crate::runtime::run;
pub use crate::traffic::Traffic;
pub use crate::wait::{as_soon_as, consistently, consistently_eq, eventually, eventually_eq, seconds};
pub use crate::watch::{Event, watch};
pub use crate::web::http_client;
