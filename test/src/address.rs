//! Loopback addresses that no other harness on this machine is using.
//!
//! Linux routes all of 127/8 to the loopback device, so every pod and process can have an address of
//! its own, and its usual ports, without root.

use std::net::{Ipv4Addr, UdpSocket};
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::runtime::lock;

/// A harness owns 127.x/16 while it has this UDP port bound on 127.x.0.1. The kernel ends the claim
/// when the process dies.
const CLAIM_PORT: u16 = 23_551;
const HOSTS_PER_BLOCK: usize = 256 * 254;

struct Pool {
    blocks: Vec<(u8, UdpSocket)>,
    issued: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { blocks: Vec::new(), issued: 0 });

/// A 127.x.y.z address that this process has not handed out before and no other harness will.
pub fn unique_address() -> Result<Ipv4Addr> {
    let mut pool = lock(&POOL);
    let (block, host) = (pool.issued / HOSTS_PER_BLOCK, pool.issued % HOSTS_PER_BLOCK);
    if block == pool.blocks.len() {
        pool.blocks.push(claim_block()?);
    }
    pool.issued += 1;
    Ok(Ipv4Addr::new(127, pool.blocks[block].0, (host / 254) as u8, (host % 254 + 1) as u8))
}

fn claim_block() -> Result<(u8, UdpSocket)> {
    // Shuffled, so that a new harness seldom meets the closing sockets of the previous one.
    let mut blocks: Vec<u8> = (16..=250).collect();
    fastrand::shuffle(&mut blocks);
    blocks
        .into_iter()
        .find_map(|x| Some((x, UdpSocket::bind((Ipv4Addr::new(127, x, 0, 1), CLAIM_PORT)).ok()?)))
        .context("no block of 127.0.0.0/8 can be bound")
}
