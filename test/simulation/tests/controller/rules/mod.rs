//! The controller's rules, each as a script on simulated time.

mod explanations;
mod faults;
mod front_ports;
mod fronts;
mod health;
mod keep_busy;
mod lifecycle;
mod listed;
mod metrics_server;
mod patterns;
mod queries;
mod queues;
mod restart;
mod rollouts;
mod series;
mod settings;
mod sizes;
mod support;
mod usage;
mod zero;
