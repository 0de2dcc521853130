//! The variables that steer the tests.

use std::str::FromStr;

use anyhow::{Result, anyhow};
use fastrand::Rng;

const DEFAULT_SEED: u64 = 1;

/// The source of one test's random choices. It prints its seed, which a failed test then shows.
pub(crate) fn rng() -> Result<Rng> {
    let seed = variable("FAULTS_SEED", DEFAULT_SEED)?;
    println!("FAULTS_SEED={seed}");
    Ok(Rng::with_seed(seed))
}

pub(crate) fn variable<T: FromStr>(name: &str, default: T) -> Result<T> {
    std::env::var(name).map_or(Ok(default), |text| text.parse().map_err(|_| anyhow!("{name} is {text:?}")))
}
