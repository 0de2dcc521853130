//! Which replica acts on which workload.
//!
//! Workloads hash to buckets, and each bucket has a Lease. Names, identities and the hash are
//! Knative's, so that the two autoscalers exclude each other during a rolling swap.

mod balance;
mod bucket_service;
mod elector;
mod hash;
mod lease;
mod ownership;
mod settings;

pub(crate) use self::{
    elector::Elector,
    hash::Buckets,
    ownership::{Directory, Fence, Holder},
    settings::{Election, Identity},
};
