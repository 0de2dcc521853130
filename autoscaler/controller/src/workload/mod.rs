//! One workload that this replica owns.
//!
//! ```text
//! objects ─▶ spec ─▶ signal ─▶ samples ─▶ scaler ─▶ target
//!              ├─▶ listed signals ──────────┤
//!              └────────┴─────── state ─────┴─────────┘
//!                                  └─▶ view ─▶ children, statuses, rows, journal
//! ```

mod autoscaler_status;
mod children;
mod compiled;
mod deletion_cost;
mod endpoint;
mod front_writes;
mod fronting;
mod health;
mod history;
mod journal;
mod keep_busy;
mod listed;
mod metric_status;
mod notice;
mod obstacle;
mod owner;
mod pace;
mod probe;
mod recording;
mod reports;
mod rollout;
mod route_status;
mod rows;
mod samples;
mod scaler;
mod scrape_target;
mod signal;
mod signal_metrics;
mod sizer;
mod sizes;
mod spec;
mod symptoms;
mod target;
mod verdict;
mod view;
mod writes;

pub(crate) use self::{
    owner::Workload,
    rollout::Lineage,
    rows::{detail, row},
    view::View,
};
