//! `bellows top`: every workload, live, merged from all replicas.

mod discovery;
mod replicas;
mod table;

use std::{
    io::{Write, stderr, stdout},
    time::Duration,
};

use anyhow::{Result, bail};
use serde::Serialize;

use self::replicas::Replicas;
use super::{Output, api, terminal};
use crate::{connect::Connection, diagnostics::Row};

const PERIOD: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
#[command(after_help = "Without --from it needs two permissions in the autoscaler's namespace: to list \
leases (unless --pod is given), and to create and get pods/portforward.

Examples:
  bellows top -n shop
  bellows top --pod bellows-shadow --system-namespace knative-serving
  bellows top --from http://localhost:8008 --once -o json")]
pub(crate) struct Options {
    /// Show only the workloads in this namespace [default: all]
    #[arg(short, long, value_parser = api::name)]
    namespace: Option<String>,
    /// Print one table and exit
    #[arg(long)]
    once: bool,
    /// The output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    /// Read this replica's diagnostics port directly; may be repeated
    #[arg(long, value_name = "URL", value_parser = replicas::base_url, conflicts_with = "pod")]
    from: Vec<reqwest::Url>,
    /// Read this pod, such as a shadow run's, in place of the Leases' holders; may be repeated
    #[arg(long, value_name = "NAME", value_parser = api::name)]
    pod: Vec<String>,
    /// Where the autoscaler runs [default: the first of knative-serving, bellows-system, --namespace
    /// and the kubeconfig's namespace that has it]
    #[arg(long, env = "SYSTEM_NAMESPACE", value_name = "NAMESPACE", value_parser = api::name)]
    system_namespace: Option<String>,
    /// The pods' diagnostics port
    #[arg(long, default_value_t = 8008)]
    port: u16,
    #[command(flatten)]
    connection: Connection,
}

/// What the replicas said in one round.
#[derive(Debug, Default, Serialize)]
struct Round {
    /// How many answered.
    replicas: usize,
    shadow: bool,
    /// Why workloads may be missing.
    problems: Vec<String>,
    workloads: Vec<Row>,
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let mut replicas = Replicas::new(&options).await?;
    let mut round = read(&mut replicas, &options).await;
    // Later rounds ride out a restart, but a first one without any answer is a mistake to report.
    if round.replicas == 0 {
        bail!("{}", round.problems.join("; "));
    }
    loop {
        let text = match (options.output, terminal::size().filter(|_| !options.once)) {
            (Output::Json, _) => terminal::json(&round)?,
            (Output::Text, Some(size)) => table::screen(&round, size),
            (Output::Text, None) => {
                for problem in &round.problems {
                    writeln!(stderr(), "bellows: {}", terminal::printable(problem))?;
                }
                table::lines(&round.workloads).join("\n") + if options.once { "\n" } else { "\n\n" }
            }
        };
        stdout().write_all(text.as_bytes())?;
        stdout().flush()?;
        if options.once {
            return Ok(());
        }
        tokio::time::sleep(PERIOD).await;
        round = read(&mut replicas, &options).await;
    }
}

async fn read(replicas: &mut Replicas, options: &Options) -> Round {
    let (mut round, mut held, mut buckets) = (Round::default(), 0_usize, 0);
    for answer in replicas.read().await {
        match answer {
            Ok(overview) => {
                round.replicas += 1;
                round.shadow |= overview.shadow;
                (held, buckets) = (held.saturating_add(overview.buckets.0), buckets.max(overview.buckets.1));
                round.workloads.extend(overview.workloads);
            }
            Err(error) => round.problems.push(format!("{error:#}")),
        }
    }
    round.problems.dedup();
    if held < buckets && !round.shadow {
        round.problems.push(format!("this covers {held} of {buckets} buckets, so workloads may be missing"));
    }
    let rows = &mut round.workloads;
    rows.retain(|row| options.namespace.as_deref().is_none_or(|namespace| *row.namespace == *namespace));
    // Two replicas may both report a workload that is moving between them.
    rows.sort_by(|a, b| a.key().cmp(&b.key()));
    rows.dedup_by(|a, b| a.key() == b.key());
    rows.sort_by(Row::by_urgency);
    round
}
