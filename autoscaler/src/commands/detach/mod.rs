//! `bellows detach`: leaves every workload awake and reachable without Bellows.

mod objects;
mod workload;

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::{Result, ensure};
use bellows_controller::{
    api::Kind,
    front::{MANAGED_BY, MANAGER},
};
use bellows_crds::settings::parse_duration;
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use self::{
    objects::Objects,
    workload::{Progress, Workload},
};
use super::{api, printable};
use crate::connect::Connection;

/// The pause between two looks at a workload. In the first, a zero that was already on its way lands.
const PAUSE: Duration = Duration::from_secs(3);
const AT_ONCE: usize = 16;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Run it before you uninstall Bellows. For each PodAutoscaler that is not Knative's, it sets \
bellows-mode to off, gives a workload at zero one pod, and waits for a ready pod. It then gives a front Service \
with no selector its target's, and removes bellows-front and its EndpointSlice.

It can be run again, and works after Bellows has gone too. It exits with 1 if anything is left to do.

Examples:
  bellows detach -A --dry-run
  bellows detach -A"
)]
pub(crate) struct Options {
    /// The namespace of the workloads [default: the kubeconfig's]
    #[arg(short, long, value_parser = api::name)]
    namespace: Option<String>,
    /// Detach the workloads of every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the pods
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = timeout)]
    timeout: Duration,
    #[command(flatten)]
    connection: Connection,
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text)
        .filter(|time| time.as_secs() <= 86_400)
        .ok_or("must be a time such as 90s, up to 24h")
}

fn say(subject: &str, text: &str) {
    // A reader that has gone must not stop the work half-way.
    let _ = writeln!(stdout(), "{}", printable(&format!("{subject}: {text}")));
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let client = options.connection.client().await?;
    let namespace = options.namespace.unwrap_or_else(|| client.default_namespace().into());
    let namespace = Some(namespace.as_str()).filter(|_| !options.all_namespaces);
    let objects = Objects { client, is_dry_run: options.dry_run };
    let autoscalers = objects.list(Kind::PodAutoscaler, namespace, "").await?;
    let mut pending = Vec::from_iter(autoscalers.iter().filter_map(Workload::of));
    let (all, deadline, mut unfinished) = (pending.len(), Instant::now() + options.timeout, 0);
    let fronted = Vec::from_iter(pending.iter().filter_map(Workload::slice));
    while !pending.is_empty() {
        let is_last = Instant::now() >= deadline;
        let steps =
            stream::iter(std::mem::take(&mut pending)).map(async |mut it| (it.advance(&objects).await, it));
        let mut steps = steps.buffered(AT_ONCE);
        while let Some((progress, mut workload)) = steps.next().await {
            let name = workload.key.to_string();
            workload.news.drain(..).for_each(|text| say(&name, &text));
            let why = match progress {
                Ok(Progress::Done) => continue,
                Ok(Progress::Waiting(what)) if is_last => format!("gave up waiting for {what}"),
                Ok(Progress::Waiting(_)) => {
                    pending.push(workload);
                    continue;
                }
                Err(error) => format!("{error:#}"),
            };
            say(&name, &format!("NOT DETACHED: {why}"));
            unfinished += 1;
        }
        if !pending.is_empty() {
            sleep(PAUSE).await;
        }
    }

    let slices = objects.list(Kind::EndpointSlice, namespace, &format!("{MANAGED_BY}={MANAGER}")).await?;
    let left = Vec::from_iter(slices.iter().map(objects::key).filter(|key| !fronted.contains(key)));
    for key in &left {
        let command = format!("kubectl delete endpointslice -n {} {}", key.namespace(), key.name());
        say(
            key.as_str(),
            &format!("this EndpointSlice was left behind, and no PodAutoscaler has it; run `{command}`"),
        );
    }
    ensure!(
        unfinished == 0,
        "{unfinished} of {all} workloads are not detached; run this again before you uninstall"
    );
    ensure!(left.is_empty(), "{} EndpointSlices were left behind", left.len());
    let verdict =
        if options.dry_run { "nothing was changed" } else { "awake, and no longer scaled by Bellows" };
    let plural = if all == 1 { "" } else { "s" };
    say(&format!("{all} workload{plural} in {}", namespace.unwrap_or("all namespaces")), verdict);
    Ok(())
}
