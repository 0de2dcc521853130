//! The HTTP/2 connections to one pod or peer.

mod connection;
mod pool;

pub(super) use self::{
    connection::{Lease, REQUEST_BYTES},
    pool::Pool,
};
