//! Bellows in the place of Knative's autoscaler, under Knative's RBAC and among stand-ins for its
//! other components.

mod differences;
mod handshake;
mod leases;
mod lifecycle;
mod load;
mod permissions;
mod process;
mod releases;
mod replicas;
mod restart;
mod rollouts;
mod stage;
mod tls;
mod websocket;
