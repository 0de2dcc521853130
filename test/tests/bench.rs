//! Proves that the benchmark works, at a size that says nothing about speed.

use std::fs;

use anyhow::{Context, Result, ensure};
use bellows_test::{Process, Profile, run, seconds};

/// Runs one scenario on the debug build, and checks that each of `figures` got a value.
fn produces(scenario: &str, figures: &[&str]) -> Result<()> {
    run(async {
        let out = tempfile::tempdir()?;
        let mut command = Process::command(env!("CARGO_BIN_EXE_bench"));
        command.args(["--scale", "0.005", "--only", scenario, "--out"]).arg(out.path());
        command.arg("--autoscaler").arg(Profile::Debug.binary().await?);
        let bench = Process::spawn("bench", &mut command, Some(out.path().join("log")))?;
        ensure!(bench.wait(seconds(300)).await?.success(), "{}", bench.log_tail());

        let table = fs::read_to_string(out.path().join("results.md"))?;
        for figure in figures {
            let value = table.lines().find_map(|line| Some(line.split_once(&format!("{figure} | "))?.1));
            let value = value.with_context(|| format!("no row for {figure} in\n{table}"))?;
            // A wait that was given up reads "over 60 s".
            ensure!(value.starts_with(|c: char| c.is_ascii_digit()), "no value for {figure} in\n{table}");
        }
        let chart = fs::read_to_string(out.path().join("results.svg"))?;
        ensure!(chart.starts_with("<svg") && chart.contains("Resident memory"), "{chart}");
        Ok(())
    })
}

#[test]
fn the_benchmark_measures_cost_and_steps() -> Result<()> {
    produces("steady", &["CPU", "Resident memory", "CPU per scrape", "first rise, median", "the last"])
}

#[test]
fn the_benchmark_measures_wake_ups() -> Result<()> {
    produces(
        "idle",
        &["CPU", "after a start, median", "leave zero, median", "until it shows, median", "at once, p99"],
    )
}

#[test]
fn the_benchmark_measures_a_failover() -> Result<()> {
    produces("large", &["CPU", "revision wakes", "is scraped"])
}

#[test]
fn the_benchmark_measures_front_services() -> Result<()> {
    produces("fronts", &["other than renewals", "add to the activator", "every slice has it"])
}
