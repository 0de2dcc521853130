//! Measures the controller's cost for a fleet of revisions, on simulated time.

use std::alloc::System;

use bellows_simulation::measure_fleet;
use cap::Cap;
use clap::Parser;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

/// Runs Bellows's controller on many revisions, and prints what they cost
#[derive(Parser)]
struct Args {
    revisions: usize,
    /// How many of them have two pods under load. The others sleep
    busy: usize,
}

fn main() -> Result<(), String> {
    let Args { revisions, busy } = Args::parse();
    let cost = measure_fleet(revisions, busy, || HEAP.allocated())?;
    println!("Work in each second:  {:.2?}", cost.each_second);
    println!("Heap:                 {:.1} MiB", cost.heap_bytes as f64 / f64::from(1 << 20));
    println!("Failover:             {:.1} s, and {:.2?} of work", cost.failover_seconds, cost.failover_work);
    Ok(())
}
