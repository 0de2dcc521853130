//! Runs Bellows's real controller in a modelled cluster: on one thread, on simulated time, from a seed.
//!
//! ```text
//!                  ┌─────────────── World ────────────────┐
//! schedule ─┐      │ Replica ◀─▶ ApiServer ◀─▶ App        │
//!           ├────▶ │   ▲ ▲ ▲                   │ │        │ ──facts──▶ Referee
//! script ───┘      │ peers └────── scrapes ────┘ │        │
//!                  │     └──── activators' stats ┘        │
//!                  └──────────────────────────────────────┘
//! ```
//!
//! The parts talk only through events on one agenda, and a [`Fault`] delays, drops or repeats those.
//! [`run_seed`] plays a random schedule, and checks every [`Invariant`] after every step. A [`Simulation`]
//! is the same world in the hands of a test:
//!
//! ```
//! use bellows_simulation::{Fault, Simulation, Victim, Workload};
//!
//! let mut cluster = Simulation::default();
//! cluster.create(Workload::hosted("web").setting("target", 10).load(20.0));
//! cluster.run_until(10.0, |it| it.replicas("web") == 3);
//! cluster.inject(Fault::Crash, Victim::All, 5.0);
//! assert_eq!(cluster.replicas_during("web", 90.0), 3..=3);
//! ```

mod agenda;
mod api;
mod app;
mod env;
mod event;
mod fact;
mod fault;
mod fleet;
mod invariants;
mod replica;
mod roster;
mod schedule;
mod script;
mod sources;
mod time;
mod trace;
mod workload;
mod world;

pub use crate::{
    api::{ApiServer, Reply},
    fault::{Fault, Victim},
    fleet::{FleetCost, measure_fleet},
    invariants::{Invariant, Violation},
    schedule::{Tally, replay, run_seed, run_seeds},
    script::{Simulation, Write},
    sources::Sources,
    trace::Trace,
    workload::{Edit, Workload},
    world::Setup,
};
