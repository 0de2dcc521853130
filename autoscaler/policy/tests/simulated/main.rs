//! Drives the policy on simulated time.

mod activator;
mod bounds;
mod lifecycle;
mod load;
mod properties;
mod restart;
mod world;
