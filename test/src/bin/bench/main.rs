//! Measures an autoscaler from outside, through `/proc`, watches, the audit log and the scrapes that
//! fake pods serve. Any program with Knative's process interface will do.
//!
//! Each program gets a control plane and a fleet of its own for each [`Scenario`], so neither meets
//! what the other wrote. The rows of a scenario share that fleet.

mod activator;
mod chart;
mod cost;
mod failover;
mod figure;
mod fleet;
mod fronts;
mod isolate;
mod objects;
mod progress;
mod reaction;
mod report;
mod scenario;
mod size;
mod stage;
mod watch;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bellows_test::{Profile, assets, run};
use clap::{Parser, ValueEnum};

use crate::progress::Progress;
use crate::report::{Report, Side};
use crate::scenario::Scenario;
use crate::size::Size;
use crate::stage::Trial;

/// Measures the cost and reaction time of Bellows, and of another autoscaler beside it.
#[derive(Parser)]
struct Args {
    /// The program to measure. It must bind only the address in BELLOWS_BIND, unless there is a peer
    /// [default: Bellows's release build]
    #[arg(long, value_name = "PATH")]
    autoscaler: Option<PathBuf>,
    /// A program to compare it with, such as Knative's autoscaler. That binds fixed ports on all
    /// addresses, so the whole run moves into a private network namespace
    #[arg(long, value_name = "PATH")]
    peer: Option<PathBuf>,
    /// Runs only these scenarios
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    only: Vec<Scenario>,
    /// Multiplies the size of each fleet. Below 1 it also shortens the stable window and the waits
    #[arg(long, value_name = "F", default_value = "1", value_parser = Size::parse_scale)]
    scale: f64,
    /// How long to measure cost for [default: 20 at full size]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3600))]
    measure: Option<u64>,
    /// Where to write results.md and results.svg, replacing earlier ones
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    out: PathBuf,
}

fn main() -> Result<()> {
    run(benchmark(Args::parse()))
}

async fn benchmark(args: Args) -> Result<()> {
    let autoscaler = match &args.autoscaler {
        Some(path) => path.clone(),
        None => Profile::Release.binary().await?,
    };
    let mut programs = vec![(Side::Subject, autoscaler.clone())];
    programs.extend(args.peer.clone().map(|path| (Side::Peer, path)));
    for (_, path) in &mut programs {
        *path = path.canonicalize().with_context(|| format!("finding {}", path.display()))?;
    }
    // Building and downloading need the network, so they come first.
    assets::directory().await?;
    if args.peer.is_some() {
        isolate::enter(args.autoscaler.is_none().then_some(&autoscaler))?;
    }

    let size = Size::new(args.scale, args.measure.map(Duration::from_secs));
    let scenarios = if args.only.is_empty() { Scenario::value_variants() } else { &args.only };
    let trials: Vec<_> = scenarios
        .iter()
        .flat_map(|&scenario| programs.iter().map(move |(side, path)| (scenario, *side, path)))
        .filter(|(scenario, side, _)| *side == Side::Subject || scenario.has_peer())
        .collect();

    let mut report = Report::new(size, &programs);
    let mut failures = 0;
    for (index, &(scenario, side, program)) in trials.iter().enumerate() {
        let started = Instant::now();
        let heading = format!("[{}/{}] {}, {}", index + 1, trials.len(), scenario.name(), side.name());
        let mut trial = Trial { program, side, size, progress: Progress::new(&heading), figures: Vec::new() };
        let outcome = scenario.run(&mut trial).await;
        trial.progress.clear();

        println!("{heading}: {} ({:.0?})", scenario.title(size), started.elapsed());
        for figure in &trial.figures {
            println!("    {:<58} {}", figure.name, figure.text());
        }
        if let Err(error) = outcome {
            println!("    FAILED: {error:#}");
            failures += 1;
        }
        report.add(&scenario.title(size), side, trial.figures);
        report.save(&args.out)?;
    }
    println!("\n{}\nThe table and a chart are in {}.", report.markdown(), args.out.display());
    ensure!(failures == 0, "{failures} of {} runs failed", trials.len());
    Ok(())
}
