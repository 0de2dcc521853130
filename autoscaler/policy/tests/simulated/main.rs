//! Drives the policy on simulated time.

mod activator;
mod adaptive;
mod bounds;
mod cold_start;
mod history;
mod lifecycle;
mod load;
mod min_awake;
mod properties;
mod restart;
mod rollout;
mod schedule;
mod world;
