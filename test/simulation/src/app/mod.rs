//! One workload as it runs: its pods, its traffic, and what stands between the two.

mod activator;
mod apps;
mod front;
mod pods;
mod route;
mod running;
mod traffic;

pub(crate) use self::{
    apps::Apps,
    pods::Pod,
    running::App,
    traffic::{Reading, SIGNAL_PER_REQUEST, TURNOVER},
};
